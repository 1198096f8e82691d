package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/registry"
)

func (c *cli) skillsFindCommand() *cobra.Command {
	type match struct {
		ID          string   `json:"id"`
		Name        string   `json:"name"`
		Description string   `json:"description"`
		Score       float64  `json:"score"`
		Reasons     []string `json:"reasons"`
	}
	var limit int
	var all bool
	command := c.withSkills(&cobra.Command{
		Use:     "find QUERY...",
		Aliases: []string{"search"},
		Short:   "Search the skills, and say why each matches",
		Example: "  agentpkg skills find merge two PDF files\n  agentpkg skills find /deploy",
		Args:    arguments(1, -1),
	}, func(snapshot *registry.Snapshot, words []string) error {
		query := registry.Query{Text: strings.Join(words, " "), Limit: limit, Audience: registry.User}
		if all {
			query.Audience = registry.Reader
		}
		if limit < 1 {
			return usagef("`--limit` must be at least 1")
		}
		matches := []match{}
		for _, m := range snapshot.Find(query) {
			matches = append(matches, match{m.Skill.ID, m.Skill.Name, m.Skill.Description, m.Score, m.Reasons})
		}
		if c.json {
			return printList(c, "matches", matches)
		}
		for _, m := range matches {
			c.ui.Out.Table(nil, [][]ui.Styled{{ui.Bold(m.ID), ui.Plain(text.OneLine(m.Description))}})
			c.ui.Out.Linef("  %.2f  %s", m.Score, ui.Dim(strings.Join(m.Reasons, "; ")))
		}
		if len(matches) == 0 {
			c.ui.Err.Linef("No skill matches")
		}
		query.Audience = registry.Reader
		if !all && slices.ContainsFunc(snapshot.Find(query), func(m registry.Match) bool { return m.Skill.UserOnly && !strings.ContainsAny(query.Text, "/$") }) {
			c.ui.Hintf("skills that only you can start also match; `--all` shows them")
		}
		return nil
	})
	command.Flags().IntVar(&limit, "limit", registry.DefaultLimit, "show at most `N` matches")
	command.Flags().BoolVar(&all, "all", false, "also search the skills that are hidden from the model")
	return command
}
