package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

// The names of our own tools.
const (
	findTool    = "find_skills"
	loadTool    = "load_skill"
	readTool    = "read_skill_file"
	manageTool  = "manage_skills"
	ExecuteTool = "execute"
)

// statelessRevision is the first revision without a handshake.
const statelessRevision = "2026-07-28"

// A tool is one of our own.
type tool struct {
	mcp.Tool
	run handler
}

// A handler's error goes to the model, as the tool's result.
type handler func(ctx context.Context, v *view, arguments json.RawMessage) (content, error)

// A content is one block of a result.
type content struct {
	Type     string                `json:"type"`
	Text     *string               `json:"text,omitempty"`
	Data     []byte                `json:"data,omitempty"`
	MIMEType string                `json:"mimeType,omitempty"`
	Resource *mcp.ResourceContents `json:"resource,omitempty"`
}

func plain(text string) content { return content{Type: "text", Text: &text} }

// taking decodes a handler's arguments.
func taking[T any](run func(context.Context, *view, T) (content, error)) handler {
	return func(ctx context.Context, v *view, raw json.RawMessage) (content, error) {
		var arguments T
		if len(raw) > 0 {
			err := json.Unmarshal(raw, &arguments)
			if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
				return content{}, fault.WithHint(fmt.Errorf("the argument `%s` cannot be a JSON %s", wrong.Field, wrong.Value), "see the tool's schema")
			} else if err != nil {
				return content{}, errors.New("the arguments must be an object")
			}
		}
		return run(ctx, v, arguments)
	}
}

func missing(argument string) error { return fmt.Errorf("the argument `%s` is missing", argument) }

// offers reports whether one of our own tools is on.
func (s *Server) offers(v *view, name string) bool {
	switch name {
	case manageTool:
		return s.options.Author != nil && !v.vetoes(name)
	case ExecuteTool:
		on, _ := v.ToolSwitch(name)
		return s.options.Execute && on && s.sandboxed()
	}
	return !v.vetoes(name)
}

func (v *view) vetoes(tool string) bool {
	on, set := v.ToolSwitch(tool)
	return set && !on
}

// vetoesProxied takes a switch under any name that a user may have seen the tool by.
func (v *view) vetoesProxied(t proxied) bool { return slices.ContainsFunc(t.names, v.vetoes) }

func (s *Server) defineTools(v *view) []json.RawMessage {
	var definitions []json.RawMessage
	for _, t := range s.tools {
		if t.Name == loadTool && s.offers(v, loadTool) {
			t.Description += v.catalogue(s.offers(v, findTool))
		}
		if s.offers(v, t.Name) {
			definitions = append(definitions, encode(t.Tool))
		}
	}
	return definitions
}

// listTools answers in one page, as some clients read no more.
func (s *Server) listTools(ctx context.Context, r *mcp.ListToolsRequest) (mcp.Result, error) {
	if orEmpty(r.Params).Cursor != "" {
		return nil, invalidParams(errCursor)
	}
	passed, v := s.gateway.tools(ctx), s.current()
	stateless := isStateless(orEmpty(r.Params).Meta)
	definitions := slices.Clone(v.definitions())
	for _, t := range passed {
		if !v.vetoesProxied(t) {
			definitions = append(definitions, t.definitionFor(stateless))
		}
	}
	result := wire.Fields(encode(uncached))
	result["tools"] = wire.Array(definitions)
	return &rawResult{json: s.complete(result.JSON(), stateless)}, nil
}

func isStateless(meta mcp.Meta) bool {
	revision, _ := meta[mcp.MetaKeyProtocolVersion].(string)
	return revision >= statelessRevision
}

// A call is the parameters of tools/call.
type call struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Meta      wire.Object     `json:"_meta"`
}

// callTyped takes a call that came through the SDK.
func (s *Server) callTyped(ctx context.Context, r *mcp.CallToolRequest) (mcp.Result, error) {
	c := call{Name: r.Params.Name, Arguments: r.Params.Arguments, Meta: wire.Fields(encode(r.Params.Meta))}
	if over, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		var release func()
		ctx, release = over.adopt(ctx, &c)
		defer release()
	}
	result, failure := s.callTool(ctx, c, func(params json.RawMessage) {
		// A client that has gone has no use for progress.
		_, _ = s.send(ctx, methodProgress, &mcp.ServerRequest[*rawParams]{Session: r.Session, Params: &rawParams{json: params}})
	})
	if failure != nil {
		return nil, failure
	}
	return &rawResult{json: s.complete(result, isStateless(r.Params.Meta))}, nil
}

func (s *Server) callTool(ctx context.Context, c call, progress func(json.RawMessage)) (json.RawMessage, *jsonrpc.Error) {
	v := s.current()
	if i := slices.IndexFunc(s.tools, func(t tool) bool { return t.Name == c.Name }); i >= 0 {
		if !s.offers(v, c.Name) {
			return nil, invalidParams(fmt.Errorf("the tool `%s` %w", c.Name, host.ErrVetoed))
		}
		return toolResult(s.tools[i].run(ctx, v, c.Arguments)), nil
	}

	t, release, err := s.gateway.acquire(ctx, c.Name)
	if errors.Is(err, host.ErrNoTool) {
		return nil, invalidParams(err)
	} else if err != nil {
		return toolResult(content{}, err), nil
	}
	defer release()
	if v.vetoesProxied(t) {
		return nil, invalidParams(fmt.Errorf("the tool `%s` %w", c.Name, host.ErrVetoed))
	}
	if c.Meta["progressToken"] == nil {
		progress = nil
	}
	result, err := t.from.client.Call(ctx, host.Call{Tool: t.Name, Arguments: c.Arguments, Meta: c.Meta, Progress: progress})
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return nil, refusal
	}
	if err == nil && result[0] != '{' {
		err = fmt.Errorf("the tool `%s` answered with something other than an object", c.Name)
	}
	if err != nil {
		return toolResult(content{}, t.from.Advise(err)), nil
	}
	return result, nil
}

func toolResult(block content, err error) json.RawMessage {
	if err != nil {
		block = plain(explain(err))
	}
	return encode(struct {
		Content []content `json:"content"`
		IsError bool      `json:"isError,omitempty"`
	}{[]content{block}, err != nil})
}

// complete adds the members that the stateless revision asks of a result, which an
// older server's lacks. The others stay as they are, and in their order.
func (s *Server) complete(result json.RawMessage, stateless bool) json.RawMessage {
	if !stateless {
		return result
	}
	for _, member := range []struct{ key, text string }{{"_meta", s.serverInfo}, {"resultType", `"resultType":"complete"`}} {
		// The search spares most results from being parsed.
		if bytes.Contains(result, []byte(`"`+member.key+`"`)) && wire.Fields(result)[member.key] != nil {
			continue
		}
		rest := bytes.TrimSpace(result[1:])
		if rest[0] != '}' {
			member.text += ","
		}
		result = slices.Concat([]byte("{"+member.text), rest)
	}
	return result
}

func encode[T any](value T) json.RawMessage { return bytes.TrimSpace(jsondoc.Line(value)) }
