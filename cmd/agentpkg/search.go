package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
)

func (c *cli) searchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "search QUERY",
		Short: "Search the saved marketplaces for plugins",
		Args:  arguments(1, -1),
		RunE: c.action(func(cmd *cobra.Command, args []string) error {
			fetcher := c.fetcher(false)
			defer fetcher.Close()
			marketplaces, err := c.app.Marketplaces(cmd.Context(), fetcher)
			if err != nil {
				return err
			}
			var failures []error
			for _, m := range marketplaces {
				if m.Err != nil {
					failures = append(failures, fmt.Errorf("marketplace `%s`: %w", m.Name, m.Err))
				}
			}
			query := strings.Join(args, " ")
			matches := app.Search(marketplaces, query)
			if c.json {
				failures = append(failures, printList(c, "matches", matches))
			} else {
				c.printMatches(matches)
			}
			if len(marketplaces) == 0 {
				c.suggestMarketplaces()
			} else if len(matches) == 0 {
				c.ui.Err.Linef("No plugin matches `%s`", query)
			}
			return errors.Join(failures...)
		}),
	}
}

func (c *cli) printMatches(matches []app.Match) {
	if len(matches) == 0 {
		return
	}
	rows := make([][]ui.Styled, len(matches))
	for i, m := range matches {
		rows[i] = []ui.Styled{ui.Bold(m.Name + "@" + m.Marketplace), ui.Plain(text.OneLine(cmp.Or(m.Unavailable, m.Description)))}
	}
	c.ui.Out.Table([]string{"PLUGIN", "DESCRIPTION"}, rows)
}
