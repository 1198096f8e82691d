package convert

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest/skill"
)

// Describe completes local candidates from their manifests: the exact layout, and
// what the catalogue leaves out. It fetches them all at once. A manifest that
// cannot be read is left for [Plan] to report.
func Describe(fsys fs.FS, candidates []Candidate) error {
	t := newTree(fsys)
	var dirs []string
	var local []*Candidate
	for i := range candidates {
		c := &candidates[i]
		if c.entry == nil || c.Dir == "" || t.inSubmodule(c.Dir) {
			continue
		}
		c.Layout = cmp.Or(t.guessLayout(c.Dir), c.Layout)
		if c.Description == "" || c.Layout == Native {
			dirs, local = append(dirs, c.Dir), append(local, c)
		}
	}
	if err := prefetch(fsys, t.summaryFiles(dirs)); err != nil {
		return err
	}
	for _, c := range local {
		t.summarize(c)
	}
	return t.err
}

// summaryFiles returns the files that summarize may read.
func (t *tree) summaryFiles(dirs []string) []string {
	if _, lazy := t.FS.(prefetcher); !lazy {
		return nil
	}
	var names []string
	for _, dir := range dirs {
		for _, p := range append(t.present(dir, manifestPlaces), place{file: t.skillFile(dir)}) {
			if name, info := t.find(dir, p.file); info != nil && !info.IsDir() {
				names = append(names, name)
			}
		}
	}
	return names
}

// summarize fills in a local candidate, and returns the name that it gives itself.
func (t *tree) summarize(c *Candidate) string {
	defer func() {
		const perKeyword = 32 // What even the shortest takes.
		t.described += int64(len(c.Description) + len(c.Version) + len(strings.Join(c.Keywords, "")) + perKeyword*len(c.Keywords))
	}()
	if err := limits.SourceListing.Check(t.described); err != nil {
		t.note(fmt.Errorf("the plugins' descriptions are %w", err))
		return ""
	}
	if chosen := t.chooseManifest(c.Dir); chosen.file != "" {
		c.Layout = chosen.layout
		c.describe(chosen.fields)
		return chosen.fields.text("name")
	}
	c.Layout = t.impliedLayout(c.Dir, c.entry)
	if file := t.skillFile(c.Dir); file != "" {
		data, _ := rootfs.ReadFile(t, c.Dir, file, limits.SkillFile)
		if doc, _, err := skill.ParseLenient(data); err == nil {
			c.Description = cmp.Or(c.Description, strings.Clone(text.OneLine(doc.Description())))
			return doc.Name()
		}
	} else if c.Description == "" {
		var names []string
		for _, s := range t.looseSkills(c.Dir) {
			names = append(names, path.Base(s.rel))
		}
		if len(names) > 0 {
			c.Description = text.Count(len(names), "skill") + ": " + strings.Join(names, ", ")
		}
	}
	return ""
}
