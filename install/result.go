package install

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

// An Outcome is what happened to one plugin or, in a dry run, what would.
type Outcome string

// The outcomes.
const (
	Installed Outcome = "installed"
	Updated   Outcome = "updated"
	// Replaced means that a plugin of that name from another source has gone.
	Replaced Outcome = "replaced"
	Removed  Outcome = "removed"
	// Current means that there was nothing to change.
	Current Outcome = "current"
	// Skipped means that the plugin has no source to update from.
	Skipped Outcome = "skipped"
	// Conflict means that both sides changed a file, and the plugin is as it was.
	Conflict Outcome = "conflict"
	// Unreachable means that the source could not be checked.
	Unreachable Outcome = "unreachable"
	Failed      Outcome = "failed"
)

// A Result reports on one plugin of a batch.
type Result struct {
	Name    string
	Outcome Outcome
	// Err is set for Conflict, Unreachable and Failed.
	Err error
	// Receipt is the plugin's receipt afterwards, or that of a removed plugin. It
	// is nil for a hand-made package.
	Receipt *Receipt
	// Summary is the package as upstream has it. It is set when files were staged.
	Summary *manifest.Summary
	// OldVersion, Skills and Servers say what an update changed.
	OldVersion      string
	Skills, Servers Changes
	// Kept names local edits that stay, Restored the files that are upstream's
	// again, and Conflicts those that both sides changed.
	Kept, Restored, Conflicts []string
	// Backup is where the old package was copied, if it held anyone's work.
	Backup string
}

// Changed reports whether the plugin's files changed.
func (r Result) Changed() bool {
	return r.Outcome == Installed || r.Outcome == Updated || r.Outcome == Replaced || r.Outcome == Removed
}

// Changes names the skills or servers that differ between two versions.
type Changes struct {
	Added   []string `json:"added,omitempty"`
	Changed []string `json:"changed,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

func changesBetween[T any](before, after map[string]T) Changes {
	var changes Changes
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if old, ok := before[name]; !ok {
			changes.Added = append(changes.Added, name)
		} else if !reflect.DeepEqual(old, after[name]) {
			changes.Changed = append(changes.Changed, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, ok := after[name]; !ok {
			changes.Removed = append(changes.Removed, name)
		}
	}
	return changes
}

// bySkill groups the files of skills by folder.
func (files fileSet) bySkill() map[string]fileSet {
	skills := map[string]fileSet{}
	for name, state := range files {
		if parts := strings.SplitN(name, "/", 3); len(parts) == 3 && parts[0] == manifest.SkillsDir && files[parts[0]+"/"+parts[1]+"/SKILL.md"] != "" {
			if skills[parts[1]] == nil {
				skills[parts[1]] = fileSet{}
			}
			skills[parts[1]][name] = state
		}
	}
	return skills
}

func serversByKey(p *manifest.Package) map[string]mcpconfig.Server {
	servers := map[string]mcpconfig.Server{}
	for _, server := range p.MCP.Servers {
		servers[server.Key] = server
	}
	return servers
}
