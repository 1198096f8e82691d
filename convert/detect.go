package convert

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/schemas"
)

// Detect lists the plugins at a place in a source: ".", a folder, a manifest, a
// catalogue or a SKILL.md. The fallback names a plugin that has no name of its own.
//
// It takes the first of: the entry that a catalogue higher up has for this folder;
// the folder's own catalogues, merged; its manifest; its SKILL.md; the plugins
// below it; the skills below it, as one plugin. Of a catalogue's plugins it reads
// no file: see [Describe].
func Detect(fsys fs.FS, at, fallbackName string) (*Listing, error) {
	t := newTree(fsys)
	listing, err := t.detect(at, fallbackName)
	if t.err != nil {
		return nil, t.err
	}
	return listing, err
}

func (t *tree) detect(at, fallback string) (*Listing, error) {
	found, info, err := rootfs.Resolve(t, ".", at)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.WithHint(fmt.Errorf("%w: `%s` is not in the source", ErrNoPlugin, at), "check the path, and the branch that it is on")
	case err != nil:
		return nil, fmt.Errorf("`%s`: %w", at, rootfs.Cause(err))
	case info.IsDir():
		return t.detectFolder(t.rootOf(found), fallback)
	}
	// A file is known by the name that it was given, even if it is a link.
	dir, base := t.folder(".", path.Dir(at)), path.Base(at)
	if isPluginFile(base) {
		if !isSkillFile(base) {
			dir = t.rootOf(dir)
		}
		return t.detectFile(dir, base, fallback)
	}
	root, layout := ownerOf(dir), Claude
	file := relative(root, path.Join(dir, base))
	if i := slices.IndexFunc(cataloguePlaces, func(p place) bool { return path.Dir(p.file) == path.Dir(file) }); i >= 0 {
		layout = cataloguePlaces[i].layout
	}
	listing := t.readCatalogues(root, []place{{file, layout}})
	switch {
	case len(listing.Candidates) > 0:
		return listing, nil
	case len(listing.Diagnostics) > 0 && path.Ext(base) == ".json":
		return nil, &ManifestError{listing.Diagnostics}
	}
	return nil, fault.WithHint(fmt.Errorf("%w: `%s` is not a manifest, a marketplace with plugins or a SKILL.md", ErrNoPlugin, at), "name the plugin's folder instead")
}

func isSkillFile(name string) bool { return strings.EqualFold(name, skill.File) }

func isPluginFile(name string) bool {
	return isSkillFile(name) || slices.ContainsFunc(manifestPlaces, func(p place) bool { return path.Base(p.file) == name })
}

// detectFile lists the one plugin that a manifest or SKILL.md in dir belongs to.
func (t *tree) detectFile(dir, base, fallback string) (*Listing, error) {
	if listing := t.listedFrom(dir, dir); listing != nil && len(listing.Candidates) == 1 {
		return listing, nil
	}
	if isSkillFile(base) || t.guessLayout(dir) != "" {
		return &Listing{Candidates: t.named([]string{dir}, fallback)}, nil
	}
	return t.detectFolder(dir, fallback)
}

func (t *tree) detectFolder(dir, fallback string) (*Listing, error) {
	if dir != "." {
		if listing := t.listedFrom(path.Dir(dir), dir); listing != nil {
			return listing, nil
		}
	}
	places := t.present(dir, cataloguePlaces)
	listing, hasManifest := t.readCatalogues(dir, places), t.guessLayout(dir) != ""
	if len(listing.Candidates) > 0 {
		if hasManifest {
			t.offerRoot(listing, dir, fallback)
		}
		return listing, nil
	}
	// A file of this name at the very root may be something else altogether.
	damaged := schemas.HasErrors(listing.Diagnostics)
	foreign := len(places) == 1 && path.Dir(places[0].file) == "."
	var dirs []string
	switch {
	case hasManifest || t.skillFile(dir) != "":
		dirs = []string{dir}
	case !damaged || foreign:
		dirs = t.findPlugins(dir)
	}
	switch {
	case len(dirs) > 0:
		return &Listing{Candidates: t.named(dirs, fallback), Diagnostics: listing.Diagnostics}, nil
	case damaged:
		return nil, &ManifestError{listing.Diagnostics}
	}
	return nil, noPlugin(dir)
}

