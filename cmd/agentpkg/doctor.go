package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/schemas"
)

func (c *cli) doctorCommand() *cobra.Command {
	var options app.DoctorOptions
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check everything, and give the fix for each problem",
		Args:  arguments(0, 0),
		RunE: c.action(func(cmd *cobra.Command, _ []string) error {
			if err := app.CheckAgent(options.Agent); err != nil {
				return usageError{err}
			}
			options.Host.Version = version()
			health := c.app.Doctor(cmd.Context(), options)
			if !c.json {
				c.printHealth(health)
			} else if err := ui.JSON(c.ui, health); err != nil {
				return err
			}
			if schemas.HasErrors(health.Diagnostics) {
				return errReported
			}
			return nil
		}),
	}
	command.Flags().StringVar(&options.Agent, "agent", "", "check what the agent profile `NAME` sees")
	command.Flags().BoolVar(&options.Connect, "connect", false, "also start each server that is ready, and list its tools")
	command.Flags().DurationVar(&options.Host.StartTimeout, "timeout", 0, "with --connect, wait this long for a server (default 30s)")
	return command
}

func (c *cli) printHealth(h app.Health) {
	out := c.ui.Out
	section := func(title string, rows [][]ui.Styled) {
		if len(rows) > 0 {
			out.Linef("%s", ui.Bold(title))
			out.Table(nil, rows)
			out.Linef("")
		}
	}
	section("Plugins", rowsOf(h.Plugins, pluginHealthRow))
	section("Servers", rowsOf(h.Servers, serverHealthRow))
	section("Roots, in order of precedence", rowsOf(h.Roots, rootRow))
	section("Collisions", rowsOf(h.Collisions, collisionRow))

	var states []string
	for _, state := range slices.Sorted(maps.Keys(h.Skills)) {
		states = append(states, fmt.Sprintf("%d %s", h.Skills[state], state))
	}
	out.Linef("%s    %s", ui.Bold("Skills:"), cmp.Or(strings.Join(states, ", "), "none"))
	out.Linef("%s about %d tokens: %d listed, %d pinned, %d not shown", ui.Bold("Catalogue:"), h.Catalog.Tokens, h.Catalog.Listed, h.Catalog.Pinned, h.Catalog.Omitted)
	switch {
	case h.Trust.Trusted:
		out.Linef("%s   `%s` is trusted", ui.Bold("Project:"), h.Trust.Project)
	case h.Trust.Project != "":
		out.Linef("%s   `%s` is not trusted", ui.Bold("Project:"), h.Trust.Project)
	}
	out.Linef("")

	counts := map[schemas.Severity]int{}
	for _, d := range h.Diagnostics {
		counts[d.Severity]++
		out.Diagnostic("", d)
	}
	status := ui.Green(h.Status)
	if counts[schemas.Error] > 0 {
		status = ui.Red(h.Status)
	}
	if len(h.Diagnostics) > 0 {
		out.Linef("")
	}
	out.Linef("%s %s (%s, %s)", ui.Bold("Status:"), status, text.Count(counts[schemas.Error], "error"), text.Count(counts[schemas.Warning], "warning"))
}

func pluginHealthRow(p app.PluginHealth) []ui.Styled {
	details := []string{contents(p.Plugin)}
	if skipped := slices.Concat(p.SkippedSkills, p.SkippedServers); len(skipped) > 0 {
		details = append(details, "skipped "+text.SomeOf(skipped))
	}
	if p.Edits != nil {
		details = append(details, text.Count(len(p.Edits.All()), "local edit"))
	}
	return []ui.Styled{ui.Plain("  " + p.Name), ui.Plain(p.Version), standing(p.Plugin), ui.Plain(strings.Join(details, "; "))}
}

func rootRow(root app.RootHealth) []ui.Styled {
	holds := ui.Plain(text.Count(root.Skills, "skill"))
	switch {
	case !root.Exists && root.Skills > 0:
		holds = ui.Plain(text.Count(root.Skills, "skill") + ", embedded")
	case !root.Exists:
		holds = ui.Dim("absent")
	case !root.Trusted:
		holds = ui.Yellow(text.Count(root.Skills, "skill") + ", held back")
	}
	return []ui.Styled{ui.Plain("  " + root.Scope), holds, ui.Plain(root.Path)}
}

func collisionRow(collision app.Collision) []ui.Styled {
	outcome := ui.Yellow("tie: " + strings.Join(collision.Skills, ", "))
	if collision.Winner != "" {
		outcome = ui.Plain(collision.Winner + " shadows " + strings.Join(collision.Skills[1:], ", "))
	}
	return []ui.Styled{ui.Plain("  " + collision.Name), outcome}
}
