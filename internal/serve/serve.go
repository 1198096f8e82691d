// Package serve offers a skill registry, and the tools of other servers, as one
// MCP server over stdio or stateless HTTP.
//
// It decides nothing: the registry says which skills exist and who may have them,
// and the caller says which servers are approved. The SDK speaks the protocol's
// revisions. Its own tables of tools, prompts and resources go unused, since each
// request is answered from one immutable view of the registry. Tool calls stay raw
// JSON throughout, which the gateway needs in order to be faithful.
package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/sandbox"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
	"github.com/agentpkg/agentpkg/registry"
)

// Options say what to serve.
type Options struct {
	// Load returns what there is now. Last is nil the first time.
	Load func(last *registry.Snapshot) (Contents, error)
	// Settings names the files outside the registry's roots that Load reads.
	Settings []string
	// Author is called for each change to a skill. Without it there is no manage_skills.
	Author func(ctx context.Context, last *registry.Snapshot) (registry.Author, error)
	// Authored, if set, is called after each such change.
	Authored func(context.Context) error
	// Execute offers execute whenever the user has switched it on.
	Execute bool
	// Private names what no script may read.
	Private []string
	// ClientPrefix is what the client puts before each tool's name, if not UsualPrefix.
	ClientPrefix string
	// Host is for the gateway's servers. Its Name and Version are also ours.
	Host host.Options
	// Warn hears of failures that no client asked about, one at a time.
	Warn func(error)
}

// Contents are the skills, and the servers whose tools are passed through.
type Contents struct {
	Skills  *registry.Snapshot
	Servers []Upstream
}

// A Server follows the disk until it is closed.
type Server struct {
	options Options
	sdk     *mcp.Server
	// send is the SDK's own way to a client, which takes parameters of any type.
	send    mcp.MethodHandler
	tools   []tool
	gateway *gateway
	// mirroring names the proxied tools that the SDK knows of, under the gateway's lock.
	mirroring []string
	watcher   *watcher
	// sandboxed reports whether scripts can run here.
	sandboxed func() bool
	// scripts is held for reading while one runs.
	scripts sync.RWMutex
	// serverInfo is the member that the stateless revision wants in each result.
	serverInfo string

	reloading sync.Mutex
	view      atomic.Pointer[view]

	warning     sync.Mutex
	lastWarning string
}

const instructions = "This server holds the user's skills: instructions for particular tasks. " +
	"Before you start on a task, look for a skill that covers it, load that skill and follow it."

// New loads the contents, and starts to watch them. It starts no other server.
func New(options Options) (*Server, error) {
	identity := &mcp.Implementation{Name: options.Host.Name, Version: options.Host.Version}
	capabilities := &mcp.ServerCapabilities{
		Tools:     &mcp.ToolCapabilities{ListChanged: true},
		Prompts:   &mcp.PromptCapabilities{ListChanged: true},
		Resources: &mcp.ResourceCapabilities{ListChanged: true},
	}
	capabilities.AddExtension(skillsExtension, map[string]any{"directoryRead": true})
	s := &Server{
		options:    options,
		serverInfo: fmt.Sprintf(`"_meta":{%q:%s}`, mcp.MetaKeyServerInfo, encode(identity)),
		sdk: mcp.NewServer(identity, &mcp.ServerOptions{
			Instructions: instructions, Capabilities: capabilities,
			SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { *c = uncached },
		}),
	}
	s.sdk.AddReceivingMiddleware(s.route)
	s.sdk.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler { s.send = next; return next })
	s.sandboxed = sync.OnceValue(func() bool {
		err := sandbox.Check(context.Background())
		if err != nil {
			s.warn(fmt.Errorf("`%s` is not offered: %w", ExecuteTool, err))
		}
		return err == nil
	})
	s.tools = append(readingTools(), s.manageTool(), s.executeTool())
	s.gateway = newGateway(options.Host, cmp.Or(options.ClientPrefix, UsualPrefix), s.gatewayChanged, s.warn)
	s.watcher = newWatcher(s)
	if err := errors.Join(s.addSkillsExtension(), s.reload()); err != nil {
		return nil, err
	}
	s.watcher.start(runtime.GOOS == "linux")
	return s, nil
}

// Close stops watching, and returns when the gateway's servers have ended and the
// scripts' scratch folders are gone. Call it once serving has ended.
func (s *Server) Close() {
	s.watcher.close()
	s.gateway.close()
	s.scripts.Lock()
	defer s.scripts.Unlock()
}

// Skills returns the registry as it is being served.
func (s *Server) Skills() *registry.Snapshot { return s.view.Load().Snapshot }

// uncached marks a result as the user's own, and as true only now.
var uncached = mcp.Cacheable{TTLMs: 0, CacheScope: "private"}

// route answers the standard methods that depend on the view.
func (s *Server) route(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch r := request.(type) {
		case *mcp.ListToolsRequest:
			return s.listTools(ctx, r)
		case *mcp.CallToolRequest:
			return s.callTyped(ctx, r)
		case *mcp.ListPromptsRequest:
			return s.current().listPrompts(orEmpty(r.Params).Cursor)
		case *mcp.GetPromptRequest:
			return s.getPrompt(r)
		case *mcp.ListResourcesRequest:
			return s.current().listResources(orEmpty(r.Params).Cursor)
		case *mcp.ReadResourceRequest:
			return s.readResource(r)
		}
		return next(ctx, method, request)
	}
}

// orEmpty stands in for parameters that a client may leave out.
func orEmpty[T any](params *T) *T {
	if params == nil {
		return new(T)
	}
	return params
}

// warn passes over a failure that is the same as the last.
func (s *Server) warn(err error) {
	s.warning.Lock()
	defer s.warning.Unlock()
	if err.Error() != s.lastWarning {
		s.lastWarning = err.Error()
		s.options.Warn(err)
	}
}

// explain returns an error's text, and the way out.
func explain(err error) string {
	if hint := fault.Hint(err); hint != "" {
		return err.Error() + "\nhint: " + hint
	}
	return err.Error()
}

func invalidParams(err error) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: explain(err)}
}

// A rawResult goes through the SDK as it is.
type rawResult struct {
	mcp.ResultBase
	json json.RawMessage
}

func (r *rawResult) MarshalJSON() ([]byte, error) { return r.json, nil }

type rawParams struct {
	mcp.ParamsBase
	json json.RawMessage
}

func (p *rawParams) MarshalJSON() ([]byte, error) { return p.json, nil }
