package registry

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/stamp"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/schemas"
)

// packages finds a root's packages, and loads those that have changed.
func (s *scan) packages(config *Config) {
	root := s.root
	switch {
	case root.Kind == PluginsFolder:
		s.units = s.packageFolders(config)
	case root.Dir != "" && isPackage(root.Dir):
		s.units = []unit{{dir: root.Dir, realDir: disk.Resolved(root.Dir)}}
	case root.FS != nil:
		s.units = []unit{{dir: root.Dir, embedded: true}}
	}
	if config.OnlyPlugin != "" {
		s.units = slices.DeleteFunc(s.units, func(u unit) bool { return u.dir != "" && filepath.Base(u.dir) != config.OnlyPlugin })
	}
	parallel.Each(len(s.units), func(i int) {
		u := &s.units[i]
		name := filepath.Base(u.dir)
		switch {
		case u.embedded:
			u.record = readPackage(name, root.FS)
			if u.dir == "" {
				u.Name = u.Package.Manifest.Name
			}
		case config.OnlyServers && config.OnlyPlugin != "":
			u.record = readServers(name, u.dir)
		default:
			u.record = s.known()[name]
			if u.record == nil || !unchanged(u.dir, u.Looks) {
				u.record = readPackageDir(name, u.dir)
			}
		}
	})
	s.units = slices.DeleteFunc(s.units, func(u unit) bool {
		if config.OnlyPlugin != "" && u.Name != config.OnlyPlugin {
			return true
		}
		// A package may have been removed since its folder was listed.
		return !u.embedded && u.Package.Status == manifest.Failed && !isPackage(u.dir)
	})
}

// isPackage admits a link to nothing, so that it is reported and can be removed.
func isPackage(dir string) bool {
	if info, err := os.Stat(dir); err == nil {
		return info.IsDir()
	}
	return disk.Exists(dir)
}

func (s *scan) packageFolders(config *Config) []unit {
	var units []unit
	realRoot := disk.Resolved(s.root.Dir)
	add := func(name string, plainFolder bool) {
		dir := child(s.root.Dir, name)
		switch {
		case name[0] == '.' || slices.ContainsFunc(config.Roots, func(r Root) bool { return r.Kind == OnePackage && r.Dir == dir }):
		case plainFolder:
			units = append(units, unit{dir: dir, realDir: child(realRoot, name)})
		case isPackage(dir):
			units = append(units, unit{dir: dir, realDir: disk.Resolved(dir)})
		}
	}
	if config.OnlyPlugin != "" {
		add(filepath.Base(config.OnlyPlugin), false)
		return units
	}
	for _, entry := range s.list(s.root.Dir) {
		add(entry.Name(), entry.IsDir())
	}
	return units
}

// unchanged looks again, with every processor if the package is large.
func unchanged(dir string, looks []look) bool {
	var changed atomic.Bool
	folder := stamp.Open(dir)
	defer folder.Close()
	parallel.InRuns(len(looks), func(i int) {
		if l := looks[i]; !changed.Load() && folder.Of(l.Path, l.Follow) != l.Stamp {
			changed.Store(true)
		}
	})
	return !changed.Load()
}

// attempts bounds how often a read is repeated because its folder was replaced.
const attempts = 20

// steadily repeats a read until the folder is the same one after it as before,
// so that what it read is wholly from before an update or wholly from after.
func steadily(dir string, read func()) {
	for range attempts {
		before := stamp.Of(dir)
		read()
		if stamp.Of(dir) == before {
			return
		}
	}
}

func readPackageDir(name, dir string) (r *record) {
	steadily(dir, func() {
		started := time.Now()
		folder := stamp.Open(dir)
		defer folder.Close()
		looks := []look{{".", true, folder.Of(".", true)}}
		r = readPackage(name, rootfs.Witnessed(rootfs.Dir(dir), func(name string, follow bool) {
			looks = append(looks, look{name, follow, folder.Of(name, follow)})
		}))
		r.Looks = looks
		r.settle(started, r.Package.Diagnostics)
	})
	return r
}

// readServers returns a record that is never settled, and so never reused.
func readServers(name, dir string) *record {
	var p *manifest.Package
	steadily(dir, func() { p = manifest.LoadServers(rootfs.Dir(dir)) })
	return &record{Name: name, Package: &Package{p.Manifest, p.Status, p.MCP, p.Diagnostics}}
}

func readPackage(name string, fsys fs.FS) *record {
	skills := map[string]*found{}
	p := manifest.LoadEach(fsys, func(s manifest.Skill, doc *skill.Document) {
		name := path.Base(s.Dir)
		skills[name] = &found{Name: name, Header: readHeader(name, doc, revisionOf(doc.Bytes())), Loads: true}
	})
	r := &record{Name: name, Package: &Package{p.Manifest, p.Status, p.MCP, p.Diagnostics}}
	if p.Status == manifest.Failed {
		return r
	}
	for _, name := range p.SkippedSkills {
		skills[name] = &found{Name: name}
	}
	diagnostics := map[string][]schemas.Diagnostic{}
	for _, d := range p.Diagnostics {
		diagnostics[path.Dir(d.Path)] = append(diagnostics[path.Dir(d.Path)], d)
	}
	dir, _, err := rootfs.Resolve(fsys, ".", manifest.SkillsDir)
	if err != nil {
		return r
	}
	children, _ := fs.ReadDir(fsys, dir) // The loader has reported any failure.
	for _, entry := range children {
		f := skills[entry.Name()]
		if data, err := readDisabled(fsys, dir, entry); err == nil {
			if f == nil {
				f = &found{Name: entry.Name(), Header: parseLoose(entry.Name(), data).Header}
			}
			f.Off = true
		}
		if f != nil {
			f.Diagnostics = diagnostics[path.Join(manifest.SkillsDir, f.Name)]
			r.Skills = append(r.Skills, *f)
		}
	}
	return r
}

func readDisabled(fsys fs.FS, dir string, entry fs.DirEntry) ([]byte, error) {
	if entry.IsDir() {
		return rootfs.ReadFile(fsys, path.Join(dir, entry.Name()), disabledFile, limits.SkillFile)
	}
	return rootfs.ReadFile(fsys, dir, path.Join(entry.Name(), disabledFile), limits.SkillFile)
}

// disabledFile switches a skill off, in place of its SKILL.md or beside it.
const disabledFile = skill.File + ".disabled"
