package convert

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
)

// Prefetch has a lazy source fetch all that [Plan] will read for the local and
// fetched candidates, in one request. It makes another only for what a manifest
// takes from elsewhere in the source.
func Prefetch(fsys fs.FS, candidates []Candidate) error {
	if _, lazy := fsys.(prefetcher); !lazy {
		return nil
	}
	t := newTree(fsys)
	var planners []*planner
	var names []string
	for _, c := range candidates {
		if c.Remote != nil || c.Unavailable != "" {
			continue
		}
		// Plan reports whatever is wrong with one candidate.
		if c, err := t.settle(c); err == nil {
			p := plannerAt(t, c)
			planners, names = append(planners, p), append(names, p.wanted()...)
		}
	}
	if err := prefetch(fsys, names); err != nil {
		return err
	}
	names = nil
	for _, p := range planners {
		names = append(names, p.composedPaths()...)
	}
	return prefetch(fsys, names)
}

// Anticipate has a lazy source fetch, in one request, the catalogues that [Detect]
// will read for a place, and the plugins that are likely to be planned next: the
// one at that place, and those nearby whose folders have one of the names. A right
// guess saves a round trip, and a wrong one costs only its bytes.
func Anticipate(fsys fs.FS, at string, names []string) error {
	if _, lazy := fsys.(prefetcher); !lazy {
		return nil
	}
	t := newTree(fsys)
	dir := t.folder(".", at)
	if dir == "" || t.inSubmodule(dir) {
		return t.err
	}
	var likely []string
	if dir != "." {
		likely = append(likely, dir)
	}
	for _, name := range names {
		likely = append(likely, path.Join(dir, name))
		for _, n := range t.children(dir) {
			if n.IsDir() {
				likely = append(likely, path.Join(dir, n.Name(), name))
			}
		}
	}
	likely = slices.DeleteFunc(likely, func(plugin string) bool {
		return !fs.ValidPath(plugin) || t.inSubmodule(plugin) || t.folder(".", plugin) != plugin ||
			!t.isDescribed(plugin) || len(t.present(plugin, cataloguePlaces)) > 0
	})
	if len(likely) == 0 {
		return t.err
	}
	for ; ; dir = path.Dir(dir) {
		likely = append(likely, t.catalogueFiles(dir, t.present(dir, cataloguePlaces))...)
		if dir == "." {
			return cmp.Or(t.err, prefetch(fsys, likely))
		}
	}
}

// catalogueFiles returns the catalogues under base, and the manifests that are read with them.
func (t *tree) catalogueFiles(base string, places []place) []string {
	if len(places) == 0 {
		return nil
	}
	names := t.summaryFiles([]string{base})
	for _, p := range places {
		name, _ := t.find(base, p.file)
		names = append(names, name)
	}
	return names
}

// wanted returns the plugin's root, less what names alone show will be left out.
func (p *planner) wanted() []string {
	layout := p.guessLayout(p.root)
	if layout == Native || !p.exclusive() && (layout != "" || p.entry != nil) {
		return []string{p.root}
	}
	p.vendor = vendorOf(p.impliedLayout(p.root, p.entry))
	skills := p.selectSkills()
	if len(p.moves) == 0 {
		return []string{p.root}
	}
	parents := map[string]bool{".": true}
	for rel := range p.moves {
		for dir := path.Dir(rel); !parents[dir]; dir = path.Dir(dir) {
			parents[dir] = true
		}
	}
	var names []string
	for _, s := range skills {
		names = append(names, s.src)
	}
	var visit func(dir spot)
	visit = func(dir spot) {
		for _, n := range p.children(dir.src) {
			child := spot{join(dir.rel, n.Name()), join(dir.src, n.Name())}
			if _, left := p.moves[child.rel]; !left && parents[child.rel] && n.IsDir() {
				visit(child)
			} else if !left && !p.unfetched(child.src) {
				names = append(names, child.src)
			}
		}
	}
	visit(spot{".", p.root})
	return names
}

// composedPaths returns what the plugin takes from the root of its repository.
func (p *planner) composedPaths() []string {
	if p.guessLayout(p.root) != Native {
		return nil
	}
	p.chosen = p.chooseManifest(p.root)
	p.layout = p.chosen.layout
	var names []string
	composition := p.composition()
	for _, written := range composition.texts(composition.keys()...) {
		if rel, ok := localPath(written); ok && rel != "." {
			if src := p.findAbove(rel); src != "" {
				names = append(names, src)
			}
		}
	}
	return names
}
