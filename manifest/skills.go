package manifest

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/schemas"
)

// skills discovers the immediate children of skills/, and nothing deeper.
func (l loader) skills() {
	dir, info, err := rootfs.Resolve(l.fsys, ".", SkillsDir)
	if l.absent(SkillsDir, err) {
		return
	}
	var children []fs.DirEntry
	if err == nil {
		err = errNotFolder
		if info.IsDir() {
			children, err = fs.ReadDir(l.fsys, dir)
		}
	}
	if err != nil {
		l.report(accessFault(SkillsDir, err))
		return
	}
	for _, child := range children {
		folder, isDir := path.Join(dir, child.Name()), child.IsDir()
		if rootfs.IsLink(child.Type()) {
			if folder, info, err = rootfs.Resolve(l.fsys, dir, child.Name()); err != nil {
				l.skip(child.Name(), accessFault(skillPath(child.Name()), err))
				continue
			}
			isDir = info.IsDir()
		}
		if isDir {
			l.skill(child.Name(), folder)
		}
	}
}

func skillPath(name string) string { return path.Join(SkillsDir, name, skill.File) }

func (l loader) skip(name string, why ...schemas.Diagnostic) {
	l.SkippedSkills = append(l.SkippedSkills, name)
	l.report(why...)
}

// skill loads the skill of that name from its link-free folder.
func (l loader) skill(name, folder string) {
	shownAs := skillPath(name)
	data, err := rootfs.ReadFile(l.fsys, folder, skill.File, limits.SkillFile)
	if l.absent(path.Join(folder, skill.File), err) || errors.Is(err, rootfs.ErrNotRegular) {
		l.notASkill(name, folder)
		return
	}
	if err != nil {
		l.skip(name, accessFault(shownAs, err))
		return
	}
	document, err := skill.Parse(data)
	if err != nil {
		l.skip(name, skill.Diagnose(shownAs, err))
		return
	}
	found := document.Check(shownAs, name)
	if schemas.HasErrors(found) {
		l.skip(name, found...)
		return
	}
	l.report(found...)
	s := Skill{
		Name: strings.Clone(document.Name()), Description: strings.Clone(document.Description()), Dir: path.Dir(shownAs),
		FromCommand: document.Metadata()[skill.OriginKey] == skill.OriginCommand,
	}
	l.Skills = append(l.Skills, s)
	l.visit(s, document)
}

// notASkill warns when a folder that the specification passes over was plainly
// meant to be a skill, since its author would otherwise never learn why.
func (l loader) notASkill(name, folder string) {
	entries, _ := fs.ReadDir(l.fsys, folder)
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), skill.File) }); i >= 0 {
		l.report(schemas.Diagnostic{
			Severity: schemas.Warning, Code: CodeNotASkill, Path: path.Join(SkillsDir, name, entries[i].Name()),
			Message: "does not make its folder a skill", Hint: "a skill needs a regular file named exactly `SKILL.md`",
		})
	}
}
