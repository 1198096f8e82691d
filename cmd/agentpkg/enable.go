package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/internal/ui"
)

// switchOptions are the flags of enable and disable.
type switchOptions struct {
	agent string
	tools []string
	value state.Switch
}

func (c *cli) enableCommand() *cobra.Command {
	command := c.switchCommand(state.On, &cobra.Command{
		Use:               "enable [PLUGIN | PLUGIN:SKILL | PLUGIN/SERVER]...",
		ValidArgsFunction: c.completePlugins,
		Short:             "Switch a plugin, skill, server or tool on",
		Example: `  agentpkg enable superpowers
  agentpkg enable my-skills:house-style --always
  agentpkg enable --tool execute`,
	})
	command.Flags().Bool("always", false, "pin the skill's body into the catalogue, until it is enabled without this")
	return command
}

func (c *cli) disableCommand() *cobra.Command {
	return c.switchCommand(state.Off, &cobra.Command{
		Use:               "disable [PLUGIN | PLUGIN:SKILL | PLUGIN/SERVER]...",
		ValidArgsFunction: c.completePlugins,
		Short:             "Switch a plugin, skill, server or tool off, and keep it",
		Example: `  agentpkg disable superpowers
  agentpkg disable builtins:deep-research --agent reviewer
  agentpkg disable github/github --tool delete_file
  agentpkg disable --tool manage_skills`,
	})
}

func (c *cli) switchCommand(value state.Switch, command *cobra.Command) *cobra.Command {
	options := switchOptions{value: value}
	command.Flags().StringVar(&options.agent, "agent", "", "only for the agent profile `NAME`")
	command.Flags().StringArrayVar(&options.tools, "tool", nil, "switch the tool `NAME` (repeats)")
	command.RunE = c.action(func(cmd *cobra.Command, targets []string) error {
		if always, _ := cmd.Flags().GetBool("always"); always {
			options.value = state.Always
		}
		switch err := app.CheckAgent(options.agent); {
		case err != nil:
			return usageError{err}
		case len(targets)+len(options.tools) == 0:
			return fault.WithHint(usagef("an argument is missing"), "name a plugin or a skill, or give `--tool NAME`")
		case len(options.tools) > 0 && options.value == state.Always:
			return usagef("`--always` is for skills, not tools")
		case len(options.tools) > 0 && (len(targets) > 1 || len(targets) == 1 && strings.Contains(targets[0], ":") && !app.NamesServer(targets[0])):
			return fault.WithHint(usagef("`--tool` cannot go with a skill, or with several targets"), "give `--tool NAME` alone, or with one `PLUGIN/SERVER`")
		}
		return c.setSwitches(cmd, targets, options)
	})
	return command
}

func (c *cli) setSwitches(cmd *cobra.Command, targets []string, options switchOptions) error {
	set := c.app.SetSwitch
	if len(targets) == 0 {
		set, targets = c.app.SetToolSwitch, options.tools
	} else if server := targets[0]; len(options.tools) > 0 {
		targets = options.tools
		set = func(ctx context.Context, agent, tool string, value state.Switch) (app.Switched, error) {
			return c.app.SetServerSwitch(ctx, agent, server, tool, value)
		}
	}
	var switched []app.Switched
	var failures []error
	for _, target := range targets {
		done, err := set(cmd.Context(), options.agent, target, options.value)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		switched = append(switched, done)
		if !c.json {
			c.printSwitched(done)
		}
	}
	if c.json {
		failures = append(failures, printList(c, "switches", switched))
	}
	return errors.Join(failures...)
}

func (c *cli) printSwitched(done app.Switched) {
	verb, suffix := "Enabled", ""
	switch done.Value {
	case state.Off:
		verb = "Disabled"
	case state.Always:
		suffix = ", with its body in the catalogue"
	case state.On:
	}
	if done.Agent != "" {
		suffix = " for `" + done.Agent + "`" + suffix
	}
	c.ui.Out.Linef("%s the %s `%s`%s", verb, done.Kind, ui.Bold(done.Target), suffix)
	if done.Caveat != "" {
		c.ui.Warnf("%s", done.Caveat)
	}
}
