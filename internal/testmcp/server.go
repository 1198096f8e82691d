// Package testmcp is a real MCP server, and a real OAuth server, for tests.
//
// A test binary becomes the stdio server by calling [Main], as testscript.Main
// does for a command named "testmcp". Its tools are:
//
//	echo      returns its arguments, byte for byte, as structured content and as text
//	inspect   returns the process's pid, args, cwd and env, and the request's headers;
//	          it fails if their JSON lacks the argument "holds"
//	odd       returns a large integer, an unknown field and an unknown content type
//	fail      returns a tool error, with $TOKEN in its text
//	refuse    returns a JSON-RPC error with data, and $TOKEN in its message
//	progress  reports progress three times
//	hang      reports progress once, then waits to be cancelled
//	cancelled returns how many calls of hang were cancelled
//	grow      adds the tool "grown"
//	crash     writes $TOKEN to stderr, and exits with status 3
package testmcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/wire"
)

// OddResult is what the tool "odd" returns.
const OddResult = `{"content":[{"type":"hologram","depth":3}],"structuredContent":{"z":9007199254740993,"a":1.10},"future":true}`

// An Inspection is the structured content that the tool "inspect" returns.
type Inspection struct {
	PID     int               `json:"pid"`
	Args    []string          `json:"args"`
	Cwd     string            `json:"cwd"`
	Env     map[string]string `json:"env"`
	Headers http.Header       `json:"headers"`
}

// NewServer returns the server. It speaks the given revisions, or else all.
func NewServer(revisions ...string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "testmcp", Version: "1.0.0"}, &mcp.ServerOptions{SupportedProtocolVersions: revisions})
	type call = *mcp.CallToolRequest
	type result = *mcp.CallToolResult
	add := func(name string, handle mcp.ToolHandler) {
		schema := json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer","maximum":9223372036854775807}}}`)
		server.AddTool(&mcp.Tool{Name: name, Description: "The " + name + " tool.", InputSchema: schema}, handle)
	}
	report := func(ctx context.Context, req call, step int) error {
		if req.Params.GetProgressToken() == nil {
			return nil
		}
		return req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: float64(step), Total: 3})
	}
	var cancelled atomic.Int64

	add("echo", func(_ context.Context, req call) (result, error) { return structured(req.Params.Arguments), nil })
	add("inspect", inspect)
	add("odd", nil)
	add("fail", func(context.Context, call) (result, error) {
		failure := text(strings.TrimSpace("it did not work " + os.Getenv("TOKEN")))
		failure.IsError = true
		return failure, nil
	})
	add("refuse", func(context.Context, call) (result, error) {
		return nil, &jsonrpc.Error{Code: -31000, Message: strings.TrimSpace("refused " + os.Getenv("TOKEN")), Data: json.RawMessage(`{"n":9007199254740993}`)}
	})
	add("progress", func(ctx context.Context, req call) (result, error) {
		for step := range 3 {
			if err := report(ctx, req, step+1); err != nil {
				return nil, err
			}
		}
		return text("done"), nil
	})
	add("hang", func(ctx context.Context, req call) (result, error) {
		err := report(ctx, req, 1)
		<-ctx.Done()
		cancelled.Add(1)
		return text("cancelled"), err
	})
	add("cancelled", func(context.Context, call) (result, error) { return text(strconv.FormatInt(cancelled.Load(), 10)), nil })
	add("grow", func(context.Context, call) (result, error) {
		add("grown", func(context.Context, call) (result, error) { return text("here"), nil })
		return text("grew"), nil
	})
	add("crash", func(context.Context, call) (result, error) {
		fmt.Fprintf(os.Stderr, "starting up\nfatal: the token `%s` has expired\n", os.Getenv("TOKEN"))
		os.Exit(3)
		return nil, nil
	})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if req, ok := req.(call); ok && req.Params.Name == "odd" {
				return &oddResult{}, nil
			}
			return next(ctx, method, req)
		}
	})
	return server
}

type oddResult struct{ mcp.ResultBase }

func (*oddResult) MarshalJSON() ([]byte, error) { return []byte(OddResult), nil }

func text(content string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: content}}}
}

func structured(content json.RawMessage) *mcp.CallToolResult {
	result := text(string(content))
	result.StructuredContent = content
	return result
}

func inspect(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	found := Inspection{PID: os.Getpid(), Args: os.Args[1:]}
	if req.Extra != nil && req.Extra.Header != nil {
		found.Headers = req.Extra.Header
	} else {
		found.Env = map[string]string{}
		for _, entry := range os.Environ() {
			name, value, _ := strings.Cut(entry, "=")
			found.Env[name] = value
		}
	}
	var err error
	if found.Cwd, err = os.Getwd(); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(found)
	if !strings.Contains(string(encoded), wire.Fields(req.Params.Arguments).Text("holds")) {
		return nil, fmt.Errorf("it is not in %s", encoded)
	}
	return structured(encoded), err
}

// Handler serves /mcp with sessions, /stateless at revision 2026-07-28, and /sse.
func Handler() http.Handler {
	server := NewServer()
	get := func(*http.Request) *mcp.Server { return server }
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(get, nil))
	mux.Handle("/stateless", mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true}))
	mux.Handle("/sse", mcp.NewSSEHandler(get, nil))
	return mux
}
