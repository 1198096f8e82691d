package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
)

type approveFlags struct {
	scopeFlags
	revoke, dryRun bool
}

func (c *cli) approveCommand() *cobra.Command {
	var flags approveFlags
	cmd := &cobra.Command{
		Use:   "approve (PLUGIN | PLUGIN/SERVER)...",
		Short: "Allow a plugin's servers and hooks to run",
		Long: `Allow a plugin's servers and hooks to run, as they are configured now. What each runs
or contacts is shown, with the variables that it receives. If that changes, it
needs approving again.`,
		Example: `  agentpkg approve github --dry-run
  agentpkg approve github
  agentpkg approve github/github --revoke`,
		Args:              arguments(1, -1),
		ValidArgsFunction: c.completePlugins,
		RunE:              c.action(func(cmd *cobra.Command, refs []string) error { return c.approve(cmd, &flags, refs) }),
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.revoke, "revoke", false, "take the approval away")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "show what would be approved, and change nothing")
	return cmd
}

func (c *cli) approve(cmd *cobra.Command, flags *approveFlags, refs []string) error {
	var all []app.Runnables
	var failures []error
	for _, ref := range refs {
		found, err := c.app.FindRunnables(flags.scope(), ref)
		switch {
		case err != nil:
			failures = append(failures, err)
		case found.Empty():
			c.ui.Err.Linef("`%s` has no servers or hooks to approve", ref)
		default:
			all = append(all, found)
		}
	}
	if len(all) > 0 && !flags.dryRun {
		if err := c.app.SetApproved(cmd.Context(), all, !flags.revoke); err != nil {
			return err
		}
	}
	if c.json {
		return errors.Join(append(failures, printList(c, "plugins", all))...)
	}
	for _, r := range all {
		switch {
		case flags.revoke && flags.dryRun:
			c.ui.Out.Linef("Would revoke the approval of %s", runnableNames(r))
		case flags.revoke:
			c.ui.Out.Linef("Revoked the approval of %s", runnableNames(r))
		case flags.dryRun:
			printRunnables(c.ui.Out, "Would approve", r)
		default:
			printRunnables(c.ui.Out, "Approved", r)
			c.hintAtNeeds(r)
		}
	}
	return errors.Join(failures...)
}

// hintAtNeeds says what still keeps approved servers from starting.
func (c *cli) hintAtNeeds(r app.Runnables) {
	for _, server := range r.Servers {
		if server.State != app.ServerReady {
			c.ui.Hintf("`%s`: %s; %s", server.Name(), server.Reason, server.Hint)
		}
	}
}
