package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

func (c *cli) mcpToolsCommand() *cobra.Command {
	var flags clientFlags
	cmd := &cobra.Command{
		Use:               "tools SERVER",
		Short:             "Start a server, and list its tools",
		Args:              arguments(1, 1),
		ValidArgsFunction: c.completeServers,
		RunE: c.action(func(cmd *cobra.Command, args []string) error {
			return c.withClient(cmd, &flags, args[0], func(server *app.Server, client *host.Client) error {
				c.ui.Progressf("Connecting to %s", server.Name())
				tools, err := client.Tools(cmd.Context())
				if err != nil {
					return err
				}
				return c.printTools(server, client, tools)
			})
		}),
	}
	flags.register(cmd)
	return cmd
}

func (c *cli) printTools(server *app.Server, client *host.Client, tools []host.Tool) error {
	definitions, fullNames := []json.RawMessage{}, map[string]string{}
	var rows [][]ui.Styled
	for _, tool := range tools {
		definition := client.Mask(tool.Definition)
		definitions, fullNames[tool.Name] = append(definitions, definition), tool.FullName()
		rows = append(rows, []ui.Styled{ui.Bold(tool.Name), ui.Plain(text.OneLine(wire.Fields(definition).Text("description")))})
	}
	if c.json {
		return ui.JSON(c.ui, struct {
			ID        string            `json:"id"`
			Tools     []json.RawMessage `json:"tools"`
			FullNames map[string]string `json:"fullNames"`
			Vetoed    []string          `json:"vetoed"`
		}{server.ID, definitions, fullNames, server.Vetoed})
	}
	if len(rows) == 0 {
		c.ui.Err.Linef("No tools")
	} else {
		c.ui.Out.Table([]string{"TOOL", "DESCRIPTION"}, rows)
	}
	if len(server.Vetoed) > 0 {
		c.ui.Err.Linef("%s switched off", text.Count(len(server.Vetoed), "tool"))
	}
	return nil
}
