package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/paths"
)

// writeFlags are shared by the commands that change a store.
type writeFlags struct {
	project, dryRun, force bool
}

func (f *writeFlags) register(cmd *cobra.Command, force string) {
	cmd.Flags().BoolVar(&f.project, "project", false, "use this project's plugins and agentpkg.lock, not your own")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "say what would happen, and change nothing")
	cmd.Flags().BoolVar(&f.force, "force", false, force)
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		restoring := cmd.Name() == "install" && len(args) == 0
		if (f.project || restoring) && cmd.Flags().Changed("plugins-dir") {
			return errors.New("a project's plugins are always in its `.agentpkg/plugins`, so `--plugins-dir` cannot apply")
		}
		return nil
	}
}

func (f *writeFlags) scope() paths.Scope { return scopeOf(f.project) }

// scopeOf is the scope that a command writes to, given its --project.
func scopeOf(project bool) paths.Scope {
	if project {
		return paths.Project
	}
	return paths.User
}

// scopeFlags choose between a project's plugin and the user's of the same name.
type scopeFlags struct{ user, project bool }

func (f *scopeFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.user, "user", false, "mean your own plugin, even where a project has one of that name")
	cmd.Flags().BoolVar(&f.project, "project", false, "mean this project's plugin")
	cmd.MarkFlagsMutuallyExclusive("user", "project")
}

// scope is "" when neither was given.
func (f *scopeFlags) scope() paths.Scope {
	switch {
	case f.project:
		return paths.Project
	case f.user:
		return paths.User
	}
	return ""
}
