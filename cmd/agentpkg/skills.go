package main

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/registry"
)

func (c *cli) skillsCommand() *cobra.Command {
	return group(&cobra.Command{Use: "skills", Short: "List, read, search and import skills"},
		c.skillsListCommand(), c.skillsShowCommand(), c.skillsFindCommand(),
		c.skillsCatalogCommand(), c.skillsToolsCommand(), c.skillsImportCommand())
}

// withSkills completes a command that reads what one agent profile has.
func (c *cli) withSkills(command *cobra.Command, do func(snapshot *registry.Snapshot, args []string) error) *cobra.Command {
	agent := command.Flags().String("agent", "", "see what the agent profile `NAME` sees")
	command.RunE = c.action(func(_ *cobra.Command, args []string) error {
		if err := app.CheckAgent(*agent); err != nil {
			return usageError{err}
		}
		snapshot, err := c.app.Registry(*agent)
		if err != nil {
			return err
		}
		err = do(snapshot, args)
		for _, d := range snapshot.Diagnostics() {
			c.ui.Err.Diagnostic("", d)
		}
		c.noteHeldBack(snapshot)
		return err
	})
	return command
}

func (c *cli) skillsListCommand() *cobra.Command {
	return c.withSkills(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List every skill, with its state and the reason for it",
		Args:    arguments(0, 0),
	}, func(snapshot *registry.Snapshot, _ []string) error {
		if c.json {
			return c.printSkillsJSON(snapshot.Skills())
		}
		rows := make([][]ui.Styled, len(snapshot.Skills()))
		for i, skill := range snapshot.Skills() {
			rows[i] = skillRow(skill)
		}
		c.ui.Out.Table([]string{"SKILL", "STATE", "DESCRIPTION"}, rows)
		return nil
	})
}

type listedSkill struct {
	ID          string         `json:"id"`
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Path        string         `json:"path"`
	State       registry.State `json:"state"`
	Scope       string         `json:"scope"`
	Plugin      string         `json:"plugin,omitempty"`
	Reason      string         `json:"reason,omitempty"`
	Winner      string         `json:"winner,omitempty"`
	Always      bool           `json:"always,omitempty"`
	UserOnly    bool           `json:"userOnly,omitempty"`
	Embedded    bool           `json:"embedded,omitempty"`
}

// printSkillsJSON writes one skill a line, as it goes. With thousands, building
// and indenting the whole document would cost more than finding them did.
func (c *cli) printSkillsJSON(skills []*registry.Skill) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	c.ui.Out.Text("{\"skills\": [\n")
	var listed listedSkill
	for i, s := range skills {
		listed = listedSkill{
			ID: s.ID, Name: s.Name, Description: s.Description, Path: s.Dir, State: s.State,
			Scope: s.Root.Scope, Reason: s.Reason, Always: s.Always, UserOnly: s.UserOnly,
		}
		if s.Plugin != nil {
			listed.Plugin, listed.Embedded = s.Plugin.Name, s.Plugin.Embedded
		}
		if s.Winner != nil {
			listed.Winner = s.Winner.ID
		}
		line.Reset()
		if err := encoder.Encode(&listed); err != nil {
			return err
		}
		// Text spells a control character as JSON does, so the value is unchanged.
		c.ui.Out.Text(string(bytes.TrimSpace(line.Bytes())))
		if i < len(skills)-1 {
			c.ui.Out.Text(",\n")
		}
	}
	c.ui.Out.Text("\n]}\n")
	return nil
}

func skillRow(s *registry.Skill) []ui.Styled {
	id, state := ui.Bold(s.ID), string(s.State)
	switch {
	case s.State == registry.Invalid:
		return []ui.Styled{id, ui.Red(state), ui.Plain(s.Reason)}
	case s.State != registry.Active:
		return []ui.Styled{id, ui.Yellow(state), ui.Plain(s.Reason)}
	case s.UserOnly:
		state += ", user only"
	case s.Always:
		state += ", always"
	}
	return []ui.Styled{id, ui.Green(state), ui.Plain(s.Description)}
}

