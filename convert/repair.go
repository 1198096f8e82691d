package convert

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/schemas"
)

const userOnlyField = "disable-model-invocation"

// The metadata keys that keep what a repair replaced.
const (
	originalNameKey        = "original-name"
	originalDescriptionKey = "original-description"
)

// A repair makes one valid SKILL.md, and records what it changed.
type repair struct {
	name  string
	doc   *skill.Document
	err   error
	notes []schemas.Diagnostic
}

func (r *repair) note(severity schemas.Severity, field, format string, args ...any) {
	line := 0
	if r.doc != nil && field != "" {
		line = r.doc.Line(field)
	}
	r.notes = append(r.notes, schemas.Diagnostic{Severity: severity, Line: line, Message: fmt.Sprintf(format, args...)})
}

// diagnostics returns the notes as findings about a file.
func (r *repair) diagnostics(code schemas.Code, file string) []schemas.Diagnostic {
	for i := range r.notes {
		r.notes[i].Code, r.notes[i].Path = code, file
	}
	return schemas.Abridge(r.notes)
}

// apply takes the result of an edit that must succeed.
func (r *repair) apply(doc *skill.Document, err error) {
	if err != nil {
		r.err = err
		return
	}
	r.doc = doc
}

// keep saves a replaced value, unless metadata is not a map or has no room.
func (r *repair) keep(key, value string) {
	if doc, err := r.doc.SetMetadata(key, value); err == nil {
		r.doc = doc
	}
}

// parse reads frontmatter leniently, and gives a file that has none an empty one.
func (r *repair) parse(data []byte) error {
	doc, quoted, err := skill.ParseLenient(data)
	if skill.EndsLinesWithCR(data) {
		r.note(schemas.Info, "", "now has line feeds where it had carriage returns, which no client reads as line ends")
	}
	if trimmed := bytes.TrimLeft(data, " \t\r\n"); errors.Is(err, skill.ErrNoFrontmatter) {
		if doc, quoted, err = skill.ParseLenient(trimmed); err == nil && doc.Has("description") {
			r.note(schemas.Warning, "", "removed the blank space before the frontmatter")
		} else {
			doc, quoted, err = skill.New(string(data)), nil, nil
		}
	}
	r.doc = doc
	for _, field := range quoted {
		r.note(schemas.Warning, field, "quoted `%s`, which YAML did not read as text", field)
	}
	return err
}

// skill returns the SKILL.md with the smallest changes that make it valid.
func (r *repair) skill(data []byte, userOnly bool) ([]byte, error) {
	plain := text.Decode(data)
	if !bytes.Equal(plain, data) {
		r.note(schemas.Info, "", "is now UTF-8 without a byte-order mark, which some clients cannot read")
	}
	if err := r.parse(plain); err != nil {
		return nil, err
	}
	if old := r.doc.Name(); !skill.SameName(old, r.name) {
		r.apply(r.doc.Set("name", r.name))
		if old == "" {
			r.note(schemas.Warning, "name", "added `name`, from its folder")
		} else {
			r.keep(originalNameKey, old)
			r.note(schemas.Warning, "name", "changed `name` from `%s` to `%s`, to match its folder", old, r.name)
		}
	}
	if r.doc.Description() == "" {
		summary := firstLine(r.doc.Body())
		if summary == "" {
			return nil, errors.New("it has no `description`, and no text to take one from")
		}
		r.apply(r.doc.Set("description", summary))
		r.note(schemas.Warning, "description", "added `description`, from its first line")
	}
	if already, _ := r.doc.Bool(userOnlyField); userOnly && !already {
		r.apply(r.doc.SetBool(userOnlyField, true))
		r.note(schemas.Warning, userOnlyField, "added `%s: true`, as `allow_implicit_invocation: false` in agents/openai.yaml means", userOnlyField)
	}
	if len(r.notes) == 0 && utf8.RuneCountInString(r.doc.Description()) <= skill.MaxDescription {
		return data, r.check()
	}
	return r.finish()
}

// finish shortens the description, and makes sure that the result loads.
func (r *repair) finish() ([]byte, error) {
	if whole := r.doc.Description(); utf8.RuneCountInString(whole) > skill.MaxDescription {
		r.apply(r.doc.Set("description", shorten(whole, skill.MaxDescription)))
		r.keep(originalDescriptionKey, whole)
		r.note(schemas.Warning, "description", "cut `description` from %d characters to the limit of %d", utf8.RuneCountInString(whole), skill.MaxDescription)
	}
	data := r.doc.Bytes()
	return data, cmp.Or(r.err, r.check(), limits.SkillFile.Check(int64(len(data))))
}

func (r *repair) check() error {
	if d, failed := schemas.FirstError(r.doc.Check("", r.name)); failed {
		return &skill.SyntaxError{Line: d.Line, Err: errors.New(d.Message), Hint: d.Hint}
	}
	return nil
}

// shorten cuts text to at most limit characters, at a word if one ends near there.
func shorten(s string, limit int) string {
	runes := []rune(s)
	if len(runes) <= limit {
		return s
	}
	for end := limit; end > limit/2; end-- {
		if unicode.IsSpace(runes[end]) {
			return strings.TrimSpace(string(runes[:end]))
		}
	}
	return string(runes[:limit])
}

// firstLine returns the first line of Markdown that says something. A heading
// that only repeats a command's name, such as "# /deploy", is the last resort.
func firstLine(body string) string {
	const limit = 200
	fallback, inComment := "", false
	for line := range strings.Lines(body) {
		line = strings.TrimSpace(line)
		inComment = inComment || strings.HasPrefix(line, "<!--")
		if inComment {
			inComment = !strings.Contains(line, "-->")
			continue
		}
		line = text.OneLine(strings.ToValidUTF8(strings.TrimLeft(line, "#> \t"), ""))
		switch {
		case !strings.ContainsFunc(line, unicode.IsLetter) || strings.HasPrefix(line, "```"):
		case line[0] != '/' || strings.Contains(line, " "):
			return shorten(line, limit)
		case fallback == "":
			fallback = shorten(line, limit)
		}
	}
	return fallback
}

// forbidsImplicitUse reads Codex's way of saying that only the user starts a skill.
func (p *planner) forbidsImplicitUse(dir string) bool {
	data, _ := p.readFrom(dir, "agents/openai.yaml", limits.SkillFile)
	if len(data) == 0 {
		return false
	}
	// Line by line, since the rest of the file is often not valid YAML.
	for line := range bytes.Lines(text.Decode(data)) {
		if !bytes.Contains(line, []byte("allow_implicit_invocation")) || limits.Frontmatter.Check(int64(len(line))) != nil {
			continue
		}
		type policy struct {
			Allow string `yaml:"allow_implicit_invocation"`
		}
		var setting struct {
			Own    policy `yaml:",inline"`
			Policy policy `yaml:"policy"`
		}
		if yaml.Unmarshal(line, &setting) == nil && strings.EqualFold(setting.Own.Allow+setting.Policy.Allow, "false") {
			return true
		}
	}
	return false
}

// RepairSkill returns a SKILL.md with the smallest changes that make it valid in
// a package's folder of that name, and a note on each change.
func RepairSkill(name string, data []byte) ([]byte, []schemas.Diagnostic, error) {
	r := repair{name: name}
	repaired, err := r.skill(data, false)
	return repaired, r.diagnostics(CodeSkillRepaired, skill.File), err
}
