// Package host starts and connects to plugins' MCP servers, over stdio,
// streamable HTTP and SSE, at revision 2026-07-28 and the handshake revisions.
// It runs whatever it is given: approval is the caller's to obtain.
//
// A [Client] is one server. It starts on first use, and again after a crash. A
// [Host] joins several, and names their tools mcp__<server id>__<tool>.
//
// Tools, arguments, results, progress and errors pass as raw JSON, so large
// integers, unknown fields and new content types arrive as they were sent.
//
// A server that crashes, hangs, prints noise or floods affects only itself. Its
// [Error] holds the end of its stderr, with the user's secrets masked, and its
// processes end with ours. Nothing is sent to an origin other than that of the
// server's URL, whether a redirect or an SSE endpoint asks for it.
package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/mcpconfig"
)

// A Server is one entry of a plugin, with all that is needed to start it.
type Server struct {
	Plugin  string
	Config  mcpconfig.Server
	Setting mcpconfig.Setting
	// Vetoed names the tools that the user has switched off.
	Vetoed []string
	// Edition is any text that changes with the user's values, which may decide
	// what tools there are. Those remembered for another edition do not count.
	Edition string
	// Login keeps a remote server's OAuth tokens. Without it there is no login.
	Login LoginStore
}

// ID returns the server's stable id.
func (s Server) ID() string { return mcpconfig.ServerID(s.Plugin, s.Config.Key) }

// Name returns "plugin/key".
func (s Server) Name() string { return s.Plugin + "/" + s.Config.Key }

// Offers reports whether neither the author nor the user has switched a tool off.
func (s Server) Offers(tool string) bool {
	return s.Config.Offers(tool) && !slices.Contains(s.Vetoed, tool)
}

// Filtered reports whether any tool may be switched off.
func (s Server) Filtered() bool {
	return len(s.Vetoed)+len(s.Config.EnabledTools)+len(s.Config.DisabledTools) > 0
}

// DefaultStartTimeout bounds a start, or a listing, when nothing else does.
const DefaultStartTimeout = 30 * time.Second

// Options are the caller's settings. The zero value works.
type Options struct {
	// Name and Version tell servers who is calling.
	Name, Version string
	// CacheDir is where tool lists are remembered between processes.
	CacheDir string
	// StartTimeout and CallTimeout override a server's own. A call times out
	// only after that long without progress, and by default never.
	StartTimeout, CallTimeout time.Duration
	// OnToolsChanged is called, on another goroutine, when a server's tools turn
	// out to differ from those that were known.
	OnToolsChanged func(serverID string)
	// Elicit puts a server's question to the user. Without it, servers are told
	// that there is nobody to ask.
	Elicit func(context.Context, *mcp.ElicitParams) (*mcp.ElicitResult, error)
}

// A Host offers the tools of several servers under one set of names.
type Host struct{ clients []*Client }

// New returns a host of the given servers. It starts none of them.
func New(servers []Server, options Options) *Host {
	h := &Host{}
	for _, server := range servers {
		h.clients = append(h.clients, NewClient(server, options))
	}
	return h
}

// Tools returns every server's known tools, starting only the servers whose
// tools are not remembered. The error joins those of the servers that failed;
// the tools of the others are returned with it.
func (h *Host) Tools(ctx context.Context) ([]Tool, error) {
	lists, failures := make([][]Tool, len(h.clients)), make([]error, len(h.clients))
	h.each(func(i int, client *Client) { lists[i], failures[i] = client.KnownTools(ctx) })
	return slices.Concat(lists...), errors.Join(failures...)
}

// Call is [Client.Call] for a tool named by [Tool.FullName].
func (h *Host) Call(ctx context.Context, call Call) (json.RawMessage, error) {
	var failures []error
	for _, client := range h.clients {
		if !mayName(call.Tool, client.server.ID()) {
			continue
		}
		named := func(t Tool) bool { return t.FullName() == call.Tool }
		tools, _ := client.RememberedTools()
		if !slices.ContainsFunc(tools, named) {
			var err error
			tools, err = client.Tools(ctx)
			failures = append(failures, err)
		}
		if i := slices.IndexFunc(tools, named); i >= 0 {
			call.Tool = tools[i].Name
			return client.Call(ctx, call)
		}
	}
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%w: `%s`", ErrNoTool, call.Tool)
}

// Close stops every server.
func (h *Host) Close() { h.each(func(_ int, client *Client) { client.Close() }) }

func (h *Host) each(do func(int, *Client)) {
	var group sync.WaitGroup
	for i, client := range h.clients {
		group.Go(func() { do(i, client) })
	}
	group.Wait()
}
