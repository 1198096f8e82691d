package convert

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/schemas"
)

// A draft is a skill on its way into the package.
type draft struct {
	spot
	// file is the name of its SKILL.md, and "" for a skill that is a single file.
	file string
	data []byte
	name string
}

// path returns where the draft's text lies in the source.
func (d *draft) path() string { return path.Join(d.src, d.file) }

// hasText reports whether a file of the source holds exactly these bytes.
func (p *planner) hasText(file string, data []byte) bool {
	if file == "" {
		return false
	}
	own, err := p.readSource(file, limits.SkillFile)
	return err == nil && bytes.Equal(own, data)
}

func skillDir(name string) string { return manifest.SkillsDir + "/" + name }

// placeSkills gives each skill a name and a folder in skills/, and repairs it.
func (p *planner) placeSkills(skills []spot) {
	if slices.ContainsFunc(skills, func(s spot) bool { return s.rel == "." }) && len(skills) == 1 && !p.hasOtherParts() {
		p.onlyMounts, p.mounts = true, nil
		maps.DeleteFunc(p.moves, func(_, dest string) bool { return dest != "" })
	}
	// Skills that are in their place have the first claim on its name.
	inPlace := func(s spot) bool {
		return path.Dir(s.rel) == manifest.SkillsDir && skill.CheckName(path.Base(s.rel)) == nil
	}
	var later []spot
	placed := map[string]string{}
	place := func(d *draft, name string) {
		d.name = name
		if p.placeSkill(d) {
			p.skillNames[fold(name)], placed[name] = true, d.path()
		}
	}
	for _, s := range skills {
		if !inPlace(s) || p.skillNames[fold(path.Base(s.rel))] {
			later = append(later, s)
		} else if d := p.readSkill(s); d != nil {
			place(d, path.Base(s.rel))
		}
	}
	var arrivals []string
	for _, s := range later {
		d := p.readSkill(s)
		if d == nil {
			continue
		}
		name := p.wantedName(d)
		if p.hasText(placed[name], d.data) && d.rel != "." {
			p.move(d.spot, "")
			p.info(CodeSkillUnselected, skillDir(name), "left out its copy in `%s`", d.rel)
			continue
		}
		if p.skillNames[fold(name)] {
			name = p.freeSkillName(skillName(path.Base(path.Dir(d.rel)) + "-" + name))
		}
		place(d, name)
		if p.skillNames[fold(name)] {
			arrivals = append(arrivals, name)
		}
	}
	for _, name := range arrivals {
		p.clearSkillDir(name)
	}
}

// hasOtherParts tells a plugin whose root is also a skill from a lone skill.
func (p *planner) hasOtherParts() bool {
	if p.layout == Skills {
		return false
	}
	return p.chosen.file != "" || len(p.spots("commands", ".mcp.json", "hooks/hooks.json")) > 0 ||
		slices.ContainsFunc(declaredParts(p.primary()), func(field string) bool { return field != "skills" })
}

// readSkill returns nil for a skill that cannot be read or repaired.
func (p *planner) readSkill(s spot) *draft {
	d := &draft{spot: s}
	if p.isFolder(s) {
		d.file = p.skillFile(s.src)
	}
	data, err := p.readSource(d.path(), limits.SkillFile)
	if err != nil {
		p.skipSkill(d, err)
		return nil
	}
	d.data = data
	return d
}

// skipSkill keeps a skill's files, with its SKILL.md under a name that no client loads.
func (p *planner) skipSkill(d *draft, why error) {
	file := path.Join(d.rel, d.file)
	if p.onlyMounts {
		p.fail(&ManifestError{[]schemas.Diagnostic{skill.Diagnose(file, why)}})
	}
	dest := cmp.Or(p.placeOf(file), file) + ".invalid"
	p.move(spot{file, d.path()}, dest)
	diagnostic := skill.Diagnose(file, why)
	p.report(schemas.Warning, CodeSkillSkipped, dest, diagnostic.Line, "cannot be repaired, and is not a skill: "+diagnostic.Message)
}

// wantedName is the folder's name, since other files refer to a skill by its path.
// A folder that is not the skill's own says nothing about it.
func (p *planner) wantedName(d *draft) string {
	folder, declared := path.Base(d.rel), ""
	if d.file == "" {
		folder = stem(folder)
	}
	if doc, _, err := skill.ParseLenient(d.data); err == nil {
		declared = doc.Name()
	}
	if d.rel == "." || fold(folder) == manifest.SkillsDir || folder == "skill" {
		return skillName(declared, p.Name)
	}
	return skillName(folder, declared)
}

// skillName returns the first of the names that has a valid form.
func skillName(names ...string) string {
	for _, name := range names {
		if slug := skill.Slug(name); skill.CheckName(slug) == nil {
			return slug
		}
	}
	return "skill"
}

func (p *planner) freeSkillName(name string) string {
	return unique(name, skill.Slug, p.skillNames)
}

// clearSkillDir sets aside what is not a skill and lies where one is going.
func (p *planner) clearSkillDir(name string) {
	if p.inSkillsDir == nil {
		p.inSkillsDir = map[string][]string{}
		if dir := p.folder(p.root, manifest.SkillsDir); dir != "" && !p.onlyMounts && p.placeOf(manifest.SkillsDir) == manifest.SkillsDir {
			for _, n := range p.children(dir) {
				p.inSkillsDir[fold(n.Name())] = append(p.inSkillsDir[fold(n.Name())], n.Name())
			}
		}
	}
	for _, other := range p.inSkillsDir[fold(name)] {
		p.setAside(skillDir(other))
	}
}

// placeSkill reports false for a skill that cannot be repaired.
func (p *planner) placeSkill(d *draft) bool {
	dir := skillDir(d.name)
	dest := dir + "/" + skill.File
	name, src, userOnly := d.name, d.path(), d.file != "" && p.forbidsImplicitUse(d.src)
	r := repair{name: name}
	data, err := r.skill(d.data, userOnly)
	if err != nil {
		p.skipSkill(d, err)
		return false
	}
	switch {
	case d.file == "":
		p.moves[d.rel] = ""
	case d.rel == ".":
		p.mounts = append(p.mounts, mount{d.spot, dir})
	case d.rel != dir || !p.exists(dir) || p.placeOf(dir) != dir:
		p.move(d.spot, dir)
	}
	if d.rel != dir && d.rel != "." {
		p.warn(CodeSkillMoved, dir, "was `%s`", d.rel)
	}
	if d.file != "" && d.file != skill.File {
		p.warn(CodeSkillRepaired, dest, "was named `%s`", d.file)
	}
	if d.file != skill.File || d.rel == "." {
		target, _ := p.find(path.Dir(src), path.Base(src))
		p.moves[path.Join(d.rel, d.file)] = ""
		p.mounts = append(p.mounts, mount{spot{path.Join(d.rel, d.file), target}, dest})
	}
	if d.rel == "." && p.onlyMounts {
		p.summary = r.doc.Description()
	}
	if !bytes.Equal(data, d.data) {
		p.files[dest] = p.repaired(data, func() ([]byte, error) {
			original, err := p.readSource(src, limits.SkillFile)
			if err != nil {
				return nil, err
			}
			return (&repair{name: name}).skill(original, userOnly)
		})
	}
	p.reachesOut[dest] = bytes.Contains(data, []byte("../"))
	p.diagnostics = append(p.diagnostics, r.diagnostics(CodeSkillRepaired, dest)...)
	return true
}
