package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
)

func (c *cli) marketplaceCommand() *cobra.Command {
	return group(&cobra.Command{Use: "marketplace", Short: "Save marketplaces, to search them and install by name"},
		c.marketplaceAddCommand(),
		&cobra.Command{Use: "list", Short: "List the saved marketplaces", Args: arguments(0, 0), RunE: c.action(c.listMarketplaces)},
		&cobra.Command{Use: "update [NAME...]", Short: "Read saved marketplaces afresh", RunE: c.action(c.updateMarketplaces)},
		&cobra.Command{Use: "remove NAME...", Short: "Forget marketplaces; their installed plugins stay", Args: arguments(1, -1), RunE: c.action(c.removeMarketplaces)},
	)
}

func (c *cli) marketplaceAddCommand() *cobra.Command {
	var flags sourceFlags
	var name string
	cmd := &cobra.Command{
		Use:     "add SOURCE",
		Short:   "Save a marketplace",
		Example: "  agentpkg marketplace add anthropics/claude-plugins-official",
		Args:    arguments(1, 1),
		RunE: c.action(func(cmd *cobra.Command, args []string) error {
			spec, err := source.Parse(args[0], c.app.Paths.WorkDir)
			if err != nil {
				return err
			}
			fetcher := c.fetcher(flags.offline)
			defer fetcher.Close()
			m, err := c.app.AddMarketplace(cmd.Context(), fetcher, flags.apply(spec), name)
			if err != nil {
				return err
			}
			return c.printMarketplaces([]app.Marketplace{m}, func(int) string { return "added" })
		}),
	}
	cmd.Flags().StringVar(&name, "as", "", "save it under the name `NAME`")
	flags.register(cmd)
	return cmd
}

func (c *cli) listMarketplaces(cmd *cobra.Command, _ []string) error {
	fetcher := c.fetcher(false)
	defer fetcher.Close()
	marketplaces, err := c.app.Marketplaces(cmd.Context(), fetcher)
	if err != nil {
		return err
	}
	if len(marketplaces) == 0 {
		c.suggestMarketplaces()
	}
	return c.printMarketplaces(marketplaces, func(int) string { return "" })
}

func (c *cli) updateMarketplaces(cmd *cobra.Command, names []string) error {
	fetcher := c.fetcher(false)
	defer fetcher.Close()
	before, after, err := c.app.UpdateMarketplaces(cmd.Context(), fetcher, names)
	if err != nil {
		return err
	}
	if len(after) == 0 {
		c.suggestMarketplaces()
	}
	return c.printMarketplaces(after, func(i int) string {
		if before[i].Source.Pin == after[i].Source.Pin {
			return "current"
		}
		return "updated"
	})
}

func (c *cli) removeMarketplaces(cmd *cobra.Command, names []string) error {
	removed, err := c.app.RemoveMarketplaces(cmd.Context(), names)
	if err != nil {
		return err
	}
	return c.printMarketplaces(removed, func(int) string { return "removed" })
}

type marketplaceJSON struct {
	Name    string `json:"name"`
	Source  string `json:"source"`
	Pin     string `json:"pin,omitempty"`
	Plugins int    `json:"plugins"`
	State   string `json:"state,omitempty"`
}

// printMarketplaces shows each marketplace with what became of it, and fails if any was unreachable.
func (c *cli) printMarketplaces(marketplaces []app.Marketplace, state func(i int) string) error {
	var failures []error
	list, rows := make([]marketplaceJSON, len(marketplaces)), make([][]ui.Styled, len(marketplaces))
	for i, m := range marketplaces {
		list[i] = marketplaceJSON{m.Name, m.Source.String(), m.Source.Pin, len(m.Entries), state(i)}
		if m.Err != nil {
			list[i].State, failures = "unreachable", append(failures, fmt.Errorf("%s: %w", m.Name, m.Err))
		}
		count := ""
		if len(m.Entries) > 0 {
			count = text.Count(len(m.Entries), "plugin")
		}
		rows[i] = []ui.Styled{ui.Bold(m.Name), ui.Plain(list[i].State), ui.Plain(count), ui.Dim(list[i].Source)}
	}
	if c.json {
		failures = append(failures, printList(c, "marketplaces", list))
	} else {
		c.ui.Out.Table(nil, rows)
	}
	return errors.Join(failures...)
}

func (c *cli) suggestMarketplaces() {
	c.ui.Hintf("no marketplace is saved yet; these public ones are well known:")
	for _, repository := range []string{
		"anthropics/claude-plugins-official", "openai/plugins", "github/awesome-copilot", "anthropics/skills", "wshobson/agents",
	} {
		c.ui.Err.Linef("  agentpkg marketplace add %s", repository)
	}
}
