package host_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/testmcp"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

func TestRelayServesTheSDKsClient(t *testing.T) {
	eachRoute(t, func(t *testing.T, server host.Server, _ string) {
		server.Vetoed = []string{"crash"}
		in, toRelay := io.Pipe()
		fromRelay, out := io.Pipe()
		ended := make(chan error, 1)
		go func() { ended <- open(t, server, host.Options{}).Relay(t.Context(), host.Relay{In: in, Out: out}) }()

		hangCtx, cancel := context.WithCancel(t.Context())
		defer cancel()
		changed := make(chan struct{}, 64)
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
			ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { cancel() },
			ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} },
		}).Connect(t.Context(), &mcp.IOTransport{Reader: fromRelay, Writer: toRelay}, nil)
		if err != nil {
			t.Fatal(err)
		}
		text := func(tool string) string {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool})
			if err != nil {
				return err.Error()
			}
			return result.Content[0].(*mcp.TextContent).Text
		}

		for tool, err := range session.Tools(t.Context(), nil) {
			if err != nil || tool.Name == "crash" {
				t.Errorf("listed %+v, %v", tool, err)
			}
		}
		if got := text("crash"); !strings.Contains(got, "switched off") {
			t.Errorf("a vetoed tool: %s", got)
		}
		if _, err := session.CallTool(hangCtx, &mcp.CallToolParams{Name: "hang", Meta: mcp.Meta{"progressToken": "p"}}); err == nil {
			t.Error("the call was not cancelled")
		}
		eventually(t, "the server counts a cancellation", func() bool { return text("cancelled") == "1" })
		eventually(t, "the change is announced", func() bool { text("grow"); time.Sleep(30 * time.Millisecond); return len(changed) > 0 })
		session.Close()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

const sentAhead = `{"jsonrpc":"2.0","id":"<a>","method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"pipe","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"odd"}}
`

func TestRelayAnswersWhatWasSentAhead(t *testing.T) {
	t.Parallel()
	base := serve(t, testmcp.Handler())
	for _, server := range []host.Server{remote(mcpconfig.StreamableHTTP, base+"/mcp"), remote(mcpconfig.SSE, base+"/sse")} {
		var out strings.Builder
		err := open(t, server, host.Options{}).Relay(t.Context(), host.Relay{In: strings.NewReader(sentAhead), Out: &out})
		if want := `{"jsonrpc":"2.0","id":9007199254740993,"result":` + testmcp.OddResult + "}\n"; err != nil || !strings.HasSuffix(out.String(), want) {
			t.Errorf("%s: %v\n%s", server.Config.Transport, err, &out)
		}
	}
}
