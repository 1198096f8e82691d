package app

import (
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/registry"
)

// usualTools are what agents and serve commonly call their tools, beside the read-only ones.
var usualTools = []string{
	"Agent", "AskUserQuestion", "Bash", "Edit", "MultiEdit", "NotebookEdit", "Skill", "Task", "TodoWrite", "Write",
	"apply_patch", "bash", "edit", "edit_file", "glob", "grep", "list_directory", "read", "run_shell_command", "shell", "view", "write", "write_file",
	"execute", "manage_skills",
}

// KnownTools sorts the names that skills ask for, where no host says which tools
// it has. A name is known if it is a usual one, a server's, or has a switch.
func KnownTools(snapshot *registry.Snapshot) (known, unknown []string) {
	usual := slices.Concat(usualTools, registry.DefaultReadOnlyTools())
	for _, name := range snapshot.ToolNames() {
		if _, switched := snapshot.ToolSwitch(name); switched || slices.Contains(usual, name) || strings.Contains(name, "__") {
			known = append(known, name)
		} else {
			unknown = append(unknown, name)
		}
	}
	return known, unknown
}