func noPlugin(dir string) error {
	where := ""
	if dir != "." {
		where = " in `" + dir + "`"
	}
	return fault.WithHint(fmt.Errorf("%w%s: there is no marketplace.json with plugins, plugin.json, gemini-extension.json or SKILL.md", ErrNoPlugin, where),
		"name the plugin's folder with `--path`, or its branch with `--ref`")
}

// isDescribed reports a folder that says for itself what it holds.
func (t *tree) isDescribed(dir string) bool {
	return t.guessLayout(dir) != "" || t.skillFile(dir) != "" || len(t.present(dir, cataloguePlaces)) > 0
}

// listedFrom returns the entries for dir in the nearest catalogue at or above base,
// or those below it when it is only a folder of plugins.
func (t *tree) listedFrom(base, dir string) *Listing {
	for {
		listing := t.readCatalogues(base, t.present(base, cataloguePlaces))
		isListed := slices.ContainsFunc(listing.Candidates, func(c Candidate) bool { return c.Dir == dir })
		orBelow := !isListed && len(listing.Candidates) > 0 && !t.isDescribed(dir)
		listing.Candidates = slices.DeleteFunc(listing.Candidates, func(c Candidate) bool {
			return c.Dir != dir && (!orBelow || c.Dir == "" || !within(dir, c.Dir))
		})
		if len(listing.Candidates) > 0 {
			listing.Diagnostics = nil
			return listing
		}
		if base == "." {
			return nil
		}
		base = path.Dir(base)
	}
}

// offerRoot makes sure that a catalogue does not hide the plugin that it lies in.
// An entry that points back at its own repository is served from this copy.
func (t *tree) offerRoot(listing *Listing, dir, fallback string) {
	if slices.ContainsFunc(listing.Candidates, func(c Candidate) bool { return c.Dir == dir }) {
		return
	}
	root := t.named([]string{dir}, fallback)[0]
	i := slices.IndexFunc(listing.Candidates, func(c Candidate) bool { return c.Name == root.Name })
	if i < 0 {
		if root.Layout == Native {
			listing.Candidates = append(listing.Candidates, root)
		}
	} else if c := &listing.Candidates[i]; c.Remote != nil && *c.Remote == (Remote{URL: c.Remote.URL}) {
		c.Dir, c.Layout, c.Remote = dir, root.Layout, nil
	}
}

// named makes candidates of folders that no catalogue lists.
func (t *tree) named(dirs []string, fallback string) []Candidate {
	t.note(prefetch(t.FS, t.summaryFiles(dirs)))
	var candidates []Candidate
	taken := map[string]bool{}
	for _, dir := range dirs {
		c := Candidate{Dir: dir}
		folder := path.Base(dir)
		if dir == "." || folder == manifest.SkillsDir {
			folder = ""
		}
		c.Name = pluginName(t.summarize(&c), folder, fallback)
		if taken[c.Name] {
			c.Name = unique(pluginName(dir), manifest.Slug, taken)
		}
		taken[c.Name] = true
		candidates = append(candidates, c)
	}
	return candidates
}

// unique returns name, or else name with a number that makes it free. Taken holds
// folded names.
func unique(name string, slug func(string) string, taken map[string]bool) string {
	const room = skill.MaxName - len("-500000")
	stem := []rune(name)
	for n := 2; taken[fold(name)]; n++ {
		if n == 10 {
			n = max(n, len(taken)) // Counting from 2 each time would take too long.
		}
		name = slug(fmt.Sprintf("%s-%d", string(stem[:min(len(stem), room)]), n))
	}
	return name
}
