package link

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/builtins"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
)

// Frontmatter is the kind, in [Code], of what [FrontmatterCode] returns.
const Frontmatter convert.Kind = "frontmatter"

// runFields are those from which a client starts hooks or servers. YAML's merge key
// can bring in any of the others.
var runFields = []string{"hooks", "mcpServers", "mcp-servers", "mcp_servers", "<<"}

// needsApproval is false for the user's own skills, whose plugin is my-skills or nil.
func needsApproval(plugin *registry.Plugin) bool {
	return plugin != nil && plugin.Name != builtins.MySkills
}

// otherPrompts returns a package's prompts that are not skills.
func otherPrompts(origin convert.Origin) []string {
	if origin.Layout != convert.Native { // Its commands have become skills.
		return origin.Paths(convert.Agents)
	}
	return slices.Concat(origin.Paths(convert.Agents), origin.Paths(convert.Commands))
}

// FrontmatterCode returns, by path, the frontmatter of a plugin's skills, agents
// and commands that would run something. A client gets it only once it is approved.
func FrontmatterCode(plugin *registry.Plugin, fsys fs.FS, origin convert.Origin) map[string]json.RawMessage {
	if !needsApproval(plugin) {
		return nil
	}
	code := map[string]json.RawMessage{}
	// Approval is of the package, whichever of its skills are switched on.
	skills, _ := fs.Glob(fsys, path.Join(manifest.SkillsDir, "*", skill.File)) // The pattern is valid.
	for _, name := range append(skills, otherPrompts(origin)...) {
		// What cannot be read is not approved, and so is not linked.
		raw, _ := rootfs.ReadFile(fsys, ".", name, limits.SkillFile)
		if data := text.Decode(raw); namesRunField(data) {
			if doc, _, err := skill.ParseLenient(data); err == nil {
				code[name] = codeIn(doc)
			}
		}
	}
	maps.DeleteFunc(code, func(_ string, fields json.RawMessage) bool { return fields == nil })
	return code
}

func namesRunField(data []byte) bool {
	return slices.ContainsFunc(runFields, func(field string) bool { return bytes.Contains(data, []byte(field)) })
}

// codeIn returns a document's runFields as a JSON object, or nil if it has none that can be shown.
func codeIn(doc *skill.Document) json.RawMessage {
	if !slices.ContainsFunc(runFields, doc.Has) {
		return nil
	}
	all, _ := doc.JSON() // A failure leaves no fields.
	fields := wire.Fields(all)
	if maps.DeleteFunc(fields, func(field string, _ json.RawMessage) bool { return !slices.Contains(runFields, field) }); len(fields) == 0 {
		return nil
	}
	return fields.JSON()
}

// disarm returns a document without its runFields, or nil if they cannot be taken out.
func disarm(doc *skill.Document) *skill.Document {
	for _, field := range runFields {
		if doc.Has(field) {
			var err error
			if doc, err = doc.Without(field); err != nil || doc.Has(field) {
				return nil
			}
		}
	}
	return doc
}

// restoreApproved gives back to a plugin's prompts the frontmatter that is approved.
func (p *packer) restoreApproved() {
	prompts := p.source().prompts
	for name, text := range prompts {
		if text != nil && text.code != nil && slices.ContainsFunc(p.code().Approved[Frontmatter], func(approved json.RawMessage) bool { return bytes.Equal(approved, text.code) }) {
			prompts[name] = text.whole
		}
	}
}
