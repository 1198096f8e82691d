package serve

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

// UsualPrefix is the longest that clients put before the tools of a server named agentpkg.
const UsualPrefix = "mcp__agentpkg__"

// Models take tool names of up to maxToolName characters, with the client's prefix.
// One longer than MaxPrefix would leave too little to tell tools apart by.
const (
	maxToolName = 64
	MaxPrefix   = 32
)

// A proxied is another server's tool.
type proxied struct {
	from *upstream
	host.Tool
	// names holds the name that is listed, then the others that it answers to.
	names      []string
	definition json.RawMessage
	// objectsOnly is the definition for the handshake revisions, where a structured
	// result has to be an object.
	objectsOnly json.RawMessage
}

// newProxied renames a tool. It changes nothing else, except what would make a
// strict client refuse the whole list, and so lose the other servers' tools.
func newProxied(u *upstream, tool host.Tool, prefix string) (proxied, error) {
	t := proxied{from: u, Tool: tool, names: []string{
		tool.NameWithin(maxToolName - len(prefix)), tool.NameWithin(maxToolName - len(UsualPrefix)), tool.ServerID + "__" + tool.Name, tool.FullName(),
	}}
	fields := wire.Fields(tool.Definition)
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	fields["name"] = wire.String(t.names[0])
	if input := wire.Fields(fields["inputSchema"]); input.Text("type") != "object" || string(input["properties"]) == "null" || string(input["required"]) == "null" {
		maps.DeleteFunc(input, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
		input["type"] = wire.String("object")
		fields["inputSchema"] = input.JSON()
	}
	t.definition = fields.JSON()
	if t.objectsOnly = t.definition; wire.Fields(fields["outputSchema"]).Text("type") != "object" {
		delete(fields, "outputSchema")
		t.objectsOnly = fields.JSON()
	}
	var shape struct {
		Title, Description string
		Annotations        mcp.ToolAnnotations
		InputSchema        struct {
			Properties wire.Object
			Required   []string
		}
	}
	return t, json.Unmarshal(t.definition, &shape)
}

func (t proxied) definitionFor(stateless bool) json.RawMessage {
	if stateless {
		return t.definition
	}
	return t.objectsOnly
}

// gatewayChanged tells the clients. It also tells the SDK of the tools that repeat
// arguments in HTTP headers, so that it refuses a call in which the two differ.
func (s *Server) gatewayChanged(tools []proxied) {
	s.sdk.RemoveTools(s.mirroring...)
	s.mirroring = nil
	for _, t := range tools {
		if bytes.Contains(t.definition, []byte(`"x-mcp-header"`)) {
			s.mirror(t)
		}
	}
	s.announceTools()
}

func (s *Server) mirror(t proxied) {
	// The SDK panics at a mark that breaks the rules. Clients drop such a tool themselves.
	defer func() { _ = recover() }()
	s.sdk.AddTool(&mcp.Tool{Name: t.names[0], InputSchema: wire.Fields(t.definition)["inputSchema"]}, nil)
	s.mirroring = append(s.mirroring, t.names[0])
}
