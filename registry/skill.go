package registry

import (
	"strings"

	"github.com/agentpkg/agentpkg/schemas"
)

// State says whether a skill can be used, and by which name.
type State string

// The states.
const (
	Active    State = "active"    // It has its short name.
	Shadowed  State = "shadowed"  // An earlier root's skill has the name.
	Ambiguous State = "ambiguous" // It ties for the name, so only its id resolves.
	Disabled  State = "disabled"  // It or its plugin is switched off.
	Inactive  State = "inactive"  // It is for another operating system.
	Invalid   State = "invalid"   // Its SKILL.md cannot be used.
)

// A Skill is one skill in a snapshot. It must not be changed.
type Skill struct {
	ID, Name string
	*Header
	State State
	// Reason explains any state but Active.
	Reason string
	// Winner is the skill that has the name of a Shadowed one, unless there is a tie.
	Winner *Skill
	// Always says that the user pinned the body into the catalogue.
	Always bool
	// Dir is the skill's folder. It does not exist while the plugin is Embedded.
	Dir  string
	Root *Root
	// Plugin is nil for a loose skill.
	Plugin *Plugin
	// Diagnostics have paths relative to the plugin, or else to the root.
	Diagnostics []schemas.Diagnostic

	source *found
}

// Enabled reports whether the skill is valid, switched on and for this platform.
func (s *Skill) Enabled() bool { return s.Offered() || s.State == Shadowed }

// Offered reports whether the skill is enabled and not shadowed: whether an agent
// should be given it.
func (s *Skill) Offered() bool { return s.State == Active || s.State == Ambiguous }

// Marker returns the path of the SKILL.md.disabled that switches the skill off, or "".
func (s *Skill) Marker() string {
	if !s.source.Off {
		return ""
	}
	return child(s.Dir, disabledFile)
}

// Ref returns the shortest text that resolves to the skill.
func (s *Skill) Ref() string {
	if s.State == Active && !strings.Contains(s.Name, ":") {
		return s.Name
	}
	return s.ID
}
