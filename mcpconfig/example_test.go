package mcpconfig_test

import (
	"fmt"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/mcpconfig"
)

func Example() {
	root := fstest.MapFS{}
	config, _ := mcpconfig.Parse(root, []byte(`{
		"$schema": "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json",
		"mcpServers": {"api": {"type": "streamable-http", "url": "https://example.com/mcp"}}}`))
	config, _ = config.Extend(root, []byte(`{"version": 1, "mcpServers": {"api": {
		"type": "streamable-http", "url": "https://example.com/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}}}}`))
	server := config.Servers[0]

	_, err := server.Resolve(mcpconfig.Setting{})
	fmt.Println(mcpconfig.ServerID("demo", server.Key), err)

	launch, _ := server.Resolve(mcpconfig.Setting{Lookup: func(string) (string, bool, error) { return "abc", true, nil }})
	fmt.Println(launch.URL, launch.Headers)
	// Output:
	// demo_api needs a value for `TOKEN`
	// https://example.com/mcp map[Authorization:Bearer abc]
}