func (c *cli) skillsShowCommand() *cobra.Command {
	return c.withSkills(&cobra.Command{
		Use:   "show SKILL [ARGUMENT...]",
		Short: "Print a skill's instructions, folder and file names",
		Long: `Print a skill's instructions, folder and file names.

SKILL is a short name or an id. The arguments stand in for $ARGUMENTS, and the
variables for the skill's folder and its plugin's root are filled in.`,
		Args: arguments(1, -1),
	}, func(snapshot *registry.Snapshot, args []string) error {
		content, err := snapshot.Load(args[0], strings.Join(args[1:], " "), registry.Reader)
		if err != nil {
			return err
		}
		skill := content.Skill
		if !skill.Enabled() {
			c.ui.Warnf("`%s` is %s: %s", skill.ID, skill.State, skill.Reason)
		}
		if !c.json {
			c.printSkill(content)
			return nil
		}
		return ui.JSON(c.ui, struct {
			ID          string         `json:"id"`
			Name        string         `json:"name"`
			Description string         `json:"description"`
			Path        string         `json:"path"`
			State       registry.State `json:"state"`
			Body        string         `json:"body"`
			Files       []string       `json:"files"`
			MoreFiles   bool           `json:"moreFiles,omitempty"`
			Revision    string         `json:"revision"`
		}{skill.ID, skill.Name, skill.Description, skill.Dir, skill.State, content.Body, content.Files, content.MoreFiles, content.Revision})
	})
}

func (c *cli) printSkill(content *registry.Content) {
	skill, out := content.Skill, c.ui.Out
	out.Linef("%s: %s", ui.Bold(skill.ID), skill.Description)
	if skill.Plugin == nil || !skill.Plugin.Embedded {
		out.Linef("%s %s", ui.Dim("Folder:"), skill.Dir)
	}
	files := content.Files
	if content.MoreFiles {
		files = append(slices.Clip(files), "and more")
	}
	if len(files) > 0 {
		out.Linef("%s %s", ui.Dim("Files:"), strings.Join(files, ", "))
	}
	out.Text("\n" + strings.Trim(content.Body, "\n") + "\n")
}

func (c *cli) skillsCatalogCommand() *cobra.Command {
	var budget int
	command := c.withSkills(&cobra.Command{
		Use:   "catalog",
		Short: "Print the index of skills for a system prompt",
		Args:  arguments(0, 0),
	}, func(snapshot *registry.Snapshot, _ []string) error {
		if budget < 1 {
			return usagef("`--budget` must be at least 1")
		}
		catalog := snapshot.Catalog(budget)
		if !c.json {
			c.ui.Out.Text(catalog.Text)
			return nil
		}
		return ui.JSON(c.ui, struct {
			Text string `json:"text"`
			app.CatalogCost
		}{catalog.Text, app.CostOf(catalog, budget)})
	})
	command.Flags().IntVar(&budget, "budget", registry.DefaultBudget, "spend at most about `N` tokens on the index")
	return command
}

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
you have not run "agentpkg disable --tool NAME". Name a host's tools to see only those.`,
	}, func(snapshot *registry.Snapshot, names []string) error {
		if slices.Sort(names); len(names) == 0 {
			names = snapshot.ToolNames()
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
			return ui.JSON(c.ui, map[string][]tool{"tools": tools})
		}
		if c.ui.Out.Table([]string{"TOOL", "STATE", "SKILLS"}, rows); len(rows) == 0 {
			c.ui.Err.Linef("No enabled skill attaches a tool")
		}
		return nil
	})
}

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
			return ui.JSON(c.ui, map[string][]match{"matches": matches})
		}
		for _, m := range matches {
			c.ui.Out.Table(nil, [][]ui.Styled{{ui.Bold(m.ID), ui.Plain(text.OneLine(m.Description))}})
			c.ui.Out.Linef("  %.2f  %s", m.Score, ui.Dim(strings.Join(m.Reasons, "; ")))
		}
		if len(matches) == 0 {
			c.ui.Err.Linef("No skill matches")
		}
		return nil
	})
	command.Flags().IntVar(&limit, "limit", registry.DefaultLimit, "show at most `N` matches")
	command.Flags().BoolVar(&all, "all", false, "also search the skills that are hidden from the model")
	return command
}
