package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

type setFlags struct {
	scopeFlags
	env          string
	stdin, unset bool
}

// A boundVariable is one line of the result. It has no value.
type boundVariable struct {
	Name string `json:"name"`
	app.Binding
}

func (c *cli) mcpSetCommand() *cobra.Command {
	var flags setFlags
	cmd := &cobra.Command{
		Use:   "set SERVER [NAME | NAME=VALUE]...",
		Short: "Give a server a token or another value that it needs",
		Long: `Bind a server's variable to a stored secret, or to an environment variable.
The value is asked for on a terminal, and otherwise read from stdin. With no NAME,
each missing variable is asked for. A plugin's name binds it for all its servers.`,
		Example: `  agentpkg mcp set github/github GITHUB_TOKEN
  gh auth token | agentpkg mcp set github/github GITHUB_TOKEN
  agentpkg mcp set github/github GITHUB_TOKEN --env GH_TOKEN
  agentpkg mcp set sentry REGION=eu`,
		Args:              arguments(1, -1),
		ValidArgsFunction: c.completeServers,
		RunE:              c.action(func(cmd *cobra.Command, args []string) error { return c.setVariables(cmd, &flags, args[0], args[1:]) }),
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.env, "env", "", "read it from the environment variable `NAME` at each start")
	cmd.Flags().BoolVar(&flags.stdin, "stdin", false, "read the value from stdin, even on a terminal")
	cmd.Flags().BoolVar(&flags.unset, "unset", false, "forget the value")
	cmd.MarkFlagsMutuallyExclusive("env", "stdin", "unset")
	return cmd
}

func (f *setFlags) check(cmd *cobra.Command, given []string, interactive bool) error {
	unvalued := 0
	for _, arg := range given {
		if !strings.Contains(arg, "=") {
			unvalued++
		}
	}
	switch withEnv := cmd.Flags().Changed("env"); {
	case withEnv && !mcpconfig.IsVariableName(f.env):
		return fault.WithHint(usagef("`--env` takes the name of an environment variable"), "give the name alone, with no `$`")
	case (withEnv || f.stdin || f.unset) && (unvalued < len(given) || unvalued == 0):
		return usagef("`--env`, `--stdin` and `--unset` go with a NAME that has no value")
	case len(given) == 0 && !interactive:
		return fault.WithHint(usagef("an argument is missing"), "name the variable; `agentpkg mcp list` shows which are needed")
	case unvalued > 1 && !f.unset && (withEnv || f.stdin || !interactive):
		return fault.WithHint(usagef("one value cannot go to several variables"), "write `NAME=VALUE`, or give one NAME and its value on stdin or with `--env`")
	}
	return nil
}

func (c *cli) setVariables(cmd *cobra.Command, flags *setFlags, ref string, given []string) error {
	if err := flags.check(cmd, given, c.ui.Interactive()); err != nil {
		return err
	}
	target, err := c.app.FindSettable(flags.scope(), ref)
	if err != nil {
		return err
	}
	if len(given) == 0 {
		given = target.Missing
		if len(given) == 0 {
			c.ui.Err.Linef("`%s` has every value that it needs", ref)
		}
	}
	variables := make([]mcpconfig.Variable, len(given))
	for i, arg := range given {
		name, _, _ := strings.Cut(arg, "=")
		if variables[i], err = target.Variable(name); err != nil {
			return err
		}
	}
	var bound []boundVariable
	for i, variable := range variables {
		binding, err := c.bind(cmd, flags, target, variable, given[i])
		if err != nil {
			return err
		}
		bound = append(bound, boundVariable{variable.Name, binding})
		if !c.json {
			c.printBinding(ref, variable.Name, binding)
		}
	}
	if c.json {
		return printList(c, "variables", bound)
	}
	if server, err := c.app.FindServer("", flags.scope(), ref); err == nil && server.State != app.ServerReady && !flags.unset {
		c.ui.Hintf("%s; %s", server.Reason, server.Hint)
	}
	return nil
}

func (c *cli) bind(cmd *cobra.Command, flags *setFlags, target *app.Settable, variable mcpconfig.Variable, arg string) (_ app.Binding, err error) {
	ctx := cmd.Context()
	_, value, valued := strings.Cut(arg, "=")
	switch {
	case flags.unset:
		return app.Binding{}, target.Unset(ctx, variable.Name)
	case flags.env != "":
		return app.Binding{Env: flags.env}, target.BindEnv(ctx, variable.Name, flags.env)
	case !valued:
		label := variable.Name
		if variable.Description != "" {
			label += " (" + variable.Description + ")"
		}
		if value, err = c.readSecret(cmd, label, flags.stdin); err != nil {
			return app.Binding{}, err
		}
	}
	if value == "" {
		return app.Binding{}, fault.WithHint(fmt.Errorf("no value was given for `%s`", variable.Name), "pipe it to stdin, or pass `--env NAME`; `--unset` forgets a value")
	}
	return app.Binding{Stored: true}, target.Store(ctx, variable.Name, value)
}

// readSecret asks on a terminal, without echo, and otherwise reads all of stdin.
func (c *cli) readSecret(cmd *cobra.Command, label string, fromStdin bool) (string, error) {
	if !fromStdin && term.IsTerminal(int(os.Stdin.Fd())) {
		value, err := c.ui.Secret(cmd.Context(), "%s:", label)
		return strings.TrimSpace(value), err
	}
	data, err := readStdin(limits.Secret)
	return strings.TrimSpace(string(text.Decode(data))), err
}

func (c *cli) printBinding(ref, name string, binding app.Binding) {
	switch {
	case binding.Stored:
		c.ui.Out.Linef("Stored `%s` for `%s`", ui.Bold(name), ref)
	case binding.Env != "":
		c.ui.Out.Linef("Bound `%s` to the environment variable `%s` for `%s`", ui.Bold(name), binding.Env, ref)
	default:
		c.ui.Out.Linef("Unset `%s` for `%s`", ui.Bold(name), ref)
	}
}
