package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

// defaultCallTimeout keeps a script from waiting for ever on a silent tool.
const defaultCallTimeout = time.Minute

// clientFlags are shared by the commands that talk to a server.
type clientFlags struct {
	scopeFlags
	agent   string
	timeout time.Duration
}

func (f *clientFlags) register(cmd *cobra.Command) {
	f.scopeFlags.register(cmd)
	cmd.Flags().StringVar(&f.agent, "agent", "", "apply the switches of the agent profile `NAME`")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "give up on a server that is silent for this long (default 30s to start, 1m for a call)")
}

// withClient runs use with a server's client, and stops the server afterwards.
func (c *cli) withClient(cmd *cobra.Command, flags *clientFlags, ref string, use func(*app.Server, *host.Client) error) error {
	if flags.timeout < 0 {
		return usagef("`--timeout` cannot be negative")
	}
	server, err := c.app.FindServer(flags.agent, flags.scope(), ref)
	if err != nil {
		return err
	}
	options := hostOptions()
	options.StartTimeout, options.CallTimeout = flags.timeout, flags.timeout
	if flags.timeout == 0 && server.Config.ToolTimeoutMS == 0 {
		options.CallTimeout = defaultCallTimeout
	}
	client, err := server.Client(options)
	if err != nil {
		return err
	}
	defer client.Close()
	// The result is out before the server's exit is waited for.
	return errors.Join(c.serverFailure(cmd, server, use(server, client)), c.ui.Flush())
}

func (c *cli) mcpCallCommand() *cobra.Command {
	var flags clientFlags
	cmd := &cobra.Command{
		Use:   "call SERVER TOOL [JSON]",
		Short: "Call one of a server's tools",
		Long: `Call a tool with a JSON object of arguments, or "-" to read them from stdin.
The result's text is printed; --json prints the whole result. Your tokens are masked.
The exit status is 1 when the tool reports an error.`,
		Example:           `  agentpkg mcp call github/github search_issues '{"query": "is:open label:bug"}'`,
		Args:              arguments(2, 3),
		ValidArgsFunction: c.completeServers,
		RunE: c.action(func(cmd *cobra.Command, args []string) error {
			arguments, err := callArguments(args[2:])
			if err != nil {
				return err
			}
			return c.withClient(cmd, &flags, args[0], func(server *app.Server, client *host.Client) error {
				tool := ownToolName(cmd, client, args[1])
				c.ui.Progressf("Calling %s", tool)
				progress := func(params json.RawMessage) { c.showProgress(client.Mask(params)) }
				result, err := client.Call(cmd.Context(), host.Call{Tool: tool, Arguments: arguments, Progress: progress})
				if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
					return withToolHint(cmd, server, client, tool, err)
				}
				if err == nil {
					err = c.printToolResult(client.Mask(result))
				}
				if err == nil && string(wire.Fields(result)["isError"]) == "true" {
					err = withToolHint(cmd, server, client, tool, fmt.Errorf("the tool `%s` reported an error", tool))
				}
				return err
			})
		}),
	}
	flags.register(cmd)
	return cmd
}

func callArguments(given []string) (arguments json.RawMessage, err error) {
	if len(given) == 0 {
		return nil, nil
	}
	data := []byte(given[0])
	if given[0] == "-" {
		if data, err = readStdin(limits.Message); err != nil {
			return nil, err
		}
	}
	if err := jsondoc.Unmarshal(data, &arguments); err != nil || !strings.HasPrefix(string(arguments), "{") {
		return nil, fault.WithHint(usagef("the arguments are not a JSON object"), `write them like '{"name": "value"}'`)
	}
	return arguments, nil
}

func readStdin(limit limits.Limit) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(os.Stdin, limit.Max+1))
	if err == nil {
		err = limit.Check(int64(len(data)))
	}
	if err != nil {
		return nil, fmt.Errorf("reading stdin: %w", err)
	}
	return data, nil
}

// ownToolName returns the server's name for a tool that was given by its full name.
func ownToolName(cmd *cobra.Command, client *host.Client, given string) string {
	if !strings.HasPrefix(given, "mcp__") {
		return given
	}
	tools, _ := client.KnownTools(cmd.Context()) // The call will say what is wrong.
	if i := slices.IndexFunc(tools, func(t host.Tool) bool { return t.FullName() == given }); i >= 0 {
		return tools[i].Name
	}
	return given
}

// withToolHint says so when a call failed because there is no such tool.
func withToolHint(cmd *cobra.Command, server *app.Server, client *host.Client, tool string, failure error) error {
	tools, err := client.KnownTools(cmd.Context())
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	if err != nil || slices.Contains(names, tool) {
		return failure
	}
	return fault.WithHint(failure, "%s", text.DidYouMean(tool, names, "run `agentpkg mcp tools "+text.Command(server.Name())+"` to see its tools"))
}

func (c *cli) showProgress(params json.RawMessage) {
	fields := wire.Fields(params)
	c.ui.Progressf("%s %s", strings.TrimSuffix(string(fields["progress"])+"/"+string(fields["total"]), "/"), fields.Text("message"))
}

// printToolResult writes text as text, and any other content as a line of JSON.
func (c *cli) printToolResult(result json.RawMessage) error {
	fields := wire.Fields(result)
	var content []json.RawMessage
	if c.json || json.Unmarshal(fields["content"], &content) != nil {
		return ui.JSON(c.ui, result)
	}
	if len(content) == 0 && fields["structuredContent"] != nil {
		return ui.JSON(c.ui, fields["structuredContent"])
	}
	for _, raw := range content {
		if item := wire.Fields(raw); item.Text("type") == "text" {
			c.ui.Out.Text(strings.TrimSuffix(item.Text("text"), "\n") + "\n")
		} else {
			c.ui.Out.Linef("%s", string(raw))
		}
	}
	return nil
}
