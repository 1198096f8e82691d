package link

import (
	"bytes"
	"strings"

	"github.com/agentpkg/agentpkg/internal/builtins"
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
}

// newPrompt makes a file plain UTF-8 with valid frontmatter and no variables. It
// returns nil for one that may hold something to run and cannot be cleared of it.
func newPrompt(snapshot *registry.Snapshot, s *registry.Skill, raw []byte) *prompt {
	p := &prompt{data: text.Decode(raw)}
	doc, _, err := skill.ParseLenient(p.data)
	// No approval covers these, and the user's own skills need none.
	runs := []string{"hooks", "mcpServers", "mcp-servers", "mcp_servers"}
	if s.Plugin == nil || s.Plugin.Name == builtins.MySkills {
		runs = nil
	}
	for _, field := range runs {
		if err != nil && bytes.HasPrefix(bytes.TrimSpace(p.data), []byte("---")) && bytes.Contains(p.data, []byte(field)) {
			return nil
		}
		if err == nil && doc.Has(field) {
			if doc, err = doc.Without(field); err != nil || doc.Has(field) {
				return nil
			}
			p.disarmed = true
		}
	}
	if err == nil {
		doc = withTextHint(doc)
		p.data = doc.Bytes()
	}
	if expanded := snapshot.Expand(s, string(p.data)); expanded != string(p.data) {
		whole, wholeErr := skill.Parse([]byte(expanded))
		if p.data = []byte(expanded); err == nil && wholeErr != nil {
			// The values are not YAML where they stand, so the frontmatter keeps its variables.
			whole = doc.WithBody(snapshot.Expand(s, doc.Body()))
			p.data = whole.Bytes()
		}
		doc = whole
	}
	p.doc, p.changed = doc, !bytes.Equal(p.data, raw)
	return p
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
