package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/install"
)

func (c *cli) removeCommand() *cobra.Command {
	var flags writeFlags
	var purge bool
	cmd := &cobra.Command{
		Use:     "remove NAME...",
		Aliases: []string{"uninstall"},
		Short:   "Remove plugins",
		Long: `Remove plugins, with their switches, approvals and secrets. A plugin that you edited
or made by hand is backed up first. Its data folder stays, unless you pass --purge.`,
		Args:              arguments(1, -1),
		ValidArgsFunction: c.completePlugins,
		RunE: c.action(func(cmd *cobra.Command, names []string) error {
			results, err := c.app.Remove(cmd.Context(), flags.scope(), names, purge, install.Options{DryRun: flags.dryRun})
			if flags.force {
				results = slices.DeleteFunc(results, func(r install.Result) bool { return errors.Is(r.Err, install.ErrNotInstalled) })
			}
			return c.reportResults(report{results: results, scope: flags.scope(), dryRun: flags.dryRun}, err)
		}),
	}
	flags.register(cmd, "pass over names that are not installed")
	cmd.Flags().BoolVar(&purge, "purge", false, "delete the plugins' data too")
	return cmd
}
