package convert

import (
	"slices"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/schemas"
)

// A kind says how one type of component is found.
type kind struct {
	Kind
	noun string
	// field is where a manifest declares it.
	field string
	// defaults is where it lies otherwise, in the layouts listed, or else in all.
	defaults []string
	layouts  []Layout
	// types holds the extensions of a kind that has a file for each component.
	types []string
	// member is the key under which a JSON file of this kind lists its components.
	member  string
	clients []string
}

var kinds = []kind{
	{Kind: Commands, noun: "command", clients: []string{"Claude Code", "Copilot CLI"}},
	{Kind: Agents, noun: "agent", field: "agents", defaults: []string{"agents", "com.github.copilot/agents"}, types: []string{".md"}, clients: []string{"Claude Code", "Copilot CLI"}},
	{Kind: Hooks, noun: "hook", field: "hooks", defaults: []string{"hooks/hooks.json", "hooks.json", "com.github.copilot/hooks/hooks.json"}, member: "hooks", clients: []string{"Claude Code", "Codex", "Copilot CLI"}},
	{Kind: LSPServers, noun: "language server", field: "lspServers", defaults: []string{".lsp.json", "lsp.json", ".github/lsp.json"}, member: "lspServers", clients: []string{"Claude Code", "Copilot CLI"}},
	{Kind: Apps, noun: "app", field: "apps", defaults: []string{".app.json"}, member: "apps", clients: []string{"Codex"}},
	{Kind: Rules, noun: "rule", field: "rules", defaults: []string{"rules"}, layouts: []Layout{Cursor}, types: []string{".mdc", ".md"}, clients: []string{"Cursor"}},
	{Kind: OutputStyles, noun: "output style", field: "outputStyles", defaults: []string{"output-styles"}, types: []string{".md"}, clients: []string{"Claude Code"}},
	{Kind: Monitors, noun: "monitor file", field: "monitors", defaults: []string{"monitors"}, layouts: []Layout{Claude}, types: []string{".json"}, clients: []string{"Claude Code"}},
	{Kind: Context, noun: "context file", field: "contextFileName", defaults: []string{"GEMINI.md"}, layouts: []Layout{Gemini}, types: []string{".md"}, clients: []string{"Gemini CLI"}},
	{Kind: Policies, noun: "policy file", defaults: []string{"policies"}, layouts: []Layout{Gemini}, types: []string{".toml"}, clients: []string{"Gemini CLI"}},
	{Kind: Extensions, noun: "extension", clients: []string{"Copilot CLI"}},
}

func kindOf(name Kind) (kind, bool) {
	if i := slices.IndexFunc(kinds, func(k kind) bool { return k.Kind == name }); i >= 0 {
		return kinds[i], true
	}
	return kind{noun: string(name)}, false
}

// Noun returns the words for one component of the kind, such as "language server".
func (k Kind) Noun() string {
	known, _ := kindOf(k)
	return known.noun
}

// UsualPaths returns where clients look for a kind of component unasked.
func UsualPaths(name Kind) []string {
	k, _ := kindOf(name)
	return slices.Clone(k.defaults)
}

// findComponents records what is not portable. Its files stay where they are.
func (p *planner) findComponents() {
	if p.layout == Skills {
		return
	}
	for _, k := range kinds {
		if len(k.defaults) > 0 {
			p.findKind(k)
		}
	}
	p.findExtensions()
	for _, held := range p.origin.Holds() {
		p.warn(CodeNotPortable, p.origin.Paths(held.Kind)[0], "Agent Plugins has no place for %v; the files are kept", held)
	}
}

func (p *planner) findKind(k kind) {
	var d declaration
	if k.field != "" {
		d = p.declared(k.field)
	}
	if (!d.replaces || p.additive && k.member != "") && (k.layouts == nil || slices.Contains(k.layouts, p.layout)) {
		usual := p.spots(k.defaults...)
		d.paths = append(usual[:min(len(usual), 1)], d.paths...)
	}
	types := k.types
	if types == nil {
		types = []string{".json"}
	}
	var files []spot
	for _, s := range distinct(d.paths) {
		files = append(files, p.filesAt(s, types)...)
	}
	var paths []string
	count := 0
	for _, file := range distinct(files) {
		n := 1
		if k.member != "" {
			data, _ := p.readSource(file.src, limits.JSONFile)
			if fields, err := parseObject(data, limits.JSONValues); err == nil {
				n = k.count(fields)
			}
		}
		if n > 0 {
			paths, count = append(paths, file.rel), count+n
		}
	}
	for _, fields := range d.inline {
		n := 1
		if k.member != "" {
			// In the shape of the vendor's own file, which for language servers is flat.
			n = k.count(fields)
			if !fields.has(k.member) && k.Kind != LSPServers {
				fields = object{k.member: encode(fields)}
			}
		}
		if n > 0 {
			paths, count = append(paths, p.keepInline(string(k.Kind), ".json", encode(fields))), count+n
		}
	}
	p.addComponent(k.Kind, paths, count)
}

