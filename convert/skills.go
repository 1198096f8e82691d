package convert

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/schemas"
)

// exclusive reports an entry that lists its own skills out of a shared root.
func (p *planner) exclusive() bool {
	return p.entry != nil && p.entry.atRoot && len(asList(p.entry.fields["skills"])) > 0
}

// selectSkills returns the plugin's skill folders, and leaves out the others.
func (p *planner) selectSkills() []spot {
	if p.layout == Skills {
		return distinct(p.looseSkills(p.root))
	}
	var d declaration
	if p.exclusive() {
		p.addItems(&d, "skills", asList(p.entry.fields["skills"]))
	} else {
		d = p.declared("skills")
	}
	usual := p.skillsFolder(p.root)
	var selected []spot
	if !p.exclusive() && (p.additive || !d.replaces) {
		selected = slices.Clone(usual)
	}
	for _, s := range d.paths {
		selected = append(selected, p.declaredSkills(s)...)
	}
	if len(selected) == 0 && !d.replaces && !p.exclusive() {
		selected = p.unlistedSkills()
	}
	selected = distinct(selected)
	if p.exclusive() {
		usual = append(usual, p.skillsBelow(spot{".", p.root}, skillDepth, false)...)
	}
	p.leaveOut(usual, selected)
	return selected
}

func (p *planner) declaredSkills(s spot) []spot {
	switch {
	case s.src == p.root || p.folder(path.Dir(s.src), path.Base(s.src)) != "":
		found := p.skillsAt(s)
		if len(found) == 0 && s.rel != manifest.SkillsDir {
			p.info(CodePathMissing, s.rel, "is named in `skills`, and holds no SKILL.md")
		}
		return found
	case isSkillFile(path.Base(s.rel)):
		return []spot{{path.Dir(s.rel), cmp.Or(p.folder(p.root, path.Dir(s.rel)), path.Dir(s.src))}}
	case isComponentFile(path.Base(s.rel), []string{".md"}):
		return []spot{s}
	}
	return nil
}

// unlistedSkills is for a plugin that neither declares skills nor has any in skills/.
func (p *planner) unlistedSkills() []spot {
	top := spot{".", p.root}
	switch {
	case p.skillFile(p.root) != "":
		return []spot{top}
	case p.chosen.file != "" || p.entry != nil && declaresParts(p.entry.fields):
		return nil
	case p.fetched || p.entry == nil:
		return p.looseSkills(p.root)
	}
	return p.skillsBelow(top, 1, false)
}

func (p *planner) leaveOut(all, selected []spot) {
	kept, chosen := map[string]bool{}, map[string]bool{}
	for _, s := range selected {
		kept[s.rel], chosen[s.src] = true, true
	}
	var names []string
	for _, s := range all {
		if _, gone := p.moves[s.rel]; !kept[s.rel] && !gone {
			if p.move(s, ""); !chosen[s.src] {
				names = append(names, path.Base(s.rel))
			}
		}
	}
	const shown = 5
	switch {
	case len(names) > shown || len(names) > 0 && p.exclusive():
		p.info(CodeSkillUnselected, "", "left out %s that the plugin does not list", text.Count(len(names), "skill folder"))
	case len(names) > 0:
		p.warn(CodeSkillUnselected, "", "left out %s, which the plugin does not list in `skills`", text.Literals(names, "and"))
	}
}

// A draft is a skill on its way into the package.
type draft struct {
	spot
	// file is the name of its SKILL.md, and "" for a skill that is a single file.
	file string
	data []byte
	name string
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
	var drafts, later []*draft
	texts := map[string][]byte{}
	for _, s := range skills {
		d := p.readSkill(s)
		switch {
		case d == nil:
		case inPlace(s) && !p.skillNames[fold(path.Base(s.rel))]:
			d.name = path.Base(s.rel)
			p.skillNames[fold(d.name)], texts[d.name], drafts = true, d.data, append(drafts, d)
		default:
			later = append(later, d)
		}
	}
	for _, d := range later {
		wanted := p.wantedName(d)
		if twin, ok := texts[wanted]; ok && bytes.Equal(twin, d.data) && d.rel != "." {
			p.move(d.spot, "")
			p.info(CodeSkillUnselected, skillDir(wanted), "left out its copy in `%s`", d.rel)
			continue
		}
		if d.name = wanted; p.skillNames[fold(wanted)] {
			d.name = p.freeSkillName(skillName(path.Base(path.Dir(d.rel)) + "-" + wanted))
		}
		p.skillNames[fold(d.name)], texts[d.name], drafts = true, d.data, append(drafts, d)
	}
	for _, d := range drafts {
		p.placeSkill(d)
	}
	for _, d := range later {
		if d.name != "" && d.rel != skillDir(d.name) {
			p.clearSkillDir(d.name)
		}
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
	if s.src == p.root || !p.isFile(path.Dir(s.src), path.Base(s.src)) {
		d.file = p.skillFile(s.src)
	}
	file := path.Join(s.src, d.file)
	data, err := p.readFrom(path.Dir(file), path.Base(file), limits.SkillFile)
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
	d.name = ""
	if p.onlyMounts {
		p.fail(&ManifestError{[]schemas.Diagnostic{skill.Diagnose(file, why)}})
	}
	p.move(spot{file, path.Join(d.src, d.file)}, file+".invalid")
	diagnostic := skill.Diagnose(file, why)
	p.report(schemas.Warning, CodeSkillSkipped, file+".invalid", diagnostic.Line, "cannot be repaired, and is not a skill: "+diagnostic.Message)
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
	return unique(name, skill.Slug, func(name string) bool { return p.skillNames[fold(name)] })
}

// clearSkillDir sets aside what is not a skill and lies where one is going.
func (p *planner) clearSkillDir(name string) {
	if dir := p.folder(p.root, manifest.SkillsDir); dir != "" && !p.onlyMounts && p.placeOf(manifest.SkillsDir) == manifest.SkillsDir {
		for _, n := range p.children(dir) {
			if fold(n.Name()) == fold(name) {
				p.setAside(skillDir(n.Name()))
			}
		}
	}
}

func (p *planner) placeSkill(d *draft) {
	dir := skillDir(d.name)
	dest := dir + "/" + skill.File
	r := repair{name: d.name}
	data, err := r.skill(d.data, d.file != "" && p.forbidsImplicitUse(d.src))
	if err != nil {
		delete(p.skillNames, fold(d.name))
		p.skipSkill(d, err)
		return
	}
	switch {
	case d.file == "":
		p.moves[d.rel] = ""
	case d.rel == ".":
		p.mounts = append(p.mounts, mount{d.spot, dir})
	case d.rel != dir:
		p.move(d.spot, dir)
	case !p.exists(d.rel):
		p.mounts = append(p.mounts, mount{d.spot, dir})
	}
	if d.rel != dir && d.rel != "." {
		p.warn(CodeSkillMoved, dir, "was `%s`", d.rel)
	}
	if d.file != "" && d.file != skill.File {
		p.warn(CodeSkillRepaired, dest, "was named `%s`", d.file)
	}
	src, _ := p.find(path.Dir(path.Join(d.src, d.file)), path.Base(path.Join(d.src, d.file)))
	if d.file != skill.File || d.rel == "." {
		p.moves[path.Join(d.rel, d.file)] = ""
		p.mounts = append(p.mounts, mount{spot{path.Join(d.rel, d.file), src}, dest})
	}
	if p.skillTexts[dest] = data; !bytes.Equal(data, d.data) {
		p.files[dest] = &File{Data: data}
	}
	p.reportRepairs(r, CodeSkillRepaired, dest)
}
