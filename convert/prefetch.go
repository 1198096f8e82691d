package convert

import (
	"cmp"
	"io/fs"
	"path"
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

// What [Anticipate] takes beside the names of plugins.
const (
	// EveryPlugin stands for all the plugins nearby.
	EveryPlugin = "*"
	// SolePlugin stands for the plugin at the place, if there is no other nearby.
	SolePlugin = "."
)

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
	likely := t.likelyPlugins(dir, names)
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

func (t *tree) likelyPlugins(dir string, names []string) (likely []string) {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[name] = true
	}
	isPlugin := func(folder string) bool { return t.isDescribed(folder) && len(t.present(folder, cataloguePlaces)) == 0 }
	if dir != "." && isPlugin(dir) {
		return []string{dir}
	}
	if len(names) == 0 {
		return nil
	}
	sole := (wanted[SolePlugin] || wanted[EveryPlugin]) && t.guessLayout(dir) != ""
	near := t.plainFolders(dir)
	for _, folder := range near {
		near = append(near, t.plainFolders(folder)...)
	}
	for _, folder := range near {
		another := (sole || wanted[EveryPlugin]) && t.guessLayout(folder) != ""
		if (wanted[path.Base(folder)] || another && wanted[EveryPlugin]) && isPlugin(folder) {
			likely = append(likely, folder)
		}
		sole = sole && !another
	}
	if sole {
		return []string{dir}
	}
	return likely
}

// plainFolders is subfolders without noise, and without what costs a request to enter.
func (t *tree) plainFolders(dir string) (folders []string) {
	for _, n := range t.children(dir) {
		if folder := join(dir, n.Name()); n.IsDir() && !isNoise(n.Name()) && !t.unfetched(folder) {
			folders = append(folders, folder)
		}
	}
	return folders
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
