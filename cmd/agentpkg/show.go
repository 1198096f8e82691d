package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
)

func (c *cli) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show NAME",
		Short:             "Show one plugin: its source, contents, edits and notes",
		Args:              arguments(1, 1),
		ValidArgsFunction: c.completePlugins,
		RunE: c.action(func(_ *cobra.Command, args []string) error {
			p, err := c.app.Plugin(args[0])
			if err != nil {
				return err
			}
			if c.json {
				return ui.JSON(c.ui, p)
			}
			c.printPlugin(p)
			return nil
		}),
	}
}

func (c *cli) printPlugin(p app.Plugin) {
	out := c.ui.Out
	out.Linef("%s", ui.Bold(strings.TrimSpace(p.Name+" "+p.Version)))
	if p.Description != "" {
		out.Linef("%s", text.OneLine(p.Description))
	}
	out.Linef("")
	out.Linef("%s %s", ui.Dim("status:  "), standing(p))
	field := func(label string, values ...string) {
		if value := strings.Join(values, ", "); value != "" {
			out.Linef("%s %s", ui.Dim(label+":"+strings.Repeat(" ", 8-len(label))), value)
		}
	}
	field("source", p.Source)
	field("remote", p.Remote)
	field("pin", p.Pin)
	field("layout", string(p.Layout))
	field("path", p.Path)
	field("skills", slices.DeleteFunc(slices.Clone(p.Skills), func(name string) bool { return slices.Contains(p.Commands, name) })...)
	field("commands", p.Commands...)
	field("servers", p.Servers...)
	for _, held := range p.Holds {
		field("also", held.String())
	}
	if p.Edits != nil {
		field("edited", text.SomeOf(p.Edits.Changed))
		field("added", text.SomeOf(p.Edits.Added))
		field("deleted", text.SomeOf(p.Edits.Deleted))
	}
	if len(p.Diagnostics) > 0 {
		out.Linef("")
	}
	for _, d := range p.Diagnostics {
		out.Diagnostic("", d)
	}
}
