package mcpconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/schemas"
)

// CodeExtension reports a dev.agentpkg/mcp.json, or an entry of it, that cannot be read.
const CodeExtension schemas.Code = "mcp-extension"

const extensionVersion = 1

// An Extension is the content of dev.agentpkg/mcp.json.
type Extension struct {
	Servers   []Server
	Variables []Variable
}

// A Variable describes a value that templates refer to as ${Name}. A template
// may also refer to a name that no Variable describes.
type Variable struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Default     string `json:"default,omitempty"`
	// Optional variables expand to nothing when they have no value.
	Optional bool `json:"optional,omitempty"`
	Secret   bool `json:"secret,omitempty"`
}

type extensionFile[S any] struct {
	jsondoc.Format
	Servers   map[string]S `json:"mcpServers"`
	Variables []Variable   `json:"variables,omitempty"`
}

// Marshal returns the bytes of the file.
func (e Extension) Marshal() ([]byte, error) {
	return jsondoc.Marshal(extensionFile[Server]{jsondoc.Format{Version: extensionVersion}, byKey(e.Servers), e.Variables})
}

// Extend applies the bytes of dev.agentpkg/mcp.json. A fault in that file leaves
// the portable servers as they are; a faulty entry disables the server of its key.
func (c Config) Extend(root fs.FS, data []byte) (Config, []schemas.Diagnostic) {
	var diagnostics []schemas.Diagnostic
	report := func(line int, message, hint string) {
		diagnostics = append(diagnostics, schemas.Diagnostic{
			Severity: schemas.Error, Code: CodeExtension, Path: ExtensionFile, Line: line, Message: message, Hint: hint,
		})
	}
	const mend = "correct the file, or install the plugin again with `--force`"
	if err := jsondoc.CheckValues(data, limits.JSONValues); err != nil {
		report(0, "is "+err.Error(), mend)
		return c, diagnostics
	}
	lines := sync.OnceValue(func() *jsondoc.Lines { return jsondoc.IndexLines(data) })
	lineOf := func(place ...string) int { return lines().Of(place...) }

	var file extensionFile[json.RawMessage]
	syntax, damaged := errors.AsType[*jsondoc.SyntaxError](jsondoc.Unmarshal(data, &file))
	switch {
	case file.Version > extensionVersion:
		report(lineOf("version"), fmt.Sprintf("has format %d, and this agentpkg reads up to %d", file.Version, extensionVersion), "upgrade agentpkg")
	case damaged:
		report(syntax.Line, syntax.Reason, mend)
	case file.Version < 1:
		report(1, "`version` is required", "add `\"version\": 1`")
	}
	if diagnostics != nil {
		return c, diagnostics
	}

	servers := byKey(c.Servers)
	skipped := slices.DeleteFunc(slices.Clone(c.Skipped), func(key string) bool { return file.Servers[key] != nil })
	for _, key := range slices.Sorted(maps.Keys(file.Servers)) {
		server, before := Server{Key: key, Extended: true}, len(diagnostics)
		if syntax, ok := errors.AsType[*jsondoc.SyntaxError](jsondoc.Unmarshal(file.Servers[key], &server)); ok {
			report(lineOf("mcpServers", key), fmt.Sprintf("server `%s`: %s", key, syntax.Reason), mend)
		} else {
			diagnostics = append(diagnostics, server.diagnose(root, ExtensionFile, lineOf)...)
		}
		servers[key] = server
		if schemas.HasErrors(diagnostics[before:]) {
			delete(servers, key)
			skipped = append(skipped, key)
		}
	}
	slices.Sort(skipped)
	extended := Config{Skipped: skipped, Variables: file.Variables}
	for _, key := range slices.Sorted(maps.Keys(servers)) {
		extended.Servers = append(extended.Servers, servers[key])
	}
	return extended, schemas.Abridge(diagnostics)
}
