package main

import (
	"bytes"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/registry"
)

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
		c.ui.Out.Table([]string{"SKILL", "STATE", "DESCRIPTION"}, rowsOf(snapshot.Skills(), skillRow))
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
