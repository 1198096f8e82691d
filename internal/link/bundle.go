package link

import (
	"cmp"
	"encoding/json"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/link/ledger"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// A bundleManifest has the fields that every client's manifest shares, and the few
// that only one reads.
type bundleManifest struct {
	Name         string                 `json:"name"`
	Version      string                 `json:"version,omitempty"`
	Description  string                 `json:"description,omitempty"`
	Servers      map[string]serverEntry `json:"mcpServers,omitempty"`
	Context      []string               `json:"contextFileName,omitempty"`
	ExcludeTools json.RawMessage        `json:"excludeTools,omitempty"`
	UserConfig   json.RawMessage        `json:"userConfig,omitempty"`
}

// A draft is a bundle that is being put together.
type draft struct {
	tree
	plugin   *registry.Plugin
	from     *contents
	manifest bundleManifest
	parts    map[convert.Kind]int
}

func (p *packer) newDraft() *draft {
	d := &draft{tree: newTree(p.bundlesCopy()), manifest: bundleManifest{Name: p.order.Bundle.Name}, parts: map[convert.Kind]int{}}
	if p.dialect == convert.Gemini {
		d.manifest.Version = "0.0.0" // It demands one.
	}
	return d
}

func (p *packer) packPlugin() {
	d, plugin := p.newDraft(), p.order.plugin
	d.plugin, d.from = plugin, p.source()
	if err := limits.SourceEntries.Check(d.from.root.size); err != nil {
		p.share.Findings.note(schemas.Warning, CodeUnusable, plugin.Dir, "remove some of its links to folders", "is, with its links followed, "+err.Error())
		p.share.Refused = true
		return
	}
	p.restoreApproved()
	skills := p.choose()
	p.addParts(d)
	if whole := p.takesBundles() && (!p.route.lastResort || len(d.parts) > 0); !whole {
		p.placeSingles(d, skills)
		return
	}
	if len(skills)+len(p.bundledServers())+len(d.parts) == 0 || !p.hasRoom() {
		return
	}
	for _, c := range skills {
		if !p.addCommand(d, c) {
			p.addSkill(d.tree, p.skillPlace(c), c)
		}
		p.gave(c, inBundle)
	}
	d.manifest.Version, d.manifest.Description = cmp.Or(plugin.Manifest.Version, d.manifest.Version), plugin.Manifest.Description
	d.mirror()
	p.deliver(d)
}

// bundledServers returns none for a client that has a file for them.
func (p *packer) bundledServers() []Server {
	if p.route.servers != "" {
		return nil
	}
	return p.order.Servers
}

// skillPlace keeps a skill's own folder name where that does no harm, since other
// skills' text may lead there. Claude Code, which prefixes, names a skill by it.
func (p *packer) skillPlace(c chosen) string {
	if p.prefixes {
		return skillPath(c.Skill)
	}
	return path.Join(manifest.SkillsDir, c.name)
}

// placeSingles links a plugin's skills one by one. If one that has to be rewritten
// may look outside its folder, all are laid out as a plugin among our own folders,
// so that "../" leads where it did.
func (p *packer) placeSingles(d *draft, skills []chosen) {
	t, layOut := newTree(false), false
	for _, c := range skills {
		if !p.addSkill(t, skillPath(c.Skill), c) && !p.Copy {
			layOut = layOut || len(c.files.children) > 1 || c.prompt.looksUp
		}
	}
	dir := filepath.Join(p.Dir, d.manifest.Name)
	if d.tree = t; layOut {
		d.mirror()
		p.plant(dir, t)
	}
	for _, c := range skills {
		view := ""
		if layOut {
			view = filepath.Join(dir, skillPath(c.Skill))
		}
		p.placeSingle(c, view)
	}
}

// vendorNames are the entries of a plugin's folder that some client acts on unasked.
var vendorNames = []string{
	"agents", "commands", "extensions", "gemini-extension.json", "gemini.md", "hooks", "hooks.json", "lsp.json", "marketplace.json", "mcp.json",
	"monitors", "output-styles", "plugin.json", "policies", "rules", "settings.json", "skills", "themes", "workflows", manifest.Namespace,
}

// mirror adds the rest of the package, such as scripts and references, for whatever
// goes there by a relative path or by the client's own variable for the root.
func (d *draft) mirror() {
	var own []string
	for name := range d.files {
		top, _, _ := strings.Cut(name, "/")
		own = append(own, top)
	}
	for name, n := range d.from.root.children {
		switch folded := strings.ToLower(name); {
		case folded == "hooks" && d.parts[convert.Hooks] > 0:
			for script, below := range n.children {
				if !strings.HasSuffix(strings.ToLower(script), ".json") {
					d.put("hooks/"+script, below)
				}
			}
		case name[0] != '.' && !strings.HasPrefix(folded, "com.") && !slices.Contains(vendorNames, folded) && !slices.Contains(own, name):
			d.put(name, n)
		}
	}
	d.collapse(manifest.SkillsDir, d.from.root.children[manifest.SkillsDir])
	// Claude Code follows a link to such a folder, and passes over links within it.
	for _, name := range []string{"agents", "commands", "output-styles"} {
		d.collapse(name, d.from.root.children[name])
		d.copyBelow(name)
	}
}

// hasRoom reports whether the bundle's name is free in the client's folder.
func (p *packer) hasRoom() bool {
	if p.order.Bundle.Taken {
		p.noteTaken(p.order.Bundle.Entry, "the plugin `"+p.order.Bundle.Name+"`")
	}
	return !p.order.Bundle.Taken
}

// deliver writes a bundle's manifest, and puts the bundle where the client finds it.
func (p *packer) deliver(d *draft) {
	d.manifest.Servers = map[string]serverEntry{}
	for _, server := range p.bundledServers() {
		d.manifest.Servers[server.Key] = p.entry(server)
	}
	d.write(p.manifest, encode(d.manifest))
	p.share.Bundled, p.share.Parts = true, d.parts
	dir := p.bundleDir(p.order.Bundle)
	if entry := p.order.Bundle.Entry; entry != "" && !d.copies {
		p.files[entry] = ledger.File{Link: dir}
	}
	// Clients often get the very same bundle, and making files is most of the work.
	if twin := &p.laidOut; !d.copies && reflect.DeepEqual(twin.files, d.files) {
		p.files[dir] = ledger.File{Link: twin.dir}
	} else if p.plant(dir, d.tree); !d.copies && twin.files == nil {
		twin.dir, twin.files = dir, d.files
	}
}

func encode[T any](value T) []byte {
	data, _ := jsondoc.Marshal(value) // These are plain values of ours.
	return data
}
