package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/rootfs"
)

// declaresParts reports whether a manifest or an entry names any component.
func declaresParts(fields object) bool { return len(declaredParts(fields)) > 0 }

// declaredParts returns the fields in which a manifest or an entry names components.
func declaredParts(fields object) []string {
	all := []string{"skills", "commands", "mcpServers"}
	for _, k := range kinds {
		all = append(all, k.field)
	}
	return slices.DeleteFunc(all, func(field string) bool { return field == "" || len(asList(fields[field])) == 0 })
}

// primary returns the manifest's fields. Without a manifest, the entry is one.
func (p *planner) primary() object {
	if p.chosen.file == "" && p.entry != nil {
		return p.entry.fields
	}
	return p.chosen.fields
}

// composition returns the parts that the manifest takes from its repository.
func (p *planner) composition() object {
	if p.layout != Copilot {
		return nil
	}
	return p.chosen.fields.object("extensions").object(compositionKey)
}

// A declaration is what a plugin says about one kind of component.
type declaration struct {
	paths  []spot
	inline []object
	// replaces means that the manifest has named its own, in place of the defaults.
	replaces bool
}

// declared gathers a field from the manifest, and then from the entry.
func (p *planner) declared(field string) declaration {
	items := asList(p.primary()[field])
	d := declaration{replaces: len(items) > 0}
	if p.chosen.file != "" && p.entry != nil && p.layout != Native && field != "mcpServers" {
		items = append(items, asList(p.entry.fields[field])...)
	}
	p.addItems(&d, field, items)
	for _, written := range p.composition().texts(field) {
		d.paths = append(d.paths, p.composed(field, written)...)
	}
	return d
}

func (p *planner) addItems(d *declaration, field string, items []json.RawMessage) {
	for _, item := range items {
		fields := asObject(item)
		written, _ := asText(item)
		// Copilot has {paths: [...]}, and some authors write {name, path}.
		listed := fields.texts("paths", "path")
		switch {
		case fields == nil:
			d.paths = append(d.paths, p.locate(field, written)...)
		case len(listed) > 0:
			for _, written := range listed {
				d.paths = append(d.paths, p.locate(field, written)...)
			}
		case len(fields) > 0:
			d.inline = append(d.inline, fields)
		}
	}
}

// locate resolves a declared path or pattern. One that leaves the plugin refuses it.
func (p *planner) locate(field, written string) []spot {
	if written == "" {
		return nil
	}
	if strings.Contains(written, "://") {
		p.warn(CodePathMissing, p.origin.Manifest, "`%s` names the URL `%s`, which is never downloaded", field, written)
		return nil
	}
	name := written
	if rest, ok := strings.CutPrefix(translate(written, false), rootTemplate); ok {
		name = "." + rest
	}
	rel, ok := localPath(name)
	if !ok {
		// Some authors count from the manifest's own folder.
		rel, ok = localPath(path.Dir(p.chosen.file) + "/" + name)
		if !ok || rel == "." || isAbsolute(name) || !p.exists(rel) {
			p.refuseEscape(field, written)
			return nil
		}
	}
	if src, info := p.find(p.root, rel); info != nil && !insideGit(src) {
		return []spot{{rel, src}}
	}
	if strings.ContainsAny(rel, "*?[") {
		if found := p.glob(rel); len(found) > 0 {
			return found
		}
	}
	p.refuseEmptySubmodule(rel)
	p.warn(CodePathMissing, p.origin.Manifest, "`%s` names `%s`, which is not in the plugin", field, written)
	return nil
}

func (p *planner) isFolder(s spot) bool {
	return s.src == p.root || p.folder(path.Dir(s.src), path.Base(s.src)) != ""
}

func (p *planner) exists(rel string) bool {
	_, info := p.find(p.root, rel)
	return info != nil
}

