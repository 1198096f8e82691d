package convert

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
)

// exclusive reports an entry that lists its own skills out of a shared root.
func (p *planner) exclusive() bool {
	return p.entry != nil && p.entry.atRoot && len(asList(p.entry.fields["skills"])) > 0
}

// selectSkills returns the plugin's skill folders, and leaves out the others.
func (p *planner) selectSkills() []spot {
	if p.layout == Skills {
		skills := distinctSkills(p.looseSkills(p.root))
		if len(skills) == 0 {
			p.fail(noPlugin(p.root))
		}
		p.leaveOutProject(skills)
		return skills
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
		// A list that picks from among skills/<category>/ leaves the rest out on purpose.
		picks := slices.ContainsFunc(d.paths, func(s spot) bool { return strings.HasPrefix(s.rel, manifest.SkillsDir+"/") })
		selected = slices.DeleteFunc(slices.Clone(usual), func(s spot) bool { return picks && strings.Count(s.rel, "/") > 1 })
	}
	p.refuseEmptySubmodule(manifest.SkillsDir)
	for _, s := range distinct(d.paths) {
		selected = append(selected, p.declaredSkills(s)...)
	}
	if len(selected) == 0 && !d.replaces && !p.exclusive() {
		selected = p.unlistedSkills()
	}
	selected = distinctSkills(selected)
	if p.exclusive() {
		usual = append(usual, p.skillsBelow(spot{".", p.root}, skillDepth, false)...)
	}
	p.leaveOut(usual, selected)
	return selected
}

// distinctSkills keeps one way to each skill, or each name that skills/ gives it.
func distinctSkills(skills []spot) []spot {
	var direct, others []spot
	seen := map[spot]bool{}
	for _, s := range skills {
		if path.Dir(s.rel) == manifest.SkillsDir && !seen[s] {
			seen[s], seen[spot{src: s.src}], direct = true, true, append(direct, s)
		}
	}
	for _, s := range skills {
		if !seen[spot{src: s.src}] {
			seen[spot{src: s.src}], others = true, append(others, s)
		}
	}
	return append(direct, others...)
}

func (p *planner) declaredSkills(s spot) []spot {
	switch {
	case p.isFolder(s):
		found := p.skillsAt(s)
		if len(found) == 0 && s.rel != manifest.SkillsDir {
			p.refuseEmptySubmodule(s.rel)
			p.warn(CodePathMissing, s.rel, "is named in `skills`, and holds no SKILL.md")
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
			p.move(s, "")
			if !chosen[s.src] {
				names = append(names, path.Base(s.rel))
			}
		}
	}
	const shown = 5
	switch {
	case len(names) > 0 && p.exclusive():
		p.info(CodeSkillUnselected, "", "left out %s that the plugin does not list", text.Count(len(names), "skill folder"))
	case len(names) > shown:
		p.warn(CodeSkillUnselected, "", "left out %s that the plugin does not list in `skills`", text.Count(len(names), "skill folder"))
	case len(names) > 0:
		p.warn(CodeSkillUnselected, "", "left out %s, which the plugin does not list in `skills`", text.Literals(names, "and"))
	}
}
