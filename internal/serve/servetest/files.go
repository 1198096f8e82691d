package servetest

import (
	"fmt"
	"strings"
)

const schemas = `"$schema": "https://agent-plugins.org/schemas/1.0.0/`

// Manifest returns a plugin.json.
func Manifest(name string) string {
	return fmt.Sprintf(`{%splugin.schema.json", "name": %q}`, schemas, name)
}

// Servers returns an mcp.json that runs testmcp. Each server is its key and then
// its arguments, such as "old revision=2025-06-18".
func Servers(servers ...string) string {
	var entries []string
	for _, server := range servers {
		key, manners, _ := strings.Cut(server, " ")
		entries = append(entries, fmt.Sprintf(`%q: {"type": "stdio", "command": "testmcp", "args": [%q], "env": {"GORACE": "atexit_sleep_ms=0"}}`, key, manners))
	}
	return fmt.Sprintf(`{%smcp.schema.json", "mcpServers": {%s}}`, schemas, strings.Join(entries, ", "))
}

// Skill returns a SKILL.md. The description may go on to further fields.
func Skill(name, description, body string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n%s\n", name, description, body)
}
