package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

func (c *cli) mcpCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "mcp",
		Short: "Add, set up and use MCP servers",
		Long: `Add, set up and use the MCP servers of your plugins.
A SERVER is PLUGIN/KEY, or just PLUGIN when it has one server.`,
	}, c.mcpListCommand(), c.mcpAddCommand(), c.mcpSetCommand(), c.mcpLoginCommand(), c.mcpLogoutCommand(),
		c.mcpToolsCommand(), c.mcpCallCommand(), c.mcpRunCommand())
}

func (c *cli) mcpListCommand() *cobra.Command {
	var agent string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the servers, and what each still needs",
		Args:  arguments(0, 0),
		RunE: c.action(func(*cobra.Command, []string) error {
			servers, err := c.allServers(agent)
			if err != nil {
				return err
			}
			if c.json {
				return printList(c, "servers", servers)
			}
			c.printServers(servers)
			return nil
		}),
	}
	cmd.Flags().StringVar(&agent, "agent", "", "as the agent profile `NAME` sees them")
	return cmd
}

func (c *cli) allServers(agent string) ([]*app.Server, error) {
	snapshot, err := c.app.PluginRegistry(agent, "")
	if err != nil {
		return nil, err
	}
	for _, plugin := range snapshot.Plugins() {
		if err := app.ServersFault(plugin); err != nil && plugin.Active() {
			c.ui.Warnf("%s", err)
		}
	}
	return c.app.Servers(snapshot, agent)
}

func (c *cli) printServers(servers []*app.Server) {
	if len(servers) == 0 {
		c.ui.Err.Linef("No servers")
		c.ui.Hintf("install a plugin that has one, or run `agentpkg mcp add NAME URL`")
		return
	}
	c.ui.Out.Table([]string{"SERVER", "TRANSPORT", "STATE", ""}, rowsOf(servers, func(s *app.Server) []ui.Styled { return serverRow("", s) }))
	for _, state := range []app.ServerState{app.ServerUnapproved, app.ServerNeedsInput} {
		if i := slices.IndexFunc(servers, func(s *app.Server) bool { return s.State == state }); i >= 0 {
			c.ui.Hintf("%s", servers[i].Hint)
		}
	}
}

func serverRow(indent string, s *app.Server) []ui.Styled {
	state, detail := ui.Yellow(string(s.State)), serverTarget(s.Config)
	switch s.State {
	case app.ServerReady:
		state = ui.Green(string(s.State))
	case app.ServerDisabled:
		state, detail = ui.Dim(string(s.State)), s.Reason
	case app.ServerInvalid:
		state, detail = ui.Red(string(s.State)), s.Reason
	case app.ServerNeedsInput, app.ServerUnapproved:
		if len(s.Missing) > 0 {
			detail = "needs " + strings.Join(s.Missing, ", ") + " for " + detail
		}
	}
	return []ui.Styled{ui.Plain(indent + s.Name()), ui.Plain(string(s.Transport)), state, ui.Plain(detail)}
}

func serverHealthRow(s app.ServerHealth) []ui.Styled {
	row := serverRow("  ", s.Server)
	switch tried := s.Connection; {
	case tried == nil:
	case tried.OK:
		row[2], row[3] = ui.Green("connected"), ui.Plain(text.Count(tried.Tools, "tool")+", MCP "+tried.Revision)
	default:
		row[2] = ui.Red("failed")
	}
	return row
}

// serverTarget is a server's command line or URL, as its package has it.
func serverTarget(config mcpconfig.Server) string {
	if config.Transport == mcpconfig.Stdio {
		return text.Command(append([]string{config.Command}, config.Args...)...)
	}
	return config.URL
}

func hostOptions() host.Options { return host.Options{Version: version()} }

// serverFailure reports a client's error, with the server's last words on lines of their own.
func (c *cli) serverFailure(cmd *cobra.Command, server *app.Server, err error) error {
	if errors.Is(err, host.ErrTimeout) && cmd.Flags().Lookup("timeout") != nil {
		err = fault.WithHint(err, "allow longer with `--timeout`")
	}
	err = server.Advise(err)
	failure, ok := errors.AsType[*host.Error](err)
	if !ok || failure.Stderr == "" || cmd.Context().Err() != nil {
		return err
	}
	c.ui.Error(errors.New(failure.Summary() + "; its stderr ends:"))
	for line := range strings.Lines(failure.Stderr) {
		c.ui.Err.Linef("  %s %s", ui.Dim("|"), strings.TrimRight(line, "\r\n"))
	}
	if hint := fault.Hint(err); hint != "" {
		c.ui.Hintf("%s", hint)
	}
	return errReported
}

// completeServers completes the first argument with the names of servers.
func (c *cli) completeServers(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	var err error
	if c.app, err = app.New(c.pluginsDir); err == nil && len(args) == 0 {
		servers, _ := c.allServers("") // A completion has nowhere to report to.
		for _, server := range servers {
			names = append(names, server.Name())
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
