package convert

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/schemas"
)

// A command is a prompt that the user starts by name.
type command struct {
	spot
	name string
	// data is set for one that the manifest gives inline.
	data []byte
	// fields is what the manifest says about it.
	fields object
}

// stem returns a file's name without its extension.
func stem(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, path.Ext(name)), ".prompt")
}

func (p *planner) findCommands() []command {
	if len(p.commandTypes) == 0 {
		return nil
	}
	d := p.declared("commands")
	if !d.replaces {
		d.paths = append(p.spots("commands"), d.paths...)
	}
	var commands []command
	seen := map[string]bool{}
	for _, top := range distinct(d.paths) {
		for _, file := range p.filesAt(top, p.commandTypes) {
			if seen[file.src] || !isComponentFile(path.Base(file.rel), p.commandTypes) {
				continue
			}
			name := path.Base(file.rel)
			if file != top {
				name = relative(top.rel, file.rel)
			}
			name = stem(name)
			if isSkillFile(path.Base(file.rel)) {
				name = path.Base(path.Dir(file.rel))
			}
			seen[file.src], commands = true, append(commands, command{spot: file, name: name})
		}
	}
	for _, named := range d.inline {
		for _, name := range named.keys() {
			fields := named.object(name)
			for _, file := range p.locate("commands", fields.text("source")) {
				commands = append(commands, command{spot: file, name: name, fields: fields})
			}
			if content := fields.text("content"); content != "" && !fields.has("source") {
				file := p.keepInline("commands/"+skillName(name), ".md", []byte(content))
				commands = append(commands, command{spot{rel: file}, name, []byte(content), fields})
			}
		}
	}
	return commands
}

// keepInline stores as a file what a manifest or an entry gives inline.
func (p *planner) keepInline(name, extension string, data []byte) string {
	file := func(name string) string { return manifest.Namespace + "/" + name + extension }
	free := name
	for n := len(p.files); p.files[file(free)] != nil; n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	p.files[file(free)] = &File{data: data}
	return file(free)
}

// convertCommands adds a skill for each command. The command's own file stays,
// for the clients that read it.
func (p *planner) convertCommands() {
	commands, converted := p.findCommands(), map[string]bool{}
	p.addCommands(commands)
	for _, c := range commands {
		name := skillName(c.name, "command")
		if converted[fold(name)] {
			name = p.freeSkillName(name)
		} else if p.skillNames[fold(name)] {
			p.warn(CodeCommandSkipped, c.rel, "is not made a skill, because the plugin has a skill named `%s`", name)
			continue
		}
		r := repair{name: name}
		data, err := p.commandSkill(c, &r)
		if err != nil {
			p.warn(CodeCommandSkipped, c.rel, "is not made a skill: %v", err)
			continue
		}
		dest := skillDir(name) + "/" + skill.File
		converted[fold(name)], p.skillNames[fold(name)] = true, true
		p.clearSkillDir(name)
		p.files[dest] = p.repaired(data, func() ([]byte, error) { return p.commandSkill(c, &repair{name: name}) })
		if c.src != "" {
			p.sources[dest] = c.src
		}
		if name != c.name {
			p.warn(CodeCommandConverted, c.rel, "is the skill `%s`", name)
		}
		p.diagnostics = append(p.diagnostics, r.diagnostics(CodeCommandConverted, dest)...)
	}
	if len(converted) > 0 {
		p.info(CodeCommandConverted, "", "made a user-invoked skill of %s", text.Count(len(converted), "command"))
	}
}

func (p *planner) addCommands(commands []command) {
	var files []string
	for _, c := range commands {
		files = append(files, c.rel)
	}
	p.addComponent(Commands, files, len(files))
}

func (p *planner) commandSkill(c command, r *repair) ([]byte, error) {
	data := c.data
	if data == nil {
		var err error
		if data, err = p.readSource(c.src, limits.SkillFile); err != nil {
			return nil, err
		}
	}
	data = text.Decode(data)
	description := c.fields.text("description")
	if strings.EqualFold(path.Ext(c.rel), ".toml") {
		gemini, err := parseGeminiCommand(data)
		if err != nil {
			return nil, err
		}
		if gemini.Prompt == "" {
			return nil, errors.New("it has no `prompt`")
		}
		r.doc, description = skill.New(fromGeminiPrompt(gemini.Prompt)), gemini.Description
	} else if err := r.parse(data); err != nil {
		r.doc = skill.New(string(data))
		r.note(schemas.Warning, "", "keeps the command's frontmatter as text, because it cannot be read")
	}
	r.apply(r.doc.Set("name", r.name))
	description = strings.TrimSpace(description)
	if description != "" || r.doc.Description() == "" {
		r.apply(r.doc.Set("description", cmp.Or(description, firstLine(r.doc.Body()), "The "+r.name+" command")))
	}
	for _, field := range [][2]string{{"argumentHint", "argument-hint"}, {"allowedTools", "allowed-tools"}, {"model", "model"}} {
		if values := c.fields.texts(field[0]); len(values) > 0 {
			r.apply(r.doc.Set(field[1], strings.Join(values, ", ")))
		}
	}
	r.apply(r.doc.SetBool(userOnlyField, true))
	if marked, err := r.doc.SetMetadata(skill.OriginKey, skill.OriginCommand); err == nil {
		r.doc = marked
	} else {
		r.note(schemas.Warning, "metadata", "replaced `metadata`, which was not a map")
		r.apply(r.doc.Without("metadata"))
		r.apply(r.doc.SetMetadata(skill.OriginKey, skill.OriginCommand))
	}
	return r.finish()
}

type geminiCommand struct{ Description, Prompt string }

// parseGeminiCommand reads the fields above the first table. toml.Unmarshal would
// take time that grows with the square of the number of keys.
func parseGeminiCommand(data []byte) (command geminiCommand, err error) {
	var parser unstable.Parser
	for parser.Reset(data); parser.NextExpression() && parser.Expression().Kind == unstable.KeyValue; {
		key, value := parser.Expression().Key(), parser.Expression().Value()
		if !key.Next() || !key.IsLast() || value.Kind != unstable.String {
			continue
		}
		switch strings.ToLower(string(key.Node().Data)) {
		case "description":
			command.Description = string(value.Data)
		case "prompt":
			command.Prompt = string(value.Data)
		}
	}
	if err := parser.Error(); err != nil {
		return command, fmt.Errorf("it is not valid TOML: %w", err)
	}
	return command, nil
}

// geminiInjection matches !{shell command} and @{file}, with braces one deep inside.
var geminiInjection = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[!@]\{(?:[^{}]|\{[^{}]*\})*\}`) })

// fromGeminiPrompt rewrites Gemini's placeholders as those that skills use.
func fromGeminiPrompt(prompt string) string {
	prompt = strings.NewReplacer("{{args}}", "$ARGUMENTS", "${extensionPath}", "${CLAUDE_PLUGIN_ROOT}", "\r\n", "\n").Replace(prompt)
	prompt = geminiInjection().ReplaceAllStringFunc(prompt, func(injection string) string {
		switch inner := strings.TrimSpace(injection[2 : len(injection)-1]); {
		case injection[0] == '@':
			return "@" + inner
		case strings.ContainsAny(inner, "`\n"):
			return injection
		default:
			return "!`" + inner + "`"
		}
	})
	return strings.TrimRight(prompt, "\n") + "\n"
}