func (p *planner) refuseEscape(field, written string) {
	if p.layout == Native {
		return // Its vendor files are only looked at, and it is copied as it is.
	}
	p.fail(fault.WithHint(fmt.Errorf("%s: `%s` names `%s`, which %w of the plugin", cmp.Or(p.chosen.file, "the marketplace entry"), field, written, rootfs.ErrEscapes),
		"move it into the plugin's folder, or put a link to it there"))
}

// composed finds a part that the plugin takes from its repository, and has it
// copied to where the repository's own build would put it.
func (p *planner) composed(field, written string) []spot {
	rel, ok := localPath(written)
	if !ok || rel == "." {
		p.refuseEscape(field, written)
		return nil
	}
	// These land where they are named, so they may name only their own kind's folder.
	if !strings.HasPrefix(rel, field+"/") {
		return p.locate(field, written)
	}
	src := p.findAbove(rel)
	switch {
	case src == "" && p.root == ".":
		p.fail(fault.WithHint(fmt.Errorf("%s: `%s` lies at the root of the plugin's repository, which is not part of this source", p.chosen.file, written), fromRepository))
	case src == "":
		p.warn(CodePathMissing, p.origin.Manifest, "`%s` names `%s`, which is not in the repository", field, written)
	default:
		if _, moved := p.moves[rel]; field != "skills" && !moved && !p.exists(rel) {
			p.move(spot{rel, src}, rel)
		}
		return []spot{{rel, src}}
	}
	return nil
}

const fromRepository = "install from the root of the repository, and name the plugin's folder with `--path`"

// findAbove looks for rel in the plugin, and then in each folder above it.
func (p *planner) findAbove(rel string) string {
	names := []string{rel}
	if stem, ok := strings.CutSuffix(rel, ".md"); ok {
		names = append(names, stem+".agent.md")
	}
	for dir := p.root; ; dir = path.Dir(dir) {
		for _, name := range names {
			if src, info := p.find(dir, name); info != nil && !insideGit(src) {
				return src
			}
		}
		if dir == "." {
			return ""
		}
	}
}

// isComponentFile tells a command or agent from the notes that lie beside them.
func isComponentFile(name string, types []string) bool {
	lower := strings.ToLower(name)
	extension := path.Ext(lower)
	return slices.Contains(types, extension) && lower[0] != '_' && lower[0] != '.' && strings.TrimSuffix(lower, extension) != "readme"
}

// filesAt returns the file that s is, or the component files below it.
func (p *planner) filesAt(s spot, types []string) []spot {
	if !p.isFolder(s) {
		return []spot{s}
	}
	var files []spot
	seen := map[string]bool{s.src: true}
	var visit func(dir spot)
	visit = func(dir spot) {
		// A folder with a SKILL.md is one component, whatever else it holds.
		only := ""
		if dir != s {
			only = p.skillFile(dir.src)
		}
		for _, n := range p.children(dir.src) {
			src, info := p.find(dir.src, n.Name())
			switch child := (spot{path.Join(dir.rel, n.Name()), src}); {
			case info == nil || only != "" && n.Name() != only || insideGit(src):
			case info.Mode().IsRegular() && isComponentFile(n.Name(), types):
				files = append(files, child)
			case info.IsDir() && !seen[src] && !within(src, s.src) && !strings.ContainsAny(n.Name()[:1], "._") && !isDependencies(n.Name()):
				seen[src] = true
				visit(child)
			}
		}
	}
	visit(s)
	return files
}

// spots returns those of the paths that exist in the plugin.
func (p *planner) spots(rels ...string) []spot {
	var found []spot
	for _, rel := range rels {
		if src, info := p.find(p.root, rel); info != nil && !insideGit(src) {
			found = append(found, spot{rel, src})
		}
	}
	return found
}

// distinct keeps the first of the spots that lead to one place.
func distinct(spots []spot) []spot {
	seen := make(map[string]bool, len(spots))
	return slices.DeleteFunc(spots, func(s spot) bool {
		repeated := seen[s.src]
		seen[s.src] = true
		return repeated
	})
}
