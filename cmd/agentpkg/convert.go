package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/ui"
)

func (c *cli) convertCommand() *cobra.Command {
	var flags choiceFlags
	var output string
	var force bool
	cmd := &cobra.Command{
		Use:   "convert SOURCE -o DIR|FILE.zip",
		Short: "Write a source's plugin as an Agent Plugins 1.0.0 folder or zip",
		Long: `Convert a plugin as install would, but write it to a new folder or a zip file.
The same source always gives the same bytes. Several plugins each get a folder in DIR.`,
		Args: arguments(1, 1),
		RunE: c.action(func(cmd *cobra.Command, args []string) error {
			if err := flags.check(args); err != nil {
				return err
			}
			if output == "" {
				return fault.WithHint(usagef("there is nowhere to write it"), "pass `-o DIR` or `-o FILE.zip`")
			}
			ctx, fetcher := cmd.Context(), c.fetcher(flags.offline)
			defer fetcher.Close()
			plans, failures, err := c.plan(ctx, &flags, c.open(ctx, fetcher, &flags, args), nil)
			if err != nil {
				return err
			}
			if len(plans) > 1 && install.IsZip(output) {
				return fault.WithHint(usagef("a zip file holds one plugin, but there are %d", len(plans)), "pass one `--pick NAME`, or give `-o` a folder")
			}
			return errors.Join(append(failures, c.export(cmd, plans, output, force))...)
		}),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `PATH`, a new folder or a .zip file")
	flags.register(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "replace an existing zip file")
	return cmd
}

func (c *cli) export(cmd *cobra.Command, plans []*install.Plan, output string, force bool) error {
	output, err := filepath.Abs(output)
	if err != nil {
		return err
	}
	var failures []error
	var plugins []app.Plugin
	for _, plan := range plans {
		destination := output
		if len(plans) > 1 {
			destination = filepath.Join(output, plan.Name)
		}
		summary, receipt, err := plan.Export(cmd.Context(), destination, force)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", plan.Name, err))
			continue
		}
		p := app.NewPlugin(summary, "", destination, receipt)
		plugins = append(plugins, p)
		if !c.json {
			for _, d := range p.Diagnostics {
				c.ui.Err.Diagnostic("", d)
			}
			c.ui.Out.Linef("Converted %s to %s: %s", ui.Bold(p.Name), destination, contents(p))
		}
	}
	if c.json {
		failures = append(failures, printList(c, "plugins", plugins))
	}
	return errors.Join(failures...)
}
