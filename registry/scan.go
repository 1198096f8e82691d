package registry

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/agentpkg/agentpkg/internal/cachefile"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/stamp"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/registry/internal/search"
	"github.com/agentpkg/agentpkg/schemas"
)

// A record is what was read from one package or loose skill. Records are what
// the cache holds, and depend on nothing but the files that were looked at.
type record struct {
	// Name is the folder, as a slash path under the root.
	Name    string
	Looks   []look
	Package *Package
	Skills  []found
	// Reusable says that unchanged looks prove the record current.
	Reusable bool
}

// A look is one path, relative to a record's folder, as it was when read.
type look struct {
	Path   string
	Follow bool
	Stamp  stamp.Stamp
}

// A found is a skill as its files describe it, before switches and shadowing.
type found struct {
	Name   string
	Header Header
	// Loads says that SKILL.md is valid, and Off that SKILL.md.disabled exists.
	Loads, Off  bool
	Diagnostics []schemas.Diagnostic
}

// settle decides whether the record may be reused. A failure to read may pass.
func (r *record) settle(started time.Time, diagnostics []schemas.Diagnostic) *record {
	r.Reusable = !slices.ContainsFunc(r.Looks, func(l look) bool { return !l.Stamp.Settled(started) }) &&
		!slices.ContainsFunc(diagnostics, func(d schemas.Diagnostic) bool { return d.Code == manifest.CodeUnreadable })
	return r
}

// A unit is a record, and where its folder is now.
type unit struct {
	*record
	dir string
	// realDir has no links in it.
	realDir  string
	embedded bool
}

// A scan is one root as it is now.
type scan struct {
	root  *Root
	units []unit
	// folders are those that were listed to find the units.
	folders     []string
	diagnostics []schemas.Diagnostic
	// known returns the records of the last scan, or else of the cache.
	known func() map[string]*record
	// index is the root's search index once a search has needed it. It passes
	// from scan to scan, to be brought up to date.
	index atomic.Pointer[search.Segment]
}

// key tells a root's files from any other's.
func (r *Root) key() string {
	if r.Dir == "" {
		return ""
	}
	return string(r.Kind) + " " + r.Dir
}

// scanRoot reads what has changed in a root since the last scan, which may be nil.
func scanRoot(config *Config, root *Root, last *scan) *scan {
	s := &scan{root: root}
	var cache cachefile.File
	if config.OnlyPlugin == "" {
		cache = cachefile.For(config.CacheDir, root.key(), "records")
	}
	s.known = sync.OnceValue(func() map[string]*record {
		var records []*record
		if last != nil {
			records = last.reusable()
		} else {
			records = cachefile.Load[*record](cache)
		}
		known := make(map[string]*record, len(records))
		for _, r := range records {
			known[r.Name] = r
		}
		return known
	})
	if last != nil {
		s.index.Store(last.index.Load())
	}
	switch {
	case root.Kind != LooseSkills:
		s.packages(config)
	case config.OnlyPlugin == "":
		s.looseSkills()
	}

	known, records := s.known(), s.reusable()
	s.known = nil // It holds on to the last scan.
	if len(records) != len(known) || slices.ContainsFunc(records, func(r *record) bool { return known[r.Name] != r }) {
		cachefile.Store(cache, records)
	}
	return s
}

func (s *scan) reusable() []*record {
	records := make([]*record, 0, len(s.units))
	for _, u := range s.units {
		if u.Reusable {
			records = append(records, u.record)
		}
	}
	return records
}

// list returns a folder's entries by name. A folder that is not there has none.
func (s *scan) list(dir string) []fs.DirEntry {
	entries, err := os.ReadDir(dir)
	switch {
	case err == nil:
		s.folders = append(s.folders, dir)
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR):
		s.diagnostics = append(s.diagnostics, unreadable(dir, err))
	}
	return entries
}

func unreadable(name string, err error) schemas.Diagnostic {
	return schemas.Diagnostic{
		Severity: schemas.Error, Code: manifest.CodeUnreadable, Path: filepath.ToSlash(name),
		Message: "cannot be read: " + rootfs.Cause(err).Error(), Hint: "check its permissions",
	}
}

// child is filepath.Join for a clean folder and one name, at a fraction of the cost.
func child(dir, name string) string { return dir + string(filepath.Separator) + name }
