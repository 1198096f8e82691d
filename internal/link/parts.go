package link

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/configedit"
	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/manifest/skill"
)

// dialectOf returns the client layout in which a package's agents and hooks are
// written. Claude Code, Codex and Copilot read each other's.
func dialectOf(origin convert.Origin) convert.Layout {
	switch {
	case origin.Layout == convert.Gemini || origin.Manifest == "gemini-extension.json":
		return convert.Gemini
	case origin.Layout == convert.Cursor || strings.HasPrefix(origin.Manifest, ".cursor-plugin/"):
		return convert.Cursor
	}
	return convert.Claude
}

// addParts adds what a plugin has beyond skills and servers, or says why it cannot.
func (p *packer) addParts(d *draft) {
	origin := d.from.origin
	atHome := p.takesBundles() && dialectOf(origin) == p.dialect
	if atHome && p.dialect == convert.Gemini {
		d.manifest.ExcludeTools = origin.Fields["excludeTools"]
	}
	components := origin.Components
	if !slices.ContainsFunc(components, func(c convert.Component) bool { return c.Kind == convert.Hooks }) &&
		wire.Fields(d.plugin.Manifest.Extensions["com.openai"])["hooks"] != nil {
		components = append(slices.Clone(components), convert.Component{Kind: convert.Hooks, Count: 1})
	}
	for _, c := range components {
		switch {
		case c.Kind == convert.Commands && origin.Layout != convert.Native: // They have become skills.
		case !atHome || !slices.Contains(p.parts, c.Kind):
			p.share.Findings.tally(cannotUse(c.Kind), c.Count, d.plugin.Name)
		case Runs(c.Kind) && p.code().Waiting:
			p.share.Findings.tally(unapproved(c.Kind.Noun()), c.Count, d.plugin.Name)
		case p.addComponent(d, c):
			d.parts[c.Kind] = c.Count
		default:
			p.share.Findings.tally(cannotUse(c.Kind), c.Count, d.plugin.Name)
		}
	}
}

// addComponent reports whether the client can use any of a component.
func (p *packer) addComponent(d *draft, c convert.Component) bool {
	before := len(d.files)
	switch c.Kind {
	case convert.Hooks:
		p.addHooks(d, p.code().Approved[c.Kind])
	case convert.LSPServers:
		servers := wire.Object{}
		for _, config := range p.code().Approved[c.Kind] {
			maps.Copy(servers, wire.Fields(config))
		}
		if len(servers) > 0 {
			d.write(".lsp.json", p.withPaths(d, encode(servers)))
		}
	case convert.Monitors:
		if monitors := p.code().Approved[c.Kind]; len(monitors) > 0 {
			d.write("monitors/monitors.json", p.withPaths(d, wire.Array(monitors)))
		}
	case convert.Extensions:
		for _, dir := range c.Paths {
			d.put(path.Join("extensions", path.Base(dir)), d.from.root.at(dir))
		}
	case convert.Apps:
		if len(c.Paths) > 0 {
			d.putFile(".app.json", c.Paths[0])
		}
	case convert.Context:
		for i, name := range c.Paths {
			if i == 0 || !strings.Contains(name, "/") {
				d.manifest.Context = append(d.manifest.Context, path.Base(name))
				d.putFile(path.Base(name), name)
			}
		}
	case convert.OutputStyles:
		p.addFiles(d, "output-styles", c)
	default:
		p.addFiles(d, string(c.Kind), c)
	}
	return len(d.files) > before
}

// putFile adds one of the package's files. Its path comes from a manifest, and may be anything.
func (d *draft) putFile(at, name string) {
	if n := d.from.root.at(name); n != nil && n.children == nil {
		d.put(at, n)
	}
}

// addFiles puts a component's files in the folder where clients look for its kind.
func (p *packer) addFiles(d *draft, folder string, c convert.Component) {
	for _, name := range c.Paths {
		at := name
		if !strings.HasPrefix(name, folder+"/") {
			at = path.Join(folder, path.Base(name))
		}
		if _, taken := d.files[at]; taken {
			at = path.Join(folder, Tag(name)+"-"+path.Base(name))
		}
		if c.Kind != convert.Agents && c.Kind != convert.Commands {
			d.putFile(at, name)
		} else if text := d.from.prompts[name]; text != nil {
			if d.putFile(at, name); text.changed {
				d.write(at, text.data)
			}
			p.noteText(text)
		} else {
			p.share.Findings.tally(cannotUse(c.Kind), 1, d.plugin.Name)
		}
	}
}

// addHooks merges the approved hooks into the one file that every client reads. Of
// a plugin that has them in both styles, a client gets one, so that none runs twice.
func (p *packer) addHooks(d *draft, approved []json.RawMessage) {
	type events = map[string][]json.RawMessage
	styles := map[bool]events{false: {}, true: {}}
	for _, config := range approved {
		for event, value := range wire.Fields(config) {
			var groups []json.RawMessage
			if event != "" && json.Unmarshal(value, &groups) == nil {
				camel := unicode.IsLower(rune(event[0]))
				styles[camel][event] = append(styles[camel][event], groups...)
			}
		}
	}
	file := struct {
		Version int    `json:"version,omitempty"`
		Hooks   events `json:"hooks"`
	}{Hooks: styles[false]}
	if p.camelHooks && len(styles[true]) > 0 {
		file.Version, file.Hooks = 1, styles[true]
	}
	if len(file.Hooks) > 0 {
		d.write("hooks/hooks.json", p.withPaths(d, encode(file)))
	}
}

var folderVariable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(?:(?:[A-Z]+_)?PLUGIN_(?:ROOT|DATA)|extensionPath)\}`)
})

// withPaths points the variables for a plugin's folders, in JSON that holds
// commands, at the package and its data. A path that a shell would not take as
// text is not written in: the client then supplies the bundle's, which mirrors it.
func (p *packer) withPaths(d *draft, config []byte) []byte {
	config = folderVariable().ReplaceAllFunc(config, func(variable []byte) []byte {
		dir := p.Snapshot.Expand(wholePlugin(d.plugin), string(variable))
		if strings.ContainsAny(dir, "\"'`$\\;&|<>(){}[]*?!#") || strings.ContainsFunc(dir, unicode.IsControl) {
			return variable
		}
		return []byte(dir)
	})
	p.noteDataDir(config)
	if bytes.Contains(config, []byte("${user_config.")) { // The client asks for these, and keeps them out of files.
		d.manifest.UserConfig = d.from.origin.Fields["userConfig"]
	}
	return config
}

// addCommand gives Gemini CLI a skill that came from a command as a command again,
// since it offers every skill to its model. It reports whether it did.
func (p *packer) addCommand(d *draft, c chosen) bool {
	if p.dialect != convert.Gemini || !c.FromCommand {
		return false
	}
	for _, name := range d.from.origin.Paths(convert.Commands) {
		within := strings.TrimPrefix(name, "commands/")
		if stem, ok := strings.CutSuffix(within, ".toml"); ok && skill.Slug(stem) == c.Name {
			d.putFile(path.Join("commands", within), name)
			return true
		}
	}
	text := c.prompt.text()
	body := skill.BodyOf(text)
	if text == nil || strings.Contains(body, "!{") || strings.Contains(body, "@{") {
		return false // Gemini would run or read what is only text here.
	}
	d.write(path.Join("commands", c.name+".toml"), []byte("description = "+configedit.QuoteTOML(c.Description)+
		"\nprompt = "+configedit.QuoteTOML(strings.ReplaceAll(body, "$ARGUMENTS", "{{args}}"))+"\n"))
	return true
}
