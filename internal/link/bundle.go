package link

import (
	"bytes"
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

// A bundle is a plugin as it was given to a client.
type bundle struct{ name, dir string }

// laidOut is the first bundle of a name that was put among our own folders.
type laidOut struct {
	dir   string
	files map[string]ledger.File
}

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

func (l *linker) takesBundles() bool { return l.route.plugins != "" || l.route.announce != nil }

func (l *linker) newDraft(name string) *draft {
	if !manifest.ValidName(name) {
		name = manifest.Slug(name + "-" + Tag(name))
	}
	if l.noDots {
		name = strings.ReplaceAll(name, ".", "--") // No plugin's name has two hyphens.
	}
	d := &draft{tree: newTree(l.Copy || l.route.copies), manifest: bundleManifest{Name: name}, parts: map[convert.Kind]int{}}
	if l.dialect == convert.Gemini {
		d.manifest.Version = "0.0.0" // It demands one.
	}
	return d
}

func (l *linker) linkPlugin(plugin *registry.Plugin) {
	d := l.newDraft(plugin.Name)
	d.plugin, d.from = plugin, l.contents[plugin.Dir]
	if err := limits.SourceEntries.Check(d.from.root.size); err != nil {
		l.report.note(schemas.Warning, CodeUnusable, plugin.Dir, "remove some of its links to folders", "is, with its links followed, "+err.Error())
		return
	}
	l.restoreApproved(plugin)
	skills := l.choose(plugin.Skills, d.from)
	l.addParts(d)
	servers := l.nameServers(plugin)
	whole := l.takesBundles() && (!l.route.lastResort || len(d.parts) > 0)
	if l.route.servers != "" {
		l.configureServers(servers)
		servers = nil
	}
	if !whole {
		l.placeSingles(d, skills)
		return
	}
	if len(skills)+len(servers)+len(d.parts) == 0 || !l.hasRoomFor(d) {
		return
	}
	for _, c := range skills {
		if !l.addCommand(d, c) {
			l.addSkill(d.tree, l.skillPlace(c), c)
		}
		l.gave(c, cmp.Or(l.route.plugins, l.Dir), true)
	}
	d.manifest.Version, d.manifest.Description = cmp.Or(plugin.Manifest.Version, d.manifest.Version), plugin.Manifest.Description
	d.mirror()
	l.deliver(d, servers)
}

// skillPlace keeps a skill's own folder name where that does no harm, since other
// skills' text may lead there. Claude Code, which prefixes, names a skill by it.
func (l *linker) skillPlace(c chosen) string {
	if l.prefixes {
		return skillPath(c.Skill)
	}
	return path.Join(manifest.SkillsDir, c.name)
}

// placeSingles links a plugin's skills one by one. If one that has to be rewritten
// may look outside its folder, all are laid out as a plugin among our own folders,
// so that "../" leads where it did.
func (l *linker) placeSingles(d *draft, skills []chosen) {
	t, layOut := newTree(false), false
	for _, c := range skills {
		if !l.addSkill(t, skillPath(c.Skill), c) && !l.Copy {
			layOut = layOut || len(c.files.children) > 1 || c.prompt.looksUp
		}
	}
	dir := filepath.Join(l.Dir, d.manifest.Name)
	if d.tree = t; layOut {
		d.mirror()
		l.plant(dir, t)
	}
	for _, c := range skills {
		view := ""
		if layOut {
			view = filepath.Join(dir, skillPath(c.Skill))
		}
		l.placeSingle(c, view)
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

// hasRoomFor reports whether the bundle's name is free in the client's folder.
func (l *linker) hasRoomFor(d *draft) bool {
	if l.route.plugins == "" {
		return true
	}
	at := filepath.Join(l.route.plugins, d.manifest.Name)
	if l.isTaken(at) && l.route.inner == "" {
		l.noteTaken(at, "the plugin `"+d.manifest.Name+"`")
		return false
	}
	return true
}

// deliver writes a bundle's manifest, and puts the bundle where the client finds it.
func (l *linker) deliver(d *draft, servers []Server) {
	d.manifest.Servers = map[string]serverEntry{}
	for _, server := range servers {
		d.manifest.Servers[server.Key] = l.entry(server)
		l.report.Servers = append(l.report.Servers, server.Name)
	}
	for kind, count := range d.parts {
		l.report.Parts[kind] += count
	}
	d.write(l.manifest, encode(d.manifest))
	dir := filepath.Join(l.Dir, d.manifest.Name)
	if l.route.plugins != "" {
		at := filepath.Join(l.route.plugins, d.manifest.Name)
		if l.claimed[at] {
			at += ".plugin" // A single skill has the name, in a folder that takes both.
		}
		if l.entries = append(l.entries, at); d.copies {
			dir = filepath.Join(at, l.route.inner)
		} else {
			l.Want.Files[at] = ledger.File{Link: dir}
		}
	}
	// Clients often get the very same bundle, and making files is most of the work.
	if twin := l.laidOut[d.manifest.Name]; !d.copies && reflect.DeepEqual(twin.files, d.files) {
		l.Want.Files[dir] = ledger.File{Link: twin.dir}
	} else if l.plant(dir, d.tree); !d.copies && twin.files == nil {
		l.laidOut[d.manifest.Name] = laidOut{dir, d.files}
	}
	l.bundles = append(l.bundles, bundle{d.manifest.Name, dir})
}

func encode[T any](value T) []byte {
	data, _ := jsondoc.Marshal(value) // These are plain values of ours.
	return data
}

func (l *linker) noteDataDir(plugin *registry.Plugin, text []byte) {
	if plugin != nil && plugin.DataDir() != "" && bytes.Contains(text, []byte(plugin.DataDir())) {
		l.DataDirs = append(l.DataDirs, plugin.DataDir())
	}
}

func (l *linker) announce() {
	if l.route.announce != nil && len(l.bundles) > 0 {
		l.route.announce(l, l.bundles)
	}
}

// marketplace offers our folder as a marketplace, whose plugins Copilot loads in place.
func marketplace(settings string) func(*linker, []bundle) {
	return func(l *linker, bundles []bundle) {
		type fields = map[string]string
		catalogue := struct {
			Name    string   `json:"name"`
			Owner   fields   `json:"owner"`
			Plugins []fields `json:"plugins"`
		}{Name: l.Market, Owner: fields{"name": "agentpkg"}}
		configure(l, settings, map[string]fields{"source": {"source": "directory", "path": l.Dir}}, "extraKnownMarketplaces", l.Market)
		for _, b := range bundles {
			catalogue.Plugins = append(catalogue.Plugins, fields{"name": b.name, "source": "./" + b.name})
			configure(l, settings, true, "enabledPlugins", b.name+"@"+l.Market)
		}
		l.Want.Files[filepath.Join(l.Dir, ".claude-plugin", "marketplace.json")] = ledger.File{Data: encode(catalogue)}
	}
}

func pluginTables(config string) func(*linker, []bundle) {
	return func(l *linker, bundles []bundle) {
		for _, b := range bundles {
			configure(l, config, map[string]bool{"enabled": true}, "plugins", b.name+"@"+l.Market)
		}
	}
}

func pluginLocations(settings string) func(*linker, []bundle) {
	return func(l *linker, bundles []bundle) {
		for _, b := range bundles {
			configure(l, settings, true, "chat.pluginLocations", b.dir)
		}
	}
}
