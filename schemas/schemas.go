// Package schemas checks the structure of plugin.json and mcp.json against
// Agent Plugins 1.0.0, and defines the Diagnostic that every other package reports.
//
// The two schemas are embedded and nothing is ever downloaded. They restate the
// specification's rules in our own text, in patterns that Go's regexp accepts;
// a test holds them to the same verdicts as the official ones. A document's
// canonical $schema selects them, and any other version is refused by name.
//
// This package says what is wrong and where. What a fault costs (the plugin, one
// server, or nothing) is for packages manifest and mcpconfig to decide.
package schemas

import (
	_ "embed"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Version is the release of Agent Plugins that the schemas state.
const Version = "1.0.0"

const canonicalPrefix = "https://agent-plugins.org/schemas/"

// The canonical values of $schema.
const (
	PluginID = canonicalPrefix + Version + "/plugin.schema.json"
	MCPID    = canonicalPrefix + Version + "/mcp.schema.json"
)

var (
	//go:embed plugin.schema.json
	pluginText string
	//go:embed mcp.schema.json
	mcpText string
)

// A Schema is one embedded schema. It is compiled on first use.
type Schema struct {
	id       string
	compiled func() *jsonschema.Schema
}

// The embedded schemas.
var (
	Plugin = newSchema(PluginID, pluginText)
	MCP    = newSchema(MCPID, mcpText)
)

func newSchema(id, text string) Schema {
	return Schema{id, sync.OnceValue(func() *jsonschema.Schema {
		const location = "urn:agentpkg:embedded"
		compiler := jsonschema.NewCompiler()
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err == nil {
			err = compiler.AddResource(location, document)
		}
		if err != nil {
			panic(err) // The text is ours, and tested.
		}
		return compiler.MustCompile(location)
	})}
}

// Prepare starts compiling the schema, for a caller that has other work to do first.
func (s Schema) Prepare() { go s.compiled() }

// DeclaredVersion returns the Agent Plugins release that a $schema value names,
// supported or not, and "" for a value that is not one of the specification's.
func DeclaredVersion(id string) string {
	rest, ok := strings.CutPrefix(id, canonicalPrefix)
	version, _, found := strings.Cut(rest, "/")
	if !ok || !found {
		return ""
	}
	return version
}
