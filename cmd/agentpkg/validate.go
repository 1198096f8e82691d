package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/manifest"
)

func (c *cli) validateCommand() *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use:   "validate PATH",
		Short: "Check a plugin, skill or marketplace against the specifications",
		Long: `Check a plugin's folder or archive, a skill, or a marketplace, exactly as it stands.
The exit status is 1 unless everything loads.`,
		Args: arguments(1, 1),
		RunE: c.action(func(cmd *cobra.Command, args []string) error {
			p, err := c.app.Validate(cmd.Context(), args[0], strict)
			if err != nil {
				return err
			}
			if c.json {
				err = ui.JSON(c.ui, p)
			} else {
				for _, d := range p.Diagnostics {
					c.ui.Out.Diagnostic("", d)
				}
				summary := ""
				if len(p.Skills)+len(p.Servers) > 0 {
					summary = ", " + contents(p)
				}
				c.ui.Out.Linef("%s: %s%s", ui.Bold(cmp.Or(p.Name, args[0])), standing(p), summary)
			}
			if err == nil && p.Status != manifest.OK {
				return errReported
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "also fail on warnings and unknown frontmatter fields")
	return cmd
}
