package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/serve"
	"github.com/agentpkg/agentpkg/internal/text"
)

// tokenVariable holds the bearer token. A flag's value would show in the list of processes.
const tokenVariable = "AGENTPKG_TOKEN"

type serveOptions struct {
	agent, address, tokenFile string
	clientPrefix              string
	powers                    app.Powers
	access                    serve.Access
}

func (c *cli) serveCommand() *cobra.Command {
	var options serveOptions
	command := &cobra.Command{
		Use:   "serve",
		Short: "Offer every skill and approved server as one MCP server",
		Long: `Offer every skill, and the tools of every approved server, as one MCP server on stdio.

With --http it serves stateless Streamable HTTP at ` + serve.Endpoint + `. That needs a bearer token, in
` + tokenVariable + ` or --token-file, and only reads skills unless a flag asks for more.`,
		Example: "  agentpkg serve\n  agentpkg serve --http 8080 --token-file ~/.agentpkg/token",
		Args:    arguments(0, 0),
		RunE: c.action(func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("http") {
				return c.serveHTTP(cmd.Context(), options)
			}
			for _, flag := range []string{"token-file", "allow-host", "allow-origin", "manage-skills", "execute", "gateway"} {
				if cmd.Flags().Changed(flag) {
					return fault.WithHint(usagef("`--%s` needs `--http`", flag), "on stdio, `agentpkg enable --tool NAME` and `disable --tool NAME` choose the tools")
				}
			}
			options.powers = app.Powers{ManageSkills: true, Execute: true, Gateway: true}
			server, err := c.startServer(options)
			if err != nil {
				return err
			}
			defer server.Close()
			return server.ServeStdio(cmd.Context(), os.Stdin, os.Stdout)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&options.agent, "agent", "", "serve what the agent profile `NAME` has")
	flags.StringVar(&options.clientPrefix, "client-prefix", serve.UsualPrefix, "keep tool names short enough for a client that puts `TEXT` before them")
	flags.StringVar(&options.address, "http", "", "serve HTTP at `ADDR`: HOST:PORT, or a port on loopback")
	flags.StringVar(&options.tokenFile, "token-file", "", "read the bearer token from `FILE`")
	flags.StringSliceVar(&options.access.Hosts, "allow-host", nil, "accept requests for the host `NAME` (repeats)")
	flags.StringSliceVar(&options.access.Origins, "allow-origin", nil, "accept requests from web pages at `ORIGIN` (repeats)")
	flags.BoolVar(&options.powers.ManageSkills, "manage-skills", false, "offer manage_skills over HTTP")
	flags.BoolVar(&options.powers.Execute, "execute", false, "offer execute over HTTP, once it is enabled")
	flags.BoolVar(&options.powers.Gateway, "gateway", false, "offer approved servers' tools over HTTP")
	c.launchFlags(command)
	return command
}

func (c *cli) startServer(options serveOptions) (*serve.Server, error) {
	if err := app.CheckAgent(options.agent); err != nil {
		return nil, usageError{err}
	}
	allowance.Store(serverAllowance)
	if len(options.clientPrefix) > serve.MaxPrefix {
		return nil, fault.WithHint(usagef("`--client-prefix` is over %d characters", serve.MaxPrefix), "give the server a shorter name in the client")
	}
	settings := c.app.ServeOptions(options.agent, options.powers)
	settings.ClientPrefix = options.clientPrefix
	settings.Host.Name, settings.Host.Version = "agentpkg", version()
	settings.Private = append(settings.Private, options.tokenFile)
	settings.Warn = func(err error) {
		c.ui.Warnf("%s", err)
		if hint := fault.Hint(err); hint != "" {
			c.ui.Hintf("%s", hint)
		}
	}
	server, err := serve.New(settings)
	if err == nil {
		c.noteHeldBack(server.Skills())
	}
	return server, err
}

func (c *cli) serveHTTP(ctx context.Context, options serveOptions) (err error) {
	name, port, err := splitAddress(options.address)
	if err == nil {
		err = checkAccess(options.access)
	}
	if err != nil {
		return err
	}
	if options.access.Token, err = readToken(options.tokenFile); err != nil {
		return err
	}
	if net.ParseIP(name) == nil {
		options.access.Hosts = append(options.access.Hosts, name)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(name, port))
	if err != nil {
		return fault.WithHint(err, "choose another address, or port 0 for any that is free")
	}
	defer listener.Close()
	server, err := c.startServer(options)
	if err != nil {
		return err
	}
	defer server.Close()
	if on, _ := server.Skills().ToolSwitch(serve.ExecuteTool); options.powers.Execute && !on {
		c.ui.Warnf("`execute` is not offered until you run `agentpkg enable --tool execute`")
	}
	c.ui.Err.Linef("Serving %s at http://%s%s", text.Count(len(server.Skills().Skills()), "skill"), listener.Addr(), serve.Endpoint)
	return server.ServeOn(ctx, listener, options.access)
}

// splitAddress takes an address with no host to be on loopback.
func splitAddress(address string) (name, port string, err error) {
	if port = address; strings.Contains(address, ":") {
		name, port, _ = net.SplitHostPort(address) // A failure leaves no port.
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", "", fault.WithHint(usagef("`%s` is not an address", address), "give a port such as `8080`, or `0.0.0.0:8080` to accept other machines")
	}
	return cmp.Or(name, "127.0.0.1"), port, nil
}

// checkAccess refuses a host or an origin that no request could match.
func checkAccess(access serve.Access) error {
	for _, name := range access.Hosts {
		if name == "" || strings.ContainsAny(name, "/* ") {
			return fault.WithHint(usagef("`%s` is not a host name", name), "give one such as `skills.example.com`")
		}
	}
	for _, origin := range access.Origins {
		if parsed, err := url.Parse(origin); err != nil || parsed.Scheme == "" || parsed.Host == "" || len(parsed.Path) > 1 || strings.Contains(origin, "*") {
			return fault.WithHint(usagef("`%s` is not an origin", origin), "give one such as `https://app.example.com`")
		}
	}
	return nil
}

func readToken(file string) (string, error) {
	token := os.Getenv(tokenVariable)
	// No server that we start may ask for it.
	if err := os.Unsetenv(tokenVariable); err != nil {
		return "", err
	}
	if file != "" {
		data, err := os.ReadFile(file)
		if err != nil {
			return "", fmt.Errorf("cannot read the token file `%s`: %w", file, rootfs.Cause(err))
		}
		token = string(text.Decode(data))
	}
	const example = "`openssl rand -hex 32` makes one"
	switch token = strings.TrimSpace(token); {
	case token == "" && file != "":
		return "", fault.WithHint(fmt.Errorf("the token file `%s` is empty", file), example)
	case token == "":
		return "", fault.WithHint(usagef("`--http` needs a bearer token"), "set `%s`, or pass `--token-file FILE`; %s", tokenVariable, example)
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", fault.WithHint(errors.New("the bearer token must be one word of ASCII characters"), example)
	}
	return token, nil
}
