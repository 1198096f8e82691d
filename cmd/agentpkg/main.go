// Agentpkg installs agent plugins from any ecosystem, and makes them work in
// every agent. Run "agentpkg help" for its commands.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/fault"
	_ "github.com/agentpkg/agentpkg/internal/prefault" // It works as the program starts.
	"github.com/agentpkg/agentpkg/internal/sandbox"
	"github.com/agentpkg/agentpkg/internal/ui"
)

func main() {
	sandbox.Enter()
	paceCollector()
	os.Exit(run())
}

// run returns the exit status: 0 on success, 1 on failure, 2 on wrong usage.
func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first Ctrl-C asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)

	c := &cli{ui: ui.New(os.Stdin, os.Stdout, os.Stderr)}
	command, err := c.rootCommand().ExecuteContextC(ctx)
	if flushErr := c.ui.Flush(); err == nil {
		err = flushErr
	}
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	return c.report(command, err)
}

func (c *cli) report(command *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if errors.Is(err, errReported) {
		return 1
	}
	c.ui.Error(err)
	// Whatever cobra refuses, it refuses before a command starts.
	if _, wrongUsage := errors.AsType[usageError](err); wrongUsage || !c.started {
		if fault.Hint(err) == "" {
			c.ui.Hintf("run `%s --help`", command.CommandPath())
		}
		return 2
	}
	return 1
}
