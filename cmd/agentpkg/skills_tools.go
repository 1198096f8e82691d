package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/registry"
)

func (c *cli) skillsToolsCommand() *cobra.Command {
	type tool struct {
		Name   string   `json:"name"`
		Skills []string `json:"skills"`
		Rules  []string `json:"rules,omitempty"`
		Bound  bool     `json:"bound"`
		Vetoed bool     `json:"vetoed"`
	}
	return c.withSkills(&cobra.Command{
		Use:   "tools [TOOL...]",
		Short: "List each tool with the skills that attach it",
		Long: `List each tool with the skills that attach it.

A host binds one of its tools when an enabled skill's allowed-tools names it and
you have not run "agentpkg disable --tool NAME". Name your host's tools; the default is
the usual tools of agents, and those of MCP servers.`,
	}, func(snapshot *registry.Snapshot, names []string) error {
		slices.Sort(names)
		if len(names) == 0 {
			var unknown []string
			if names, unknown = app.KnownTools(snapshot); len(unknown) > 0 {
				c.ui.Warnf("some names in `allowed-tools` are unknown, and attach nothing: %s", text.SomeOf(unknown))
				c.ui.Hintf("if your agent has such tools, name them: `agentpkg skills tools TOOL...`")
			}
		}
		tools, rows := []tool{}, [][]ui.Styled{}
		for _, grant := range snapshot.Grants(slices.Compact(names)) {
			ids := registry.IDs(grant.Skills)
			state := ui.Green("bound")
			if grant.Vetoed {
				state = ui.Yellow("vetoed")
			} else if !grant.Bound() {
				state = ui.Dim("unattached")
			}
			tools = append(tools, tool{grant.Tool, ids, grant.Rules, grant.Bound(), grant.Vetoed})
			rows = append(rows, []ui.Styled{ui.Bold(grant.Tool), state, ui.Plain(strings.Join(ids, ", "))})
		}
		if c.json {
			return printList(c, "tools", tools)
		}
		c.ui.Out.Table([]string{"TOOL", "STATE", "SKILLS"}, rows)
		if len(rows) == 0 {
			c.ui.Err.Linef("No enabled skill attaches a tool")
		}
		return nil
	})
}
