package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
)

// cli is what every command works with.
type cli struct {
	ui *ui.Console
	// app is set before a command's function is called.
	app *app.App
	// json and pluginsDir are the flags that every command takes.
	json       bool
	pluginsDir string
	// home and projectDir are the flags of the commands that clients launch.
	home, projectDir string
	// started says that the command line was understood.
	started bool
}

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// A usageError is a fault in the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// action makes a command's RunE. It sets up the app first.
func (c *cli) action(do func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c.started = true
		if err := c.openApp(); err != nil {
			return err
		}
		c.app.Waiting = func() { c.ui.Progressf("Waiting for another agentpkg to finish") }
		if err := c.app.Recover(); err != nil {
			c.ui.Warnf("cannot tidy up after an interrupted command: %s", err)
		}
		defer c.keepLinksInStep(cmd)
		return do(cmd, args)
	}
}

// launchFlags lets a client's configuration say which store and project it means,
// since the client may start us anywhere and with any environment.
func (c *cli) launchFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.home, "home", "", "use `DIR` as AGENTPKG_HOME")
	cmd.Flags().StringVar(&c.projectDir, "project-dir", "", "mean the project in `DIR`, wherever this starts")
}

func (c *cli) openApp() (err error) {
	if c.home != "" {
		if err := os.Setenv("AGENTPKG_HOME", c.home); err != nil {
			return err
		}
	}
	if c.app, err = app.New(c.pluginsDir); err == nil && c.projectDir != "" {
		c.app.Paths.Project, err = rootfs.RealPath(c.projectDir)
	}
	return err
}

// group makes a command that only holds others.
func group(command *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	command.AddCommand(subcommands...)
	command.Args = cobra.ArbitraryArgs
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		var names []string
		for _, subcommand := range cmd.Commands() {
			names = append(names, subcommand.Name())
		}
		return fault.WithHint(usagef("unknown command `%s`", args[0]), "%s", text.DidYouMean(args[0], names, "run `"+cmd.CommandPath()+" --help`"))
	}
	return command
}

// arguments checks how many arguments there are. A negative most is no bound.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		var err error
		switch {
		case len(args) < least:
			err = errors.New("an argument is missing")
		case most >= 0 && len(args) > most:
			err = fmt.Errorf("unexpected argument `%s`", args[most])
		default:
			return nil
		}
		return fault.WithHint(err, "the form is `%s`", cmd.UseLine())
	}
}

// confirm asks before something that cannot be taken for granted. Without a
// terminal it returns the refusal, which names the flag.
func (c *cli) confirm(cmd *cobra.Command, refusal error, question string) error {
	if !c.ui.Interactive() {
		return refusal
	}
	c.ui.Err.Linef("%s", refusal)
	agreed, err := c.ui.Confirm(cmd.Context(), "%s", question)
	if err == nil && !agreed {
		return ui.ErrCancelled
	}
	return err
}

// printList writes the JSON result {key: [items]}.
func printList[T any](c *cli, key string, items []T) error {
	return ui.JSON(c.ui, map[string][]T{key: ui.Array(items)})
}

func rowsOf[T any](items []T, row func(T) []ui.Styled) [][]ui.Styled {
	rows := make([][]ui.Styled, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}
