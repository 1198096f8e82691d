package mcpconfig

import (
	"encoding/json"
	"io/fs"
	"maps"
	"slices"

	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/schemas"
)

// Config is what a plugin's MCP files declare.
type Config struct {
	// Servers holds the valid servers, sorted by key.
	Servers []Server
	// Skipped holds the keys of the invalid ones, sorted.
	Skipped []string
	// Variables describes values that extended servers need from the user.
	Variables []Variable
}

// Parse reads the bytes of mcp.json. Root is the package, against which
// commands and working folders are checked for containment.
func Parse(root fs.FS, data []byte) (Config, []schemas.Diagnostic) {
	document := schemas.MCP.Check(File, data)
	var (
		config      Config
		diagnostics []schemas.Diagnostic
		fileFaults  []schemas.Diagnostic
		invalid     = map[string]bool{}
	)
	for _, violation := range document.Violations {
		if place := violation.Place; len(place) >= 2 && place[0] == "mcpServers" {
			invalid[place[1]] = true
			diagnostics = append(diagnostics, violation.Diagnostic)
		} else {
			fileFaults = append(fileFaults, violation.Diagnostic)
		}
	}
	if len(fileFaults) > 0 {
		return Config{}, schemas.Abridge(fileFaults)
	}

	var file struct {
		Servers map[string]json.RawMessage `json:"mcpServers"`
	}
	_ = jsondoc.Unmarshal(data, &file) // The schema has vouched for the shape.
	for _, key := range slices.Sorted(maps.Keys(file.Servers)) {
		server := Server{Key: key}
		if !invalid[key] {
			_ = json.Unmarshal(file.Servers[key], &server)
			found := server.diagnose(root, File, document.Line)
			diagnostics = append(diagnostics, found...)
			invalid[key] = schemas.HasErrors(found)
		}
		if invalid[key] {
			config.Skipped = append(config.Skipped, key)
		} else {
			config.Servers = append(config.Servers, server)
		}
	}
	return config, schemas.Abridge(diagnostics)
}

// Marshal returns the mcp.json that declares the given portable servers.
func Marshal(servers []Server) ([]byte, error) {
	return jsondoc.Marshal(struct {
		Schema  string            `json:"$schema"`
		Servers map[string]Server `json:"mcpServers"`
	}{schemas.MCPID, byKey(servers)})
}

func byKey(servers []Server) map[string]Server {
	keyed := make(map[string]Server, len(servers))
	for _, server := range servers {
		keyed[server.Key] = server
	}
	return keyed
}
