package convert

import (
	"path"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/schemas"
)

// A vendor is one client's rules for reading a plugin.
type vendor struct {
	layout Layout
	client string
	// additive means that declared skills, hooks and servers add to the default
	// ones. Elsewhere they replace them.
	additive bool
	// mcpFiles are the default MCP files; the first that exists is read.
	mcpFiles []string
	// projectCwd means that servers start in the user's project.
	projectCwd bool
	// commandTypes are the extensions of command files.
	commandTypes []string
}

var vendors = []vendor{
	{layout: Claude, client: "Claude Code", additive: true, mcpFiles: []string{".mcp.json"}, projectCwd: true, commandTypes: []string{".md"}},
	{layout: Codex, client: "Codex", mcpFiles: []string{".mcp.json"}, commandTypes: []string{".md"}},
	{layout: Copilot, client: "Copilot CLI", mcpFiles: []string{".mcp.json", ".vscode/mcp.json", ".github/mcp.json", "mcp.json"}, commandTypes: []string{".md"}},
	{layout: Cursor, client: "Cursor", mcpFiles: []string{"mcp.json", ".mcp.json"}, commandTypes: []string{".md", ".mdc", ".markdown", ".txt"}},
	{layout: Gemini, client: "Gemini CLI", projectCwd: true, commandTypes: []string{".toml"}},
	{layout: Skills},
	{layout: Native, commandTypes: []string{".md"}},
}

func vendorOf(layout Layout) vendor {
	return vendors[slices.IndexFunc(vendors, func(v vendor) bool { return v.layout == layout })]
}

// A place is where a vendor keeps a file, from the root.
type place struct {
	file   string
	layout Layout
}

// manifestPlaces is in order of preference. The root file comes first of all
// when it declares the specification's $schema.
var manifestPlaces = []place{
	{".claude-plugin/plugin.json", Claude},
	{".codex-plugin/plugin.json", Codex},
	{".plugin/plugin.json", Copilot},
	{".github/plugin/plugin.json", Copilot},
	{manifest.File, Copilot},
	{".cursor-plugin/plugin.json", Cursor},
	{"gemini-extension.json", Gemini},
}

// cataloguePlaces is in order of preference.
var cataloguePlaces = []place{
	{".claude-plugin/marketplace.json", Claude},
	{".agents/plugins/marketplace.json", Codex},
	{".agents/plugins/api_marketplace.json", Codex},
	{"marketplace.json", Copilot},
	{".plugin/marketplace.json", Copilot},
	{".github/plugin/marketplace.json", Copilot},
	{".cursor-plugin/marketplace.json", Cursor},
}

// present returns the places that hold a file under dir.
func (t *tree) present(dir string, places []place) []place {
	var found []place
	for _, p := range places {
		if t.isFile(dir, p.file) {
			found = append(found, p)
		}
	}
	return found
}

// guessLayout tells a layout by file names alone, and is "" with no manifest.
func (t *tree) guessLayout(dir string) Layout {
	if t.isFile(dir, manifest.File) {
		return Native
	}
	for _, p := range manifestPlaces {
		if t.isFile(dir, p.file) {
			return p.layout
		}
	}
	return ""
}

// ownerOf returns the root that a vendor's folder, such as x/.claude-plugin,
// describes. Any other folder is its own root.
func ownerOf(dir string) string {
	base, parent := path.Base(dir), path.Dir(dir)
	switch {
	case base == "plugin" && path.Base(parent) == ".github", base == "plugins" && path.Base(parent) == ".agents":
		return path.Dir(parent)
	case base == ".plugin", strings.HasPrefix(base, ".") && strings.HasSuffix(base, "-plugin"):
		return parent
	}
	return dir
}

// rootOf is ownerOf, except for a vendor's folder that is used as a whole plugin.
func (t *tree) rootOf(dir string) string {
	if owner := ownerOf(dir); owner != dir && t.folder(dir, manifest.SkillsDir) == "" && t.folder(dir, "agents") == "" {
		return owner
	}
	return dir
}

// compositionKey is the extension in which github/awesome-copilot lists the parts
// of a plugin, which lie at the root of its repository.
const compositionKey = "com.github.awesome-copilot"

// A choice is the manifest that a plugin is read by. Its file is "" when there is none.
type choice struct {
	place
	fields object
	// err says why the file cannot be read.
	err    error
	others []place
}

// chooseManifest picks one manifest: components are never merged across vendors.
func (t *tree) chooseManifest(dir string) choice {
	places := t.present(dir, manifestPlaces)
	pick := func(i int, layout Layout, fields object, err error) choice {
		return choice{place{places[i].file, layout}, fields, err, slices.Concat(places[:i], places[i+1:])}
	}
	first := 0
	if root := slices.IndexFunc(places, func(p place) bool { return p.file == manifest.File }); root >= 0 {
		fields, err := t.readObject(dir, manifest.File, limits.JSONValues)
		schema, extensions := fields.text("$schema"), fields.object("extensions")
		switch declared := strings.Contains(schema, "agent-plugins.org/"); {
		case schema == schemas.PluginID && extensions.has(compositionKey) && !extensions.has(manifest.Namespace):
			return pick(root, Copilot, fields, nil)
		case schema == schemas.PluginID, len(places) == 1 && (declared || err != nil):
			return pick(root, Native, fields, err)
		case root == 0 && (declared || err != nil):
			first = 1 // Another release, or damaged: a vendor's manifest beside it serves.
		}
	}
	if len(places) == 0 {
		return choice{}
	}
	fields, err := t.readObject(dir, places[first].file, limits.JSONValues)
	return pick(first, places[first].layout, fields, err)
}

// pluginName returns the first of the names that has a valid form. A name in
// another script has none, and gets one that is made from its hash.
func pluginName(names ...string) string {
	for _, name := range names {
		if slug := manifest.Slug(name); slug != "" {
			return slug
		}
	}
	return "plugin-" + text.Hash(strings.Join(names, ""), 8)
}
