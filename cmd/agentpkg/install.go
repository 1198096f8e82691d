package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/schemas"
)

type installFlags struct {
	choiceFlags
	writeFlags
	yes, approve bool
}

func (f *installFlags) options() install.Options {
	options := install.Options{DryRun: f.dryRun, Replace: f.yes}
	if f.force {
		options.Edits = install.Reset
	}
	return options
}

func (c *cli) installCommand() *cobra.Command {
	var flags installFlags
	cmd := &cobra.Command{
		Use:   "install [SOURCE...]",
		Short: "Install plugins, or restore the project's lockfile",
		Long: `Install plugins from GitHub, any git URL, an archive, a folder or a saved marketplace.
Claude Code, Codex, Copilot, Cursor and Gemini layouts are converted on the way in.
Installing never runs anything. With no source, restore what agentpkg.lock pins.`,
		Example: `  agentpkg install obra/superpowers
  agentpkg install https://github.com/anthropics/skills/tree/main/skills/pdf
  agentpkg install wshobson/agents --pick python-development
  agentpkg install ./my-plugin.zip --project`,
		RunE: c.action(func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return c.restore(cmd, &flags)
			}
			return c.install(cmd, &flags, args)
		}),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&flags.list, "list", false, "list the source's plugins, and install nothing")
	flags.choiceFlags.register(cmd)
	flags.writeFlags.register(cmd, "restore files that you edited, after a backup")
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "replace a plugin of the same name from another source")
	cmd.Flags().BoolVar(&flags.approve, "approve", false, "allow the plugins' servers and hooks to run")
	return cmd
}

func (c *cli) install(cmd *cobra.Command, flags *installFlags, args []string) error {
	if err := flags.check(args); err != nil {
		return err
	}
	store, err := c.app.Store(flags.scope())
	if err != nil {
		return err
	}
	ctx, fetcher := cmd.Context(), c.fetcher(flags.offline)
	defer fetcher.Close()
	if !flags.list {
		schemas.Plugin.Prepare()
	}
	sources := c.open(ctx, fetcher, &flags.choiceFlags, args)
	if flags.list {
		return c.listCandidates(sources)
	}
	installed, err := store.Names()
	if err != nil {
		return err
	}
	plans, failures, err := c.plan(ctx, &flags.choiceFlags, sources, installed)
	if err != nil {
		return err
	}
	var results []install.Result
	if len(plans) > 0 {
		c.ui.Progressf("Installing %s", text.Count(len(plans), "plugin"))
		results, err = c.app.Install(ctx, flags.scope(), plans, flags.options())
	}
	if err == nil && c.ui.Interactive() && !flags.dryRun {
		err = c.offerToReplace(cmd, flags, plans, results)
	}
	return c.finishInstall(cmd, flags, results, errors.Join(append(failures, err)...))
}

// offerToReplace asks about each name that was taken, and installs again on a yes.
func (c *cli) offerToReplace(cmd *cobra.Command, flags *installFlags, plans []*install.Plan, results []install.Result) error {
	options := flags.options()
	options.Replace = true
	for i, r := range results {
		taken, ok := errors.AsType[*install.TakenError](r.Err)
		if !ok {
			continue
		}
		agreed, err := c.ui.Confirm(cmd.Context(), "`%s`: %s. Replace it?", r.Name, taken)
		if agreed {
			var again []install.Result
			again, err = c.app.Install(cmd.Context(), flags.scope(), plans[i:i+1], options)
			copy(results[i:], again)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cli) restore(cmd *cobra.Command, flags *installFlags) error {
	for _, name := range []string{"list", "pick", "all", "local-only", "as", "ref", "path"} {
		if cmd.Flags().Changed(name) {
			return fault.WithHint(usagef("`--%s` needs a source", name), "the form is `agentpkg install SOURCE --%s`", name)
		}
	}
	flags.project = true
	fetcher := c.fetcher(flags.offline)
	defer fetcher.Close()
	results, err := c.app.Restore(cmd.Context(), fetcher, flags.options())
	if errors.Is(err, install.ErrNoLockfile) || errors.Is(err, app.ErrNoProject) {
		return fault.WithHint(fmt.Errorf("no source was given, and there is no `%s` here to restore", paths.LockfileName),
			"name a source, as in `agentpkg install owner/repo`; with `--project` that starts a lockfile")
	}
	return c.finishInstall(cmd, flags, results, err)
}

// finishInstall reports the results, and deals with what the new plugins still need.
func (c *cli) finishInstall(cmd *cobra.Command, flags *installFlags, results []install.Result, err error) error {
	for _, r := range results {
		if flags.project && r.Err == nil && r.Outcome != install.Removed && r.Receipt != nil && !r.Receipt.Locked {
			c.ui.Warnf("`%s` is not in %s, because teammates could not reach `%s`", r.Name, paths.LockfileName, r.Receipt.Origin)
			c.ui.Hintf("install it from a URL, or from a folder inside the project")
		}
	}
	r := report{results: results, scope: flags.scope(), dryRun: flags.dryRun}
	return errors.Join(c.reportResults(r, err), c.offerTrust(cmd, r), c.settleInstalled(cmd, r, flags.approve), c.offerToLink(cmd, r))
}
