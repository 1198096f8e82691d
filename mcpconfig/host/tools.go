package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/wire"
)

// A Tool is one tool of one server.
type Tool struct {
	ServerID string
	// Name is the server's own name for it.
	Name        string
	Description string
	// Definition is the whole entry, as the server sent it.
	Definition json.RawMessage
}

const (
	namePrefix = "mcp__"
	maxName    = 64
	// keptOfID is how much of a server's id a shortened name keeps at least.
	keptOfID = 16
)

// FullName returns mcp__<server id>__<tool>, in at most 64 characters.
func (t Tool) FullName() string { return namePrefix + t.NameWithin(maxName-len(namePrefix)) }

// NameWithin returns <server id>__<tool> in at most limit characters, for a
// limit of 32 or more. A name that is too long, or holds more than letters,
// digits, "_" and "-", is cut and ends in a hash, which never changes.
func (t Tool) NameWithin(limit int) string {
	name := strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, t.Name)
	exact := t.ServerID + "__" + t.Name
	if name == t.Name && len(exact) <= limit {
		return exact
	}
	suffix := "_" + text.Hash(exact, 8)
	room := limit - len("__") - len(suffix)
	// The tool's name tells a model more than the server's, so the id gives way first.
	id := t.ServerID[:min(len(t.ServerID), max(keptOfID, room-len(name)))]
	return id + "__" + name[:min(len(name), room-len(id))] + suffix
}

// mayName reports whether a full name could be that of one of a server's tools.
func mayName(fullName, serverID string) bool {
	id, _, _ := strings.Cut(strings.TrimPrefix(fullName, namePrefix), "__")
	return id == serverID || len(id) >= keptOfID-1 && strings.HasPrefix(serverID, id)
}

// Tools asks the server for its tools, and leaves out those that are switched off.
func (c *Client) Tools(ctx context.Context) ([]Tool, error) {
	s, err := c.connect(ctx)
	if err != nil {
		return nil, c.explain(err)
	}
	definitions, err := c.list(ctx, s)
	return c.offered(definitions), c.explain(err)
}

// RememberedTools returns the tools as they were last listed, by this process
// or by another within a day, for this configuration of this copy of the plugin.
func (c *Client) RememberedTools() ([]Tool, bool) {
	known := c.recall()
	return slices.Clone(known.offered), known.Tools != nil
}

// KnownTools returns the remembered tools, and asks the server only without them.
func (c *Client) KnownTools(ctx context.Context) ([]Tool, error) {
	if tools, ok := c.RememberedTools(); ok {
		return tools, nil
	}
	return c.Tools(ctx)
}

func (c *Client) offered(definitions []json.RawMessage) []Tool {
	var tools []Tool
	id, seen := c.server.ID(), map[string]bool{"": true}
	for _, definition := range definitions {
		fields := wire.Fields(definition)
		if name := fields.Text("name"); !seen[name] && c.server.Offers(name) {
			seen[name] = true
			tools = append(tools, Tool{ServerID: id, Name: name, Description: fields.Text("description"), Definition: definition})
		}
	}
	return tools
}

// list fetches every page of the tools, and remembers them.
func (c *Client) list(ctx context.Context, s *session) ([]json.RawMessage, error) {
	ctx, cancel := c.startContext(ctx)
	defer cancel()
	definitions, size := []json.RawMessage{}, 0
	for cursor, seen := "", map[string]bool{}; !seen[cursor]; {
		seen[cursor] = true
		r := request{method: methodListTools}
		if cursor != "" {
			r.params = wire.Object{"cursor": wire.String(cursor)}
		}
		result, err := s.complete(ctx, r)
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound {
			break // A server of prompts or resources alone.
		}
		if err != nil {
			return nil, err
		}
		size += len(result)
		if err := limits.Message.Check(int64(size)); err != nil {
			return nil, fmt.Errorf("its list of tools is %w", err)
		}
		var page struct {
			Tools      []json.RawMessage `json:"tools"`
			NextCursor string            `json:"nextCursor"`
		}
		if json.Unmarshal(result, &page) != nil {
			return nil, errors.New("its list of tools is malformed")
		}
		definitions, cursor = append(definitions, page.Tools...), page.NextCursor
	}
	s.listed.Store(true)
	changed := false
	c.remember(func(m *memory) {
		changed = m.Tools != nil && !slices.EqualFunc(m.Tools, definitions, sameJSON)
		m.Tools, m.offered = definitions, c.offered(definitions)
	})
	if changed && c.options.OnToolsChanged != nil {
		go c.options.OnToolsChanged(c.server.ID())
	}
	return definitions, nil
}

// watchTools keeps the known tools current for as long as a session lasts.
func (c *Client) watchTools(s *session, stale bool) {
	if s.info.stateless() && string(wire.Fields(wire.Fields(s.info.Capabilities)["tools"])["listChanged"]) == "true" {
		go func() {
			// This returns only when the server stops telling us.
			_, _ = s.complete(s.life, request{method: methodListen, params: wire.Object{"notifications": []byte(`{"toolsListChanged":true}`)}})
		}()
	}
	for ; ; stale = true {
		if stale {
			_, _ = c.list(s.life, s) // The last list stands.
			// A server that announces changes without end must not keep us busy.
			time.Sleep(100 * time.Millisecond)
		}
		select {
		case <-s.toolsChanged:
		case <-s.life.Done():
			return
		}
	}
}

// filterTools returns a tools/list result with only the tools to keep.
func filterTools(result json.RawMessage, keep func(tool wire.Object) bool) json.RawMessage {
	fields := wire.Fields(result)
	var tools []json.RawMessage
	if json.Unmarshal(fields["tools"], &tools) != nil {
		return result
	}
	kept := slices.DeleteFunc(tools, func(tool json.RawMessage) bool { return !keep(wire.Fields(tool)) })
	if len(kept) == len(tools) {
		return result
	}
	fields["tools"] = wire.Array(kept)
	return fields.JSON()
}