// count returns how many components a JSON file holds. A hook is one handler.
func (k kind) count(fields object) int {
	if fields.has(k.member) {
		if fields.object(k.member) == nil {
			return len(asList(fields[k.member]))
		}
		fields = fields.object(k.member)
	}
	if k.Kind != Hooks {
		return len(fields)
	}
	handlers := 0
	for _, groups := range fields {
		for _, group := range asList(groups) {
			if group := asObject(group); group != nil {
				handlers += max(len(asList(group["hooks"])), 1)
			}
		}
	}
	return handlers
}

func (p *planner) findExtensions() {
	var found []spot
	for _, written := range p.composition().texts("extensions") {
		found = append(found, p.composed("extensions", written)...)
	}
	if dir := p.folder(p.root, "extensions"); dir != "" {
		for _, s := range p.subfolders(spot{"extensions", dir}) {
			if p.isFile(s.src, "extension.mjs") {
				found = append(found, s)
			}
		}
	}
	var paths []string
	for _, s := range distinct(found) {
		paths = append(paths, s.rel)
	}
	p.addComponent(Extensions, paths, len(paths))
}

func (p *planner) addComponent(kind Kind, rels []string, count int) {
	var paths []string
	for _, rel := range rels {
		if p.files[rel] == nil {
			rel = p.placeOf(rel)
		}
		if rel != "" {
			paths = append(paths, rel)
		}
	}
	if len(paths) > 0 {
		p.origin.Components = append(p.origin.Components, Component{kind, paths, count})
	}
}

// reportOtherManifests says which manifest won, and what only the others declare.
func (p *planner) reportOtherManifests() {
	for _, other := range p.chosen.others {
		fields, err := p.readObject(p.root, other.file, limits.JSONValues)
		lost := slices.DeleteFunc(declaredParts(fields), func(field string) bool { return p.carries(field, fields) })
		file, winner := p.placeOf(other.file), p.chosen.file
		switch version := schemas.DeclaredVersion(fields.text("$schema")); {
		case version != "" && version != schemas.Version:
			p.warn(CodeManifestIgnored, file, "targets Agent Plugins %s, and only %s is supported, so `%s` is used", version, schemas.Version, winner)
		case err != nil:
			p.warn(CodeManifestIgnored, file, "cannot be read, so `%s` is used: %v", winner, err)
		case len(lost) > 0:
			p.warn(CodeManifestIgnored, file, "is not used, because `%s` comes first, so what it declares in %s is not carried over", winner, text.Literals(lost, "and"))
		default:
			p.info(CodeManifestIgnored, file, "is not used, because `%s` comes first", winner)
		}
	}
	if p.layout == Native && !p.exists(mcpconfig.File) && p.exists(".mcp.json") {
		p.warn(CodeServerSkipped, ".mcp.json", "is not loaded: a native package declares its servers in `%s`", mcpconfig.File)
	}
}

// carries reports whether the package has what another manifest declares in a field.
func (p *planner) carries(field string, fields object) bool {
	switch {
	case field == "mcpServers":
		return len(fields.object(field)) == 0 && fields.object(field) != nil || p.primary().has(field) || len(p.spots(append(slices.Clone(p.mcpFiles), mcpconfig.File)...)) > 0
	case len(fields.texts(field)) == 0:
		return len(fields.object(field)) == 0 || p.primary().has(field)
	}
	var have []string
	if field == "skills" {
		have = []string{"skills"}
		for rel := range p.moves {
			if p.placeOf(rel) != "" {
				have = append(have, rel)
			}
		}
	}
	for _, c := range p.origin.Components {
		if k, _ := kindOf(c.Kind); p.layout != Native && (k.field == field || string(c.Kind) == field) {
			have = c.Paths
		}
	}
	return !slices.ContainsFunc(fields.texts(field), func(written string) bool {
		rel, ok := localPath(written)
		return ok && p.exists(rel) && !slices.ContainsFunc(have, func(kept string) bool { return within(rel, kept) || within(kept, rel) })
	})
}
