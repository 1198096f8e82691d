package main

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

type addFlags struct {
	headers, env []string
	transport    string
	approve, yes bool
	project      bool
}

func (c *cli) mcpAddCommand() *cobra.Command {
	var flags addFlags
	cmd := &cobra.Command{
		Use:   "add NAME (URL | -- COMMAND...)",
		Short: "Make a plugin of one server",
		Long: `Make a plugin NAME that holds one server, NAME/NAME. Whatever looks like a credential
is stored as a secret, not in the package. Write ${VARIABLE} for a value that you
would rather give to "agentpkg mcp set".`,
		Example: `  agentpkg mcp add linear https://mcp.linear.app/mcp --approve
  agentpkg mcp add api https://example.com/mcp --header 'Authorization: Bearer ${TOKEN}'
  agentpkg mcp add files -- npx -y @modelcontextprotocol/server-filesystem ./docs`,
		Args: arguments(2, -1),
		RunE: c.action(func(cmd *cobra.Command, args []string) error {
			server, err := flags.server(args, cmd.ArgsLenAtDash())
			if err != nil {
				return err
			}
			return c.addServer(cmd, &flags, server)
		}),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringArrayVarP(&flags.headers, "header", "H", nil, "send the header `'NAME: VALUE'` (repeats)")
	cmd.Flags().StringArrayVarP(&flags.env, "env", "e", nil, "give the command `NAME=VALUE`, or NAME to be set later (repeats)")
	cmd.Flags().StringVar(&flags.transport, "transport", "", "`KIND` is streamable-http, or sse (the default for a URL that ends in /sse)")
	cmd.Flags().BoolVar(&flags.approve, "approve", false, "approve the server too")
	cmd.Flags().BoolVar(&flags.project, "project", false, "add it to this project's plugins, not your own")
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "replace a plugin of the same name")
	return cmd
}

// server reads the command line. Its refusals repeat no value, which may be a secret.
func (f *addFlags) server(args []string, dash int) (mcpconfig.Server, error) {
	server := mcpconfig.Server{Key: args[0], Env: map[string]string{}, Headers: map[string]string{}}
	const forms = "the forms are `agentpkg mcp add NAME URL` and `agentpkg mcp add NAME -- COMMAND...`"
	switch {
	case dash >= 0 && dash != 1, dash < 0 && len(args) > 2:
		return server, fault.WithHint(usagef("expected a name, and then one URL or `--` and a command"), forms)
	case !manifest.ValidName(server.Key):
		return server, fault.WithHint(usagef("`%s` is not a valid name for a plugin", server.Key), "use lower-case letters, digits and hyphens")
	case dash == 1 && (len(f.headers) > 0 || f.transport != "" && f.transport != string(mcpconfig.Stdio)):
		return server, usagef("`--header` and `--transport` go with a URL, not a command")
	case dash == 1:
		server.Transport, server.Command, server.Args = mcpconfig.Stdio, args[1], args[2:]
	case len(f.env) > 0:
		return server, usagef("`--env` goes with a command, not a URL")
	default:
		server.Transport, server.URL = mcpconfig.StreamableHTTP, args[1]
		address, err := url.Parse(server.URL)
		if f.transport == string(mcpconfig.SSE) || f.transport == "" && err == nil && strings.HasSuffix(strings.TrimSuffix(address.Path, "/"), "/sse") {
			server.Transport = mcpconfig.SSE
		} else if f.transport != "" && f.transport != "http" && f.transport != string(mcpconfig.StreamableHTTP) {
			return server, fault.WithHint(usagef("`%s` is not a transport for a URL", f.transport), "use `streamable-http` or `sse`")
		}
	}
	for _, header := range f.headers {
		end := strings.IndexAny(header, ":=")
		if end <= 0 || !httpguts.ValidHeaderFieldName(header[:end]) || !httpguts.ValidHeaderFieldValue(header[end+1:]) {
			return server, fault.WithHint(usagef("a `--header` is not a valid header"), "write it on one line, like `--header 'X-Tenant: acme'`")
		}
		if _, repeated := server.Headers[header[:end]]; repeated {
			return server, usagef("the header `%s` is given twice", header[:end])
		}
		server.Headers[header[:end]] = strings.TrimSpace(header[end+1:])
	}
	for _, entry := range f.env {
		name, value, given := strings.Cut(entry, "=")
		if !mcpconfig.IsVariableName(name) {
			return server, fault.WithHint(usagef("an `--env` does not start with a variable's name"), "write it like `--env REGION=eu`")
		}
		if !given {
			value = "${" + name + "}"
		}
		server.Env[name] = value
	}
	return server, nil
}

func (c *cli) addServer(cmd *cobra.Command, flags *addFlags, typed mcpconfig.Server) error {
	scope, name := scopeOf(flags.project), typed.Key
	result, stored, err := c.app.AddServer(cmd.Context(), scope, typed, flags.yes)
	if _, taken := errors.AsType[*install.TakenError](err); taken {
		refusal := fault.WithHint(fmt.Errorf("a plugin named `%s` is already installed", name), "pass `--yes` to replace it, or choose another name")
		if err = c.confirm(cmd, refusal, "Replace it?"); err == nil {
			result, stored, err = c.app.AddServer(cmd.Context(), scope, typed, true)
		}
	}
	if err != nil {
		return err
	}
	server, err := c.app.FindServer("", scope, name)
	if err != nil {
		return err
	}
	if !c.json {
		c.ui.Out.Linef("Added the server `%s`: %s", ui.Bold(server.Name()), serverTarget(server.Config))
		if len(stored) > 0 {
			c.ui.Out.Linef("  %s went to your secrets, not into the package", text.Literals(stored, "and"))
		}
		if result.Backup != "" {
			c.ui.Out.Linef("  the plugin that it replaces is backed up in %s", result.Backup)
		}
	}
	if err := c.settleApprovals(cmd, scope, []string{name}, flags.approve); err != nil || !c.json {
		return err
	}
	if server, err = c.app.FindServer("", scope, name); err != nil {
		return err
	}
	return ui.JSON(c.ui, server)
}
