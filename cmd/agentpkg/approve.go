package main

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/link"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/mcpconfig"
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

// hintAtNeeds says what still keeps approved servers from starting.
func (c *cli) hintAtNeeds(r app.Runnables) {
	for _, server := range r.Servers {
		if server.State != app.ServerReady {
			c.ui.Hintf("`%s`: %s; %s", server.Name(), server.Reason, server.Hint)
		}
	}
}

func runnableNames(r app.Runnables) string {
	var parts, servers []string
	for _, server := range r.Servers {
		servers = append(servers, server.Name())
	}
	if len(servers) > 0 {
		parts = append(parts, text.Literals(servers, "and"))
	}
	if r.Hooks != nil {
		parts = append(parts, "`"+r.Plugin+"`'s hooks")
	}
	return strings.Join(parts, " and ")
}

// printRunnables shows all that an approval covers, with nothing cut short.
func printRunnables(out *ui.Stream, lead string, r app.Runnables) {
	for _, server := range r.Servers {
		out.Linef("%s the server `%s` (%s)", lead, ui.Bold(server.Name()), server.Transport)
		printServerConfig(out, server)
	}
	if r.Hooks == nil {
		return
	}
	out.Linef("%s %s of `%s`", lead, text.Count(len(r.Hooks.Handlers), "hook"), ui.Bold(r.Plugin))
	for _, hook := range r.Hooks.Handlers {
		out.Linef("  %s %s", ui.Dim(strings.TrimSpace(hook.Event+" "+hook.Matcher)+":"), withBreaksShown(hook.Runs))
	}
}

// withBreaksShown keeps a second command from reading as the first one's arguments.
func withBreaksShown(command string) string {
	return strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(command)
}

func printServerConfig(out *ui.Stream, server *app.Server) {
	config := server.Config
	line := func(label, value string) {
		if value != "" {
			out.Linef("  %s %s", ui.Dim(label+strings.Repeat(" ", 8-len(label))), withBreaksShown(value))
		}
	}
	if server.Transport == mcpconfig.Stdio {
		line("runs", serverTarget(config))
		line("in", config.Cwd)
	} else {
		line("contacts", config.URL)
	}
	for _, name := range slices.Sorted(maps.Keys(config.Env)) {
		line("env", name+"="+config.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(config.Headers)) {
		line("header", name+": "+config.Headers[name])
	}
	if oauth := config.OAuth; oauth != nil {
		line("client", oauth.ClientID)
		line("resource", oauth.Resource)
		line("scopes", strings.Join(oauth.Scopes, " "))
	}
	for _, v := range server.Variables {
		source := "not set"
		switch {
		case v.Stored:
			source = "your stored value"
		case v.Env != "":
			source = "your environment's " + v.Env
		case v.Passed:
			source = "your environment's, if set"
		case v.Default != "":
			source = "by default " + v.Default
		case !v.Required:
			source = "optional, not set"
		}
		line("receives", v.Name+" ("+source+") in "+strings.Join(v.Places, ", "))
	}
}
