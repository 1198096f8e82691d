package registry

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/schemas"
)

// assemble turns the scans into plugins and skills, and hands out the names.
func (s *Snapshot) assemble() {
	total := 0
	// Plugins have first claim to their skills' folders whatever the order of the
	// roots, since linking a client puts links to them among the loose skills.
	claimed := map[string]bool{}
	for _, scan := range s.scans {
		for _, u := range scan.units {
			total += len(u.Skills)
			if u.Package != nil && u.Package.Status != manifest.Failed && !u.embedded && !scan.root.Untrusted {
				claimed[child(u.realDir, manifest.SkillsDir)] = true
			}
		}
	}
	s.skills, s.byID, s.byName = make([]*Skill, 0, total), make(map[string]*Skill, total), make(map[string][]*Skill, total)
	owners := map[string]*Plugin{}
	s.visible = map[string]*Plugin{}
	// Untrusted roots go last, so that they claim nothing.
	for _, untrusted := range []bool{false, true} {
		for _, scan := range s.scans {
			switch {
			case scan.root.Kind == LooseSkills && scan.root.Untrusted == untrusted:
				s.addLoose(scan, claimed)
			case scan.root.Kind != LooseSkills && !untrusted:
				s.addPlugins(scan, owners)
			}
		}
	}
	for _, named := range s.byName {
		if len(named) > 1 {
			shadow(filter(named, (*Skill).Enabled))
		}
	}
}

func (s *Snapshot) addPlugins(scan *scan, owners map[string]*Plugin) {
	for _, u := range scan.units {
		p := &Plugin{Name: u.Name, Dir: u.dir, Root: scan.root, Embedded: u.embedded, Package: u.Package, Enabled: !scan.root.Disabled[u.Name], looks: u.Looks}
		if !p.HeldBack() {
			p.ReplacedBy = owners[p.Name]
			if p.ReplacedBy == nil && p.Status != manifest.Failed {
				owners[p.Name] = p
			}
		}
		if s.plugins = append(s.plugins, p); p.visible() {
			s.visible[p.Name] = p // Only a failed plugin leaves a later one visible.
		}
		for i := range u.Skills {
			skill := &Skill{ID: p.Name + ":" + u.Skills[i].Name, Root: p.Root, Plugin: p, source: &u.Skills[i]}
			if p.Dir != "" {
				skill.Dir = child(child(p.Dir, manifest.SkillsDir), skill.source.Name)
			}
			p.Skills = append(p.Skills, skill)
			s.add(skill)
		}
	}
}

func (s *Snapshot) addLoose(scan *scan, claimed map[string]bool) {
	root := scan.root
	prefix := cmp.Or(root.IDPrefix, "@"+root.Scope+":")
	generated := sync.OnceValue(func() string { return child(disk.Resolved(s.config.Generated), "") })
	for _, u := range scan.units {
		if s.config.Generated != "" && strings.HasPrefix(u.realDir, generated()) {
			continue
		}
		if parent, _ := filepath.Split(u.realDir); claimed[u.realDir] || claimed[parent[:max(len(parent)-1, 0)]] {
			continue
		}
		claimed[u.realDir] = true
		// Where two roots share a prefix, the later skill's id starts further up.
		name := u.Name
		for above := root.Dir; s.byID[norm.NFC.String(prefix+name)] != nil; above = filepath.Dir(above) {
			name = filepath.Base(above) + "/" + name
		}
		s.add(&Skill{ID: prefix + name, Dir: u.dir, Root: root, source: &u.Skills[0]})
	}
}

func (s *Snapshot) add(skill *Skill) {
	skill.ID, skill.Name = norm.NFC.String(skill.ID), norm.NFC.String(skill.source.Name)
	skill.Header, skill.Diagnostics = &skill.source.Header, skill.source.Diagnostics
	skill.State, skill.Reason = skill.ownState(s.config.Platform)
	skill.Always = skill.Root.Always[skill.ID]
	switch {
	case skill.Root.Untrusted:
		s.held = append(s.held, skill)
	case skill.Plugin == nil || skill.Plugin.ReplacedBy == nil:
		s.skills = append(s.skills, skill)
		s.byID[skill.ID] = skill
		s.byName[skill.Name] = append(s.byName[skill.Name], skill)
	}
}

// ownState is the skill's state if no other wants its name.
func (s *Skill) ownState(platform string) (State, string) {
	switch {
	case s.Root.Untrusted:
		return Inactive, "its project is not trusted"
	case s.Plugin != nil && s.Plugin.ReplacedBy != nil:
		return Inactive, "its plugin is replaced by the " + s.Plugin.ReplacedBy.Root.Scope + "'s"
	case s.source.Off:
		return Disabled, "it has a `" + disabledFile + "`"
	case !s.source.Loads:
		return Invalid, whyInvalid(s.Diagnostics)
	case s.Plugin != nil && !s.Plugin.Enabled:
		return Disabled, "its plugin is switched off"
	case s.Root.Disabled[s.ID]:
		return Disabled, "it is switched off"
	case !s.runsOn(platform):
		return Inactive, "it is only for " + text.Literals(s.Platforms, "and")
	}
	return Active, ""
}

func whyInvalid(diagnostics []schemas.Diagnostic) string {
	if first, found := schemas.FirstError(diagnostics); found {
		return first.String()
	}
	return "it does not load"
}

// shadow settles one name among the enabled skills that want it.
func shadow(rivals []*Skill) {
	if len(rivals) < 2 {
		return
	}
	first := filter(rivals, func(s *Skill) bool { return s.Root == rivals[0].Root })
	for i, s := range rivals {
		switch {
		case len(first) == 1 && i > 0:
			s.State, s.Winner, s.Reason = Shadowed, first[0], "`"+first[0].ID+"` has its name"
		case i >= len(first):
			s.State, s.Reason = Shadowed, some(first, nil)+" tie for its name"
		case len(first) > 1:
			s.State, s.Reason = Ambiguous, "it ties for its name with "+some(first, s)
		}
	}
}

// some names the first few of the skills, leaving one out.
func some(skills []*Skill, except *Skill) string {
	const few = 4
	named := IDs(filter(skills[:min(len(skills), few)], func(s *Skill) bool { return s != except }))
	if len(skills) <= few {
		return text.Literals(named, "and")
	}
	return fmt.Sprintf("`%s` and others", strings.Join(named, "`, `"))
}
