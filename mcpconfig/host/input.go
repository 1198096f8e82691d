package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/wire"
)

// maxRounds bounds how often a server may send one request back for more input.
const maxRounds = 10

// complete makes a request in the session's revision. A stateless server asks
// its questions in a result, and gets the request again with the answers.
func (s *session) complete(ctx context.Context, r request) (json.RawMessage, error) {
	if !s.info.stateless() {
		return s.call(ctx, r)
	}
	r.revision = s.info.Revision
	original := r.params
	for range maxRounds {
		result, err := s.call(ctx, r)
		// The search spares nearly every result from being parsed.
		if err != nil || !bytes.Contains(result, []byte(`"input_required"`)) {
			return result, err
		}
		fields := wire.Fields(result)
		if fields.Text("resultType") != "input_required" {
			return result, nil
		}
		answers := wire.Object{}
		for key, raw := range wire.Fields(fields["inputRequests"]) {
			question := wire.Fields(raw)
			if answers[key], err = s.answer(ctx, question.Text("method"), question["params"]); err != nil {
				return nil, err
			}
		}
		r.params = wire.Object{}
		maps.Copy(r.params, original)
		r.params["requestState"] = fields["requestState"]
		if len(answers) > 0 {
			r.params["inputResponses"] = answers.JSON()
		}
	}
	return nil, fmt.Errorf("still asks for input after %d rounds", maxRounds)
}

var errNotOffered = errors.New("this client does not offer")

// respond answers a request from the server, unless it floods us with them.
func (s *session) respond(call wire.Message) {
	select {
	case s.answering <- struct{}{}:
	default:
		return
	}
	go func() {
		defer func() { <-s.answering }()
		result, err := s.answer(s.life, call.Method, call.Params)
		response := wire.Message{ID: call.ID, Result: result}
		if errors.Is(err, errNotOffered) {
			response = call.Refuse(jsonrpc.CodeMethodNotFound, err.Error())
		} else if err != nil {
			response = call.Refuse(jsonrpc.CodeInternalError, err.Error())
		}
		_ = s.conn.send(s.life, response) // A lost connection is reported by receive.
	}()
}

func (s *session) answer(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	switch {
	case method == "ping":
		return json.RawMessage("{}"), nil
	case method != "elicitation/create" || s.options.Elicit == nil:
		return nil, fmt.Errorf("%w `%s`", errNotOffered, method)
	}
	var question mcp.ElicitParams
	if err := json.Unmarshal(params, &question); err != nil {
		return nil, err
	}
	reply, err := s.options.Elicit(ctx, &question)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(reply)
	if err != nil || reply == nil || reply.Action != "accept" {
		return encoded, err
	}
	// What the user left blank takes the form's default.
	fields := wire.Fields(encoded)
	content := wire.Fields(fields["content"])
	for name, property := range wire.Fields(wire.Fields(wire.Fields(params)["requestedSchema"])["properties"]) {
		if content[name] == nil {
			content[name] = wire.Fields(property)["default"]
		}
	}
	fields["content"] = content.JSON()
	return fields.JSON(), nil
}
