package main

import (
	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/paths"
)

func (c *cli) repairCommand() *cobra.Command {
	var force, dryRun bool
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Restore and refresh the built-in skills",
		Long: `Restore the missing files of the built-in skills, and refresh those that you have not
edited. Create my-skills if it is absent.`,
		Args: arguments(0, 0),
		RunE: c.action(func(cmd *cobra.Command, _ []string) error {
			results, err := c.app.Repair(cmd.Context(), force, dryRun)
			err = c.reportResults(report{results: results, scope: paths.User, dryRun: dryRun}, err)
			if !force && len(results) > 0 && len(results[0].Kept) > 0 {
				c.ui.Hintf("files that you edited were kept; `agentpkg repair --force` restores them, after a backup")
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "restore edited files too, after a backup")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would happen, and change nothing")
	return cmd
}
