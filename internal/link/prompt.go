package link

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
)

// A prompt is a Markdown file that a client gives to its model.
type prompt struct {
	// data is nil once it has been let go, and reread then makes the prompt again.
	data   []byte
	reread func() *prompt
	// name is the frontmatter's, if it has any, and looksUp says that the text has a "../".
	name                    string
	hasFrontmatter, looksUp bool
	// changed says that data is not what the file holds, and disarmed that
	// frontmatter which would run something has been taken out.
	changed, disarmed bool
	// code is what was taken out, and whole the prompt with it, for when it is approved.
	code  json.RawMessage
	whole *prompt
	// lastRenamed is the text under lastName, which every client is likely to want.
	lastName    string
	lastRenamed []byte
}

// maxHeld is how much of the text that files already hold an item keeps in memory.
const maxHeld = 4 << 20

// addPrompt reads a file as the prompt of that name, which is nil if it cannot be read.
func (c *contents) addPrompt(name, file string, s *registry.Skill) {
	read := func() *prompt {
		raw, err := rootfs.ReadPath(file, limits.SkillFile)
		if err != nil {
			return nil
		}
		return newPrompt(c.snapshot, s, raw)
	}
	made := read()
	if made != nil && !made.changed {
		if c.held += len(made.data); c.held > maxHeld {
			made.data, made.reread = nil, read
		}
	}
	c.prompts[name] = made
	c.parcel.dependOn(file)
}

// text returns the prompt as clients should read it, or nil if its file has since gone.
func (p *prompt) text() []byte {
	if p.reread == nil {
		return p.data
	}
	return cmp.Or(p.reread(), p).data
}

// renamed returns the text with another name, or nil if it cannot have one.
func (p *prompt) renamed(name string) []byte {
	if p.lastName == name {
		return p.lastRenamed
	}
	doc, err := skill.Parse(p.text())
	if err == nil {
		doc, err = doc.Set("name", name)
	}
	if err != nil {
		return nil
	}
	p.lastName, p.lastRenamed = name, doc.Bytes()
	return p.lastRenamed
}

// newPrompt makes a file plain UTF-8 with valid frontmatter and no variables. It
// returns nil for one that may hold something to run and cannot be cleared of it.
func newPrompt(snapshot *registry.Snapshot, s *registry.Skill, raw []byte) *prompt {
	data := text.Decode(raw)
	doc, _, err := skill.ParseLenient(data)
	if err != nil {
		if needsApproval(s.Plugin) && bytes.HasPrefix(bytes.TrimSpace(data), []byte("---")) && namesRunField(data) {
			return nil
		}
		data = []byte(snapshot.Expand(s, string(data)))
		return &prompt{data: data, changed: !bytes.Equal(data, raw)}
	}
	whole := expand(snapshot, s, doc)
	if !needsApproval(s.Plugin) || !slices.ContainsFunc(runFields, doc.Has) {
		whole.changed = !bytes.Equal(whole.data, raw)
		return whole
	}
	safe := disarm(doc)
	if safe == nil {
		return nil
	}
	// Neither is ever a link to the file, through which an edit would skip approval.
	p := expand(snapshot, s, safe)
	p.changed, p.disarmed, p.code, p.whole, whole.changed = true, true, codeIn(doc), whole, true
	return p
}

// expand fills in a document's variables.
func expand(snapshot *registry.Snapshot, s *registry.Skill, doc *skill.Document) *prompt {
	doc = withTextHint(doc)
	data := doc.Bytes()
	if expanded := snapshot.Expand(s, string(data)); expanded != string(data) {
		if filled, err := skill.Parse([]byte(expanded)); err == nil {
			doc = filled
		} else { // The values are not YAML where they stand, so the frontmatter keeps its variables.
			doc = doc.WithBody(snapshot.Expand(s, doc.Body()))
		}
		data = doc.Bytes()
	}
	return &prompt{data: data, name: doc.Name(), hasFrontmatter: true, looksUp: bytes.Contains(data, []byte("../"))}
}

// withTextHint quotes an `argument-hint: [file]`, which reads as a list. Copilot
// refuses the whole skill for that.
func withTextHint(doc *skill.Document) *skill.Document {
	const field = "argument-hint"
	if hint := doc.ArgumentHint(); hint != doc.Text(field) {
		if quoted, err := doc.Set(field, hint); err == nil {
			return quoted
		}
	}
	return doc
}
