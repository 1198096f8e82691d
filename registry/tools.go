package registry

import (
	"maps"
	"slices"
	"strings"
)

// A Grant says whether one of a host's tools is bound, and why.
type Grant struct {
	Tool string
	// Skills are the enabled skills whose allowed-tools attach it.
	Skills []*Skill
	// Rules holds what stands in brackets, as in "Bash(git status:*)", when every
	// skill attaches the tool in that way. The host should allow no other use.
	Rules []string
	// Vetoed says that the user switched the tool off.
	Vetoed bool
}

// Bound reports whether the host should offer the tool.
func (g Grant) Bound() bool { return len(g.Skills) > 0 && !g.Vetoed }

// Grants returns a Grant for each of a host's tools, in the order given. A name in
// allowed-tools that is not among them attaches nothing.
func (s *Snapshot) Grants(tools []string) []Grant { return s.grants(tools, s.skills) }

func (s *Snapshot) grants(tools []string, skills []*Skill) []Grant {
	grants, byTool := make([]Grant, len(tools)), make(map[string]*Grant, len(tools))
	for i, tool := range tools {
		on, set := s.ToolSwitch(tool)
		grants[i] = Grant{Tool: tool, Vetoed: set && !on}
		byTool[tool] = &grants[i]
	}
	for _, skill := range skills {
		for _, entry := range skill.Tools {
			tool, rule, _ := strings.Cut(entry, "(")
			if g := byTool[tool]; g != nil && skill.Enabled() {
				if len(g.Skills) == 0 || g.Skills[len(g.Skills)-1] != skill {
					g.Skills = append(g.Skills, skill)
				}
				g.Rules = append(g.Rules, strings.TrimSuffix(rule, ")"))
			}
		}
	}
	for _, g := range byTool {
		slices.Sort(g.Rules)
		if slices.Contains(g.Rules, "") {
			g.Rules = nil
		}
		g.Rules = slices.Compact(g.Rules)
	}
	return grants
}

// ToolSwitch returns the user's switch for a tool, and whether there is one. A
// tool that is off until the user enables it needs on; any other needs on || !set.
func (s *Snapshot) ToolSwitch(tool string) (on, set bool) {
	on, set = s.config.Tools[tool]
	return on, set
}

// ToolNames returns every tool that an enabled skill asks for or that the user has
// a switch for, sorted.
func (s *Snapshot) ToolNames() []string {
	names := map[string]bool{}
	maps.Copy(names, s.config.Tools)
	for _, skill := range s.skills {
		for _, entry := range skill.Tools {
			if tool, _, _ := strings.Cut(entry, "("); tool != "" && skill.Enabled() {
				names[tool] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}
