package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
)

// ReadFile reads one of a skill's files, by a path from the skill's folder or an
// absolute one. It reaches that folder and the rest of the plugin, but nothing
// outside, no dotfile, and no sibling skill that is invalid or switched off.
func (s *Skill) ReadFile(name string) (data []byte, err error) {
	steadily(s.Dir, func() {
		if path.Clean(name) == skill.File {
			data, err = s.read()
			return
		}
		var fsys fs.FS
		var resolved string
		if fsys, resolved, err = s.locate(name); err == nil {
			data, err = rootfs.ReadFile(fsys, path.Dir(resolved), path.Base(resolved), limits.SkillResource)
		}
	})
	return data, s.fileError(name, err)
}

// Path returns the link-free place on disk of a file that ReadFile may read.
func (s *Skill) Path(name string) (string, error) {
	_, resolved, err := s.locate(name)
	if err == nil && s.Plugin != nil && s.Plugin.Embedded {
		err = errors.New("is built in, and not on disk")
	}
	if err != nil {
		return "", s.fileError(name, err)
	}
	return filepath.Join(disk.Resolved(s.boundary()), filepath.FromSlash(resolved)), nil
}

// boundary is the folder that the skill's reads stay in.
func (s *Skill) boundary() string {
	if s.Plugin != nil {
		return s.Plugin.Dir
	}
	return s.Dir
}

var errDotfile = errors.New("is a dotfile, which skills cannot read")

func (s *Skill) locate(name string) (fsys fs.FS, resolved string, err error) {
	fsys, dir, err := s.tree()
	if err != nil {
		return nil, "", err
	}
	if filepath.IsAbs(name) {
		if relative, err := filepath.Rel(s.boundary(), name); err == nil {
			dir, name = ".", relative
		}
	}
	name = filepath.ToSlash(name)
	if isHidden(name) {
		return nil, "", errDotfile
	}
	resolved, info, err := rootfs.Resolve(fsys, dir, name)
	switch {
	case err != nil:
	case isHidden(resolved):
		err = errDotfile
	case !info.Mode().IsRegular():
		err = rootfs.ErrNotRegular
	case s.Plugin != nil && strings.HasPrefix(strings.ToUpper(path.Base(resolved)), "SKILL.MD"):
		for _, sibling := range s.Plugin.Skills {
			if sibling != s && !sibling.Enabled() && strings.EqualFold(path.Dir(resolved), path.Join(manifest.SkillsDir, sibling.source.Name)) {
				err = fmt.Errorf("is the skill `%s`, which is %s", sibling.ID, sibling.State)
			}
		}
	}
	return fsys, resolved, err
}

func (s *Skill) fileError(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("`%s` of `%s`: %w", name, s.ID, fs.ErrNotExist)
	default:
		err = fmt.Errorf("`%s` of `%s`: %w", name, s.ID, rootfs.Cause(err))
	}
	return fault.WithHint(err, "give a path from the skill's folder, such as one that came with the skill")
}

// isHidden reports whether any element of a slash path is a dotfile.
func isHidden(name string) bool {
	for element := range strings.SplitSeq(name, "/") {
		if strings.HasPrefix(element, ".") && element != "." && element != ".." {
			return true
		}
	}
	return false
}
