package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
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
