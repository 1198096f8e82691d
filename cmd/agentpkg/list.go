package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/builtins"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/manifest"
)

func (c *cli) listCommand() *cobra.Command {
	var project bool
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the installed plugins",
		Args:    arguments(0, 0),
		RunE: c.action(func(*cobra.Command, []string) error {
			snapshot, err := c.app.PluginRegistry("", "")
			if err != nil {
				return err
			}
			defer c.noteHeldBack(snapshot)
			plugins := slices.DeleteFunc(c.app.DescribePlugins(snapshot), func(p app.Plugin) bool { return project && p.Scope != paths.Project })
			if c.json {
				return printList(c, "plugins", plugins)
			}
			rows := make([][]ui.Styled, len(plugins))
			for i, p := range plugins {
				rows[i] = []ui.Styled{ui.Bold(p.Name), ui.Plain(p.Version), standing(p), ui.Plain(contents(p)), ui.Dim(p.Source)}
			}
			if len(rows) > 0 {
				c.ui.Out.Table([]string{"PLUGIN", "VERSION", "STATUS", "CONTENTS", "SOURCE"}, rows)
			}
			if !slices.ContainsFunc(plugins, func(p app.Plugin) bool { return !builtins.Reserved(p.Name) }) {
				c.ui.Hintf("install a plugin with `agentpkg install owner/repo`")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&project, "project", false, "list only this project's plugins")
	return cmd
}

// standing is a plugin's status, with whatever else sets it apart.
func standing(p app.Plugin) ui.Styled {
	words := []string{string(p.Status)}
	if p.Scope == paths.Project {
		words = append(words, "project")
	}
	if !p.Enabled {
		words = append(words, "disabled")
	} else if p.Inactive != "" {
		words = append(words, p.Inactive)
	}
	switch all := strings.Join(words, ", "); {
	case p.Status == manifest.Failed:
		return ui.Red(all)
	case p.Status == manifest.Partial || !p.Enabled || p.Inactive != "":
		return ui.Yellow(all)
	default:
		return ui.Green(all)
	}
}

// completePlugins offers the installed names to the shell.
func (c *cli) completePlugins(_ *cobra.Command, given []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if a, err := app.New(c.pluginsDir); err == nil {
		names = slices.DeleteFunc(a.PluginNames(), func(name string) bool { return !manifest.ValidName(name) || slices.Contains(given, name) })
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
