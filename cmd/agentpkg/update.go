package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/install"
)

func (c *cli) updateCommand() *cobra.Command {
	var flags writeFlags
	cmd := &cobra.Command{
		Use:   "update [NAME...]",
		Short: "Update plugins from their sources, keeping your edits",
		Long: `Update the named plugins, or all of them. Content decides what is new, not the version.
Files that you added stay, and so do edits to files that upstream did not change.
A plugin in which both sides changed a file is left as it is.`,
		ValidArgsFunction: c.completePlugins,
		RunE: c.action(func(cmd *cobra.Command, names []string) error {
			options := install.Options{DryRun: flags.dryRun}
			if flags.force {
				options.Edits = install.TakeUpstream
			}
			fetcher := c.fetcher(false)
			defer fetcher.Close()
			c.ui.Progressf("Checking for updates")
			results, err := c.app.Update(cmd.Context(), flags.scope(), fetcher, names, options)
			for _, r := range withOutcome(results, install.Skipped) {
				switch {
				case r.Receipt == nil:
					c.ui.Warnf("`%s` was not installed from a source, so there is nothing to update it from", r.Name)
				case r.Receipt.Embedded():
					c.ui.Warnf("`%s` comes with agentpkg; `agentpkg repair` refreshes it", r.Name)
				default:
					c.ui.Warnf("`%s` is not in the lockfile; `agentpkg install --project %s` updates it", r.Name, r.Receipt.Origin)
				}
			}
			if !flags.project && len(names) == 0 && c.app.HasLockfile() {
				defer c.ui.Hintf("this project's plugins were not checked; `agentpkg update --project` does that")
			}
			r := report{results: results, scope: flags.scope(), dryRun: flags.dryRun, update: true}
			return errors.Join(c.reportResults(r, err), c.settleInstalled(cmd, r, false))
		}),
	}
	flags.register(cmd, "where both sides changed a file, take upstream's, after a backup")
	return cmd
}
