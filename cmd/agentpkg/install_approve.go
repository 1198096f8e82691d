package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/link"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/text"
)

// settleInstalled is settleApprovals for the plugins that an install or update has left in place.
func (c *cli) settleInstalled(cmd *cobra.Command, r report, approve bool) error {
	var names []string
	for _, result := range r.results {
		written := result.Changed() && result.Outcome != install.Removed && (approve || mayRun(result))
		if !r.dryRun && (written || approve && result.Outcome == install.Current) {
			names = append(names, result.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return c.settleApprovals(cmd, r.scope, names, approve)
}

// mayRun spares the many plugins with no server and no hook from being read again.
func mayRun(result install.Result) bool {
	return result.Summary == nil || result.Receipt == nil || len(result.Summary.Servers) > 0 ||
		slices.ContainsFunc(result.Receipt.Holds, func(held convert.Held) bool { return link.Runs(held.Kind) })
}

// settleApprovals deals with what new plugins would run: it approves it when told
// to, asks on a terminal, and otherwise says what waits.
func (c *cli) settleApprovals(cmd *cobra.Command, scope paths.Scope, names []string, approve bool) error {
	all, err := c.app.InstalledRunnables(scope, names)
	if err != nil && !approve {
		c.ui.Warnf("cannot tell what needs approval: %s", err)
		return nil
	}
	var waiting []app.Runnables
	for _, r := range all {
		r = r.Unapproved()
		if !r.Empty() {
			waiting = append(waiting, r)
		}
	}
	switch {
	case len(waiting) == 0:
	case approve:
		if err = c.app.SetApproved(cmd.Context(), waiting, true); err != nil {
			return err
		}
		for _, r := range waiting {
			printRunnables(c.ui.Err, "Approved", r)
			c.hintAtNeeds(r)
		}
	case c.ui.Interactive() && !c.json:
		return c.offerApproval(cmd, scope, waiting)
	default:
		c.reportWaiting(scope, waiting)
	}
	return err
}

func (c *cli) offerApproval(cmd *cobra.Command, scope paths.Scope, waiting []app.Runnables) error {
	var declined []app.Runnables
	for i, r := range waiting {
		printRunnables(c.ui.Err, "Waiting for approval:", r)
		agreed, err := c.ui.Confirm(cmd.Context(), "Allow `%s` to run this?", r.Plugin)
		if err != nil {
			// Backing out of the question does not undo the install.
			declined = append(declined, waiting[i:]...)
			break
		}
		if !agreed {
			declined = append(declined, r)
			continue
		}
		if err := c.app.SetApproved(cmd.Context(), waiting[i:i+1], true); err != nil {
			return err
		}
		c.hintAtNeeds(r)
	}
	c.reportWaiting(scope, declined)
	return nil
}

func (c *cli) reportWaiting(scope paths.Scope, waiting []app.Runnables) {
	const fewPlugins = 5
	var names []string
	for _, r := range waiting {
		names = append(names, r.Plugin)
		if r.Hooks != nil && r.Hooks.Changed || slices.ContainsFunc(r.Servers, func(s *app.Server) bool { return s.Changed }) {
			c.ui.Warnf("%s changed, and will not run until approved again", runnableNames(r))
		} else if len(waiting) <= fewPlugins {
			c.ui.Err.Linef("%s will not run until approved", runnableNames(r))
		}
	}
	flag := c.app.ScopeFlag(scope, names...)
	if len(names) > fewPlugins {
		c.ui.Err.Linef("%s have servers or hooks that will not run until approved: %s", text.Count(len(names), "plugin"), text.SomeOf(names))
		names = []string{"NAME"}
	}
	if len(names) > 0 {
		c.ui.Hintf("run `agentpkg approve %s`; with `--dry-run` it only shows what would run", text.Command(append(names, flag...)...))
	}
}
