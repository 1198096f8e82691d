package registry

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"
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

// The codes that this package reports, beside those of the files that it reads.
const (
	CodeSearchLimit  schemas.Code = "skills-search-limit"
	CodeLenientValue schemas.Code = "skill-unquoted-value"
)

// A folder is one that the search for loose skills has come to.
type folder struct {
	// name is the slash path under the root.
	name, dir, realDir string
	// file and marker are the stamps of SKILL.md and SKILL.md.disabled.
	file, marker stamp.Stamp
}

// looseSkills finds the skills under a root, and reads those that have changed.
func (s *scan) looseSkills() {
	if !stamp.Of(s.root.Dir).Exists() {
		return
	}
	started := time.Now()
	go s.known() // The cache is decoded while the folders are searched.
	skills := s.walk()
	s.units = make([]unit, len(skills))
	known := s.known()
	parallel.Each(len(skills), func(i int) {
		f := skills[i]
		r := known[f.name]
		if r == nil || r.Looks[0].Stamp != f.file || r.Looks[1].Stamp != f.marker {
			r = readLoose(f, started)
		}
		s.units[i] = unit{record: r, dir: f.dir, realDir: f.realDir}
	})
}

// walk goes down a level at a time, and not into a skill. Links wait until
// there is no real folder left, so that a skill is known by its own path.
func (s *scan) walk() (skills []*folder) {
	root := &folder{dir: s.root.Dir, realDir: disk.Resolved(s.root.Dir)}
	top := stamp.Open(root.dir)
	defer top.Close()
	level, links := s.children(root, nil, nil)
	seen := make(map[string]bool, len(level))
	for searched := 0; len(level)+len(links) > 0; {
		if len(level) == 0 {
			parallel.Each(len(links), func(i int) { links[i].realDir = disk.Resolved(links[i].dir) })
			level, links = slices.DeleteFunc(links, func(f *folder) bool { return rootfs.Contains(f.realDir, root.realDir) }), nil
		}
		parallel.Each(len(level), func(i int) {
			f := level[i]
			f.file, f.marker = top.Of(f.name+"/"+skill.File, true), top.Of(f.name+"/"+disabledFile, true)
		})
		var next []*folder
		for _, f := range level {
			if seen[f.realDir] {
				continue
			}
			seen[f.realDir] = true
			if f.file.Exists() || f.marker.Exists() {
				skills = append(skills, f)
				continue
			}
			searched++
			if err := errors.Join(limits.SkillFolders.Check(int64(searched)), limits.SkillLevels.Check(int64(strings.Count(f.name, "/")+1))); err != nil {
				s.reportLimit(f.dir, err)
				continue
			}
			next, links = s.children(f, next, links)
		}
		level = next
	}
	slices.SortFunc(skills, func(a, b *folder) int { return strings.Compare(a.name, b.name) })
	return skills
}

func (s *scan) reportLimit(dir string, err error) {
	if !slices.ContainsFunc(s.diagnostics, func(d schemas.Diagnostic) bool { return d.Code == CodeSearchLimit }) {
		s.diagnostics = append(s.diagnostics, schemas.Diagnostic{
			Severity: schemas.Warning, Code: CodeSearchLimit, Path: filepath.ToSlash(dir),
			Message: "was not searched for skills: it is " + err.Error(), Hint: "move what is not a skill out of `" + s.root.Dir + "`",
		})
	}
}

// children adds a folder's subfolders and links to the two lists.
func (s *scan) children(parent *folder, folders, links []*folder) (_, _ []*folder) {
	for _, entry := range s.list(parent.dir) {
		name := entry.Name()
		f := &folder{name: name, dir: child(parent.dir, name)}
		if parent.name != "" {
			f.name = parent.name + "/" + name
		}
		switch {
		case name[0] == '.' || name == "node_modules":
		case entry.IsDir():
			f.realDir = f.dir
			if parent.realDir != parent.dir {
				f.realDir = child(parent.realDir, name)
			}
			folders = append(folders, f)
		case rootfs.IsLink(entry.Type()):
			links = append(links, f)
		case strings.EqualFold(name, skill.File):
			s.diagnostics = append(s.diagnostics, schemas.Diagnostic{
				Severity: schemas.Warning, Code: manifest.CodeNotASkill, Path: filepath.ToSlash(f.dir),
				Message: "does not make its folder a skill", Hint: "a skill needs a folder of its own, with a file named exactly `SKILL.md`",
			})
		}
	}
	return folders, links
}

func readLoose(f *folder, started time.Time) *record {
	file := skill.File
	if !f.file.Exists() {
		file = disabledFile
	}
	result := found{Name: path.Base(f.name)}
	data, err := rootfs.ReadPath(child(f.dir, file), limits.SkillFile)
	switch {
	case err == nil:
		result = parseLoose(result.Name, data)
	case errors.Is(err, limits.ErrExceeded):
		result.Diagnostics = []schemas.Diagnostic{{Severity: schemas.Error, Code: schemas.CodeTooLarge, Message: "is " + err.Error(), Hint: "move detail into files beside it"}}
	case errors.Is(err, rootfs.ErrNotRegular):
		result.Diagnostics = []schemas.Diagnostic{{Severity: schemas.Error, Code: manifest.CodeWrongKind, Message: err.Error(), Hint: "replace or remove it"}}
	default:
		result.Diagnostics = []schemas.Diagnostic{unreadable("", err)}
	}
	for i := range result.Diagnostics {
		result.Diagnostics[i].Path = f.name + "/" + file
	}
	result.Off = f.marker.Exists()
	r := &record{Name: f.name, Looks: []look{{skill.File, true, f.file}, {disabledFile, true, f.marker}}, Skills: []found{result}}
	return r.settle(started, result.Diagnostics)
}

// parseLoose reads a SKILL.md of which only a description is asked.
func parseLoose(name string, data []byte) found {
	doc, quoted, err := skill.ParseLenient(data)
	if err != nil {
		return found{Name: name, Diagnostics: []schemas.Diagnostic{skill.Diagnose(skill.File, err)}}
	}
	f := found{Name: name, Header: readHeader(name, doc, revisionOf(data)), Loads: doc.Description() != ""}
	for _, field := range quoted {
		f.Diagnostics = append(f.Diagnostics, schemas.Diagnostic{
			Severity: schemas.Warning, Code: CodeLenientValue, Path: skill.File, Line: doc.Line(field),
			Message: "`" + field + "` is not valid YAML, and is read as plain text", Hint: "put the value in double quotes, or other clients may skip the skill",
		})
	}
	for _, d := range doc.Check(skill.File, name) {
		if d.Code == skill.CodeDescription {
			if f.Loads {
				d.Severity = schemas.Warning
			}
			f.Diagnostics = append(f.Diagnostics, d)
		}
	}
	return f
}
