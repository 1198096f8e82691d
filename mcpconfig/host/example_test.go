package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"

	"github.com/agentpkg/agentpkg/internal/testmcp"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

func Example() {
	running := httptest.NewServer(testmcp.Handler())
	defer running.Close()

	// A real program takes Config from manifest.Load, once its user has approved it.
	servers := host.New([]host.Server{{
		Plugin: "demo",
		Config: mcpconfig.Server{Key: "api", Transport: mcpconfig.StreamableHTTP, URL: running.URL + "/mcp"},
		Vetoed: []string{"cancelled", "crash"},
	}}, host.Options{Name: "my-agent", Version: "1.0.0"})
	defer servers.Close()

	tools, err := servers.Tools(context.Background())
	if err != nil {
		fmt.Println(err)
		return
	}
	result, err := servers.Call(context.Background(), host.Call{Tool: tools[0].FullName(), Arguments: json.RawMessage(`{"n":1}`)})
	fmt.Printf("%s\n%s %v\n", tools[0].FullName(), result, err)
	// Output:
	// mcp__demo_api__echo
	// {"content":[{"type":"text","text":"{\"n\":1}"}],"structuredContent":{"n":1}} <nil>
}
