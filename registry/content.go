package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/schemas"
)

// Audience says who asks for a skill, and so which skills they can have.
type Audience int

// The audiences.
const (
	// Model gets enabled skills, except those that only the user may start.
	Model Audience = iota
	// User gets any enabled skill, to start it.
	User
	// Reader gets any valid skill, even a disabled one, to look at it.
	Reader
)

// Use is Resolve, but refuses a skill that the audience cannot have.
func (s *Snapshot) Use(ref string, audience Audience) (*Skill, error) {
	found, err := s.Resolve(ref)
	if err != nil {
		return nil, err
	}
	return found, found.admit(audience)
}

func (s *Skill) admit(audience Audience) error {
	switch {
	case s.State == Invalid:
		return s.unavailable(s.Reason, "run `agentpkg doctor` for the fix")
	case audience != Reader && !s.Enabled():
		return s.unavailable(s.Reason, "run `agentpkg skills list` to see what can be")
	case audience == Model && s.UserOnly:
		return s.unavailable("only the user may start it", "ask the user to run `/"+s.Ref()+"`")
	}
	return nil
}

func (s *Skill) unavailable(reason, hint string) error {
	return fault.WithHint(fmt.Errorf("`%s` %w: %s", s.ID, ErrUnavailable, reason), "%s", hint)
}

// maxListed bounds the file names that come with a skill.
const maxListed = 1000

// Content is a skill as it is on disk now, which may be newer than the snapshot.
type Content struct {
	Skill *Skill
	// Body is the instructions, with arguments and variables filled in.
	Body string
	// Source is SKILL.md byte for byte, and Revision its hash, which an Author asks for.
	Source   []byte
	Revision string
	// Files holds the skill's other files as slash paths, without dotfiles.
	// MoreFiles says that there are more than the 1,000 listed.
	Files     []string
	MoreFiles bool
}

// Load reads a skill for an audience. The result is wholly from before or wholly
// from after any update that replaces its plugin meanwhile.
func (s *Snapshot) Load(ref, arguments string, audience Audience) (*Content, error) {
	found, err := s.Use(ref, audience)
	if err != nil {
		return nil, err
	}
	var c *Content
	steadily(found.Dir, func() {
		c = &Content{Skill: found, Files: []string{}}
		if c.Source, err = found.read(); err == nil {
			if fsys, dir, err := found.tree(); err == nil {
				c.list(fsys, dir, "", []string{dir})
			}
		}
	})
	if err != nil {
		return nil, found.unavailable("its SKILL.md cannot be read: "+rootfs.Cause(err).Error(), "run `agentpkg doctor`")
	}
	doc, _, err := skill.ParseLenient(c.Source)
	c.Revision = revisionOf(c.Source)
	if err != nil || c.Revision != found.Revision {
		// The snapshot vouches only for the text that it saw.
		if err := found.reread(c.Source, s.config.Platform).admit(audience); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, found.unavailable(err.Error(), "correct the file")
	}
	c.Body = s.fill(found, strings.ReplaceAll(doc.Body(), "\r\n", "\n"), &arguments)
	return c, nil
}

// reread returns the skill as it would be with another SKILL.md.
func (s *Skill) reread(data []byte, platform string) *Skill {
	source := parseLoose(s.source.Name, data)
	if s.Plugin != nil {
		source.Diagnostics = checkStrictly(s.source.Name, data)
		source.Loads = !schemas.HasErrors(source.Diagnostics)
	}
	source.Off = s.source.Off
	edited := *s
	edited.source, edited.Header, edited.Diagnostics = &source, &source.Header, source.Diagnostics
	edited.State, edited.Reason = edited.ownState(platform)
	return &edited
}

func checkStrictly(name string, data []byte) []schemas.Diagnostic {
	doc, err := skill.Parse(data)
	if err != nil {
		return []schemas.Diagnostic{skill.Diagnose(skill.File, err)}
	}
	return doc.Check(skill.File, name)
}

// tree returns the files that a skill may reach, and its link-free folder in them.
func (s *Skill) tree() (fsys fs.FS, dir string, err error) {
	if s.Plugin == nil {
		return rootfs.Dir(s.Dir), ".", nil
	}
	fsys = s.Plugin.FS()
	dir, _, err = rootfs.Resolve(fsys, ".", path.Join(manifest.SkillsDir, s.source.Name))
	return fsys, dir, err
}

// read returns SKILL.md. A loose one is the user's own, and may be a link to anywhere.
func (s *Skill) read() ([]byte, error) {
	read := func(name string) ([]byte, error) {
		if s.Plugin == nil {
			return rootfs.ReadPath(child(s.Dir, name), limits.SkillFile)
		}
		return rootfs.ReadFile(s.Plugin.FS(), ".", path.Join(manifest.SkillsDir, s.source.Name, name), limits.SkillFile)
	}
	data, err := read(skill.File)
	if s.source.Off && errors.Is(err, fs.ErrNotExist) {
		return read(disabledFile)
	}
	return data, err
}

// list adds the files under dir, which the skill knows as prefix. Above holds the
// folders on the way there, to which a link must not lead back.
func (c *Content) list(fsys fs.FS, dir, prefix string, above []string) {
	entries, _ := fs.ReadDir(fsys, dir) // What cannot be listed could not be read either.
	for _, entry := range entries {
		name, target, mode := prefix+entry.Name(), path.Join(dir, entry.Name()), entry.Type()
		if rootfs.IsLink(mode) {
			resolved, info, err := rootfs.Resolve(fsys, dir, entry.Name())
			// One link is followed on a path, since links to links multiply without bound.
			if err != nil || info.IsDir() && (dir != path.Join(above[0], prefix) || slices.Contains(above, resolved)) {
				continue
			}
			target, mode = resolved, info.Mode()
		}
		switch {
		case c.MoreFiles || isHidden(name) || isHidden(target) || name == skill.File || name == disabledFile:
		case mode.IsDir():
			c.list(fsys, target, name+"/", append(above, target))
		case mode.IsRegular() && len(c.Files) == maxListed:
			c.MoreFiles = true
		case mode.IsRegular():
			c.Files = append(c.Files, name)
		}
	}
}
