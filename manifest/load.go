// Package manifest loads Agent Plugins 1.0.0 packages.
//
// [Load] is the only loader, and follows the specification's failure boundaries:
// a fatal manifest rejects the package, an unknown manifest field is reported
// and ignored, and a bad skill or server disables only itself. It never returns
// an error: the [Package] says what loaded and why the rest did not.
//
// Nothing outside the package is read. Links are resolved here, so the fs.FS
// need not guard against them, but must implement fs.ReadLinkFS if it has any.
package manifest

import (
	"errors"
	"io/fs"
	"path"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/schemas"
)

// SkillsDir is where a package keeps its skills.
const SkillsDir = "skills"

// The codes that this package reports, beside those of the files that it reads.
const (
	CodeNoManifest  schemas.Code = "no-manifest"
	CodePathEscapes schemas.Code = "path-escapes"
	CodeWrongKind   schemas.Code = "wrong-kind"
	CodeUnreadable  schemas.Code = "unreadable"
	CodeNotASkill   schemas.Code = "not-a-skill"
)

// Status says how much of a package loaded.
type Status string

// The statuses.
const (
	OK      Status = "ok"      // Everything loaded; there may be warnings.
	Partial Status = "partial" // A component was skipped.
	Failed  Status = "failed"  // The package was rejected, and has no components.
)

// A Package is a loaded plugin.
type Package struct {
	Manifest Manifest
	Status   Status
	// Skills holds the valid skills, sorted by folder.
	Skills []Skill
	// SkippedSkills holds the folder names of the invalid ones. Their
	// diagnostics have the path skills/<name>/SKILL.md.
	SkippedSkills []string
	MCP           mcpconfig.Config
	Diagnostics   []schemas.Diagnostic
}

// A Skill is a valid skill of a package. The rest of its SKILL.md is not kept,
// since all of them together may not fit in memory: see [LoadEach].
type Skill struct {
	Name, Description string
	// Dir is its folder in the package: skills/<name>.
	Dir string
	// FromCommand says that it was converted from a vendor's command.
	FromCommand bool
}

// Load loads the package at the root of fsys, then applies agentpkg's own
// extension, dev.agentpkg/mcp.json.
func Load(fsys fs.FS) *Package { return LoadEach(fsys, passOver) }

// LoadEach is Load, and shows visit the whole SKILL.md of each valid skill in turn.
func LoadEach(fsys fs.FS, visit func(Skill, *skill.Document)) *Package {
	return load(fsys, visit).extend()
}

func passOver(Skill, *skill.Document) {}

// LoadServers is Load without the skills, for a caller that only starts a server.
func LoadServers(fsys fs.FS) *Package { return load(fsys, nil).extend() }

func (l loader) extend() *Package {
	if l.Status != Failed {
		if data, ok := l.read(".", mcpconfig.ExtensionFile, mcpconfig.ExtensionFile, limits.JSONFile); ok {
			config, found := l.MCP.Extend(l.fsys, data)
			l.MCP = config
			l.report(found...)
		}
	}
	return l.Package
}

// LoadPortable is Load without the extension: what any conforming client sees.
func LoadPortable(fsys fs.FS) *Package { return load(fsys, passOver).Package }

// LoadDir is Load for a folder on disk.
func LoadDir(dir string) *Package { return Load(rootfs.Dir(dir)) }

// LoadStrict is Load, and also reports what only a strict validator would object to.
func LoadStrict(fsys fs.FS) *Package {
	var found []schemas.Diagnostic
	p := LoadEach(fsys, func(s Skill, document *skill.Document) {
		found = append(found, document.UnknownFields(path.Join(s.Dir, skill.File))...)
	})
	p.Diagnostics = append(p.Diagnostics, found...)
	return p
}

type loader struct {
	*Package
	fsys fs.FS
	// visit is nil when skills are not wanted.
	visit func(Skill, *skill.Document)
}

func load(fsys fs.FS, visit func(Skill, *skill.Document)) loader {
	l := loader{&Package{Status: OK}, fsys, visit}
	if data, ok := l.read(".", File, File, limits.JSONFile); ok {
		manifest, found := Parse(data)
		l.Manifest = manifest
		l.report(found...)
	} else if l.Status == OK {
		l.report(schemas.Diagnostic{
			Severity: schemas.Error, Code: CodeNoManifest, Path: File, Message: "the package has no manifest",
			Hint: "add one, or run `agentpkg convert` if this is a vendor's layout",
		})
	}
	if l.Status != OK {
		l.Status = Failed
		return l
	}
	if visit != nil {
		l.skills()
	}
	if data, ok := l.read(".", mcpconfig.File, mcpconfig.File, limits.JSONFile); ok {
		config, found := mcpconfig.Parse(fsys, data)
		l.MCP = config
		l.report(found...)
	}
	return l
}

func (l loader) report(found ...schemas.Diagnostic) {
	l.Diagnostics = append(l.Diagnostics, found...)
	if schemas.HasErrors(found) {
		l.Status = Partial
	}
}

// read returns a file that may be absent, and reports any other failure against
// the path that the user knows it by.
func (l loader) read(dir, name, shownAs string, limit limits.Limit) ([]byte, bool) {
	data, err := rootfs.ReadFile(l.fsys, dir, name, limit)
	if err != nil && !l.absent(path.Join(dir, name), err) {
		l.report(accessFault(shownAs, err))
	}
	return data, err == nil
}

// absent tells a name that is not there from a link to something that is not.
func (l loader) absent(name string, err error) bool {
	if !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	_, err = fs.Lstat(l.fsys, name)
	return err != nil
}

var errNotFolder = errors.New("is not a folder")

func accessFault(name string, err error) schemas.Diagnostic {
	d := schemas.Diagnostic{Severity: schemas.Error, Path: name, Message: rootfs.Cause(err).Error()}
	switch {
	case errors.Is(err, rootfs.ErrEscapes):
		d.Code, d.Message, d.Hint = CodePathEscapes, "is a link that leads outside the plugin", "replace the link with a copy of its target"
	case errors.Is(err, fs.ErrNotExist):
		d.Code, d.Message, d.Hint = CodeWrongKind, "is a link to nothing", "restore its target, or remove the link"
	case errors.Is(err, rootfs.ErrNotRegular), errors.Is(err, rootfs.ErrLinkLoop), errors.Is(err, errNotFolder):
		d.Code, d.Hint = CodeWrongKind, "replace or remove it"
	case errors.Is(err, limits.ErrExceeded):
		d.Code, d.Message, d.Hint = schemas.CodeTooLarge, "is "+d.Message, "make it smaller"
	default:
		d.Code, d.Message, d.Hint = CodeUnreadable, "cannot be read: "+d.Message, "check its permissions"
	}
	return d
}
