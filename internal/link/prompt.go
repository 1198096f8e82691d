package link

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
)

// A prompt is a Markdown file that a client gives to its model.
type prompt struct {
	data []byte
	// doc is nil when there is no frontmatter.
	doc *skill.Document
	// changed says that data is not what the file holds, and disarmed that
	// frontmatter which would run something has been taken out.
	changed, disarmed bool
	// code is what was taken out, and whole the prompt with it, for when it is approved.
	code  json.RawMessage
	whole *prompt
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
	written := string(doc.Bytes())
	if expanded := snapshot.Expand(s, written); expanded != written {
		if filled, err := skill.Parse([]byte(expanded)); err == nil {
			doc = filled
		} else { // The values are not YAML where they stand, so the frontmatter keeps its variables.
			doc = doc.WithBody(snapshot.Expand(s, doc.Body()))
		}
	}
	return &prompt{data: doc.Bytes(), doc: doc}
}

// withTextHint quotes an `argument-hint: [file]`, which reads as a list. Copilot
// refuses the whole skill for that.
func withTextHint(doc *skill.Document) *skill.Document {
	const field = "argument-hint"
	if doc.Has(field) && doc.Text(field) == "" {
		if quoted, err := doc.Set(field, "["+strings.Join(doc.List(field), ", ")+"]"); err == nil {
			return quoted
		}
	}
	return doc
}
