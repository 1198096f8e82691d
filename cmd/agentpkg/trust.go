package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/registry"
)

func (c *cli) trustCommand() *cobra.Command {
	var revoke bool
	command := &cobra.Command{
		Use:   "trust",
		Short: "Let this project load its skills and plugins",
		Long: `Let this project load its skills and plugins.

They can steer your agents and take the names of your own, so they wait until you
have said this once. A project's servers and hooks still need approving.`,
		Args: arguments(0, 0),
		RunE: c.action(func(cmd *cobra.Command, _ []string) error { return c.trust(cmd, !revoke) }),
	}
	command.Flags().BoolVar(&revoke, "revoke", false, "hold them back again")
	return command
}

func (c *cli) trust(cmd *cobra.Command, trusted bool) error {
	if err := c.app.SetTrust(cmd.Context(), trusted); err != nil {
		return err
	}
	snapshot, err := c.app.Registry("")
	if err != nil {
		return err
	}
	project, content := c.app.Paths.Project, app.InProject(snapshot)
	if c.json {
		return ui.JSON(c.ui, app.Trust{Project: project, Trusted: trusted, ProjectContent: content})
	}
	mark := ui.Green("+")
	if trusted {
		c.ui.Out.Linef("Trusted `%s`, with %s", project, content)
	} else {
		mark = ui.Red("-")
		c.ui.Out.Linef("Stopped trusting `%s`, with %s", project, content)
	}
	for _, name := range slices.Concat(content.Plugins, content.Skills) {
		c.ui.Out.Linef(" %s %s", mark, name)
	}
	return nil
}

// offerTrust follows an install into a project. On a terminal it offers to trust
// the project, and elsewhere it says that what was installed is held back.
func (c *cli) offerTrust(cmd *cobra.Command, r report) error {
	if r.scope != paths.Project || r.dryRun || !slices.ContainsFunc(r.results, func(r install.Result) bool { return r.Err == nil }) {
		return nil
	}
	snapshot, _ := c.app.Registry("") // A damaged state file trusts nothing, and SetTrust names it.
	content := app.InProject(snapshot)
	if !content.HeldBack || !c.ui.Interactive() {
		c.noteHeldBack(snapshot)
		return nil
	}
	c.ui.Warnf("%s", content.Notice(c.app.Paths.Project))
	agreed, err := c.ui.Confirm(cmd.Context(), "Trust this project, and load them?")
	if agreed {
		return c.app.SetTrust(cmd.Context(), true)
	}
	c.ui.Hintf("run `agentpkg trust` when you do")
	return err
}

// noteHeldBack says what of the project is missing from a command's result.
func (c *cli) noteHeldBack(snapshot *registry.Snapshot) {
	if content := app.InProject(snapshot); content.HeldBack {
		c.ui.Warnf("%s", content.Notice(c.app.Paths.Project))
		c.ui.Hintf("read them, then run `agentpkg trust`")
	}
}
