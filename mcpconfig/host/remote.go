package host

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

// A remote is a connection over one of the SDK's HTTP transports. It watches the
// messages go by to do what HTTP adds to MCP: it names the revision, repeats
// arguments in headers, listens for the server, and renews a lost session.
type remote struct {
	transport mcp.Transport
	client    *http.Client
	url       string
	legacySSE bool
	listens   bool
	incoming  chan wire.Message
	// life ends, with the reason, when the connection does.
	life context.Context
	end  context.CancelCauseFunc
	// renewing is held while a lost session is replaced.
	renewing sync.Mutex

	mu        sync.Mutex
	conn      mcp.Connection
	handshake *jsonrpc.Request
	revision  string
	stateless bool
	// calls holds those in flight whose response needs a look.
	calls   map[jsonrpc.ID]wire.Message
	mirrors map[string][]mirror
}

func dialRemote(ctx context.Context, transport mcpconfig.Transport, launch mcpconfig.Launch, tokens *tokens, listen bool) (connection, error) {
	address, err := url.Parse(launch.URL)
	if err != nil {
		return nil, plainError(ctx, err)
	}
	r := &remote{
		url: launch.URL, legacySSE: transport == mcpconfig.SSE, listens: listen, incoming: make(chan wire.Message),
		calls: map[jsonrpc.ID]wire.Message{}, mirrors: map[string][]mirror{},
	}
	r.client = &http.Client{Transport: &gate{origin: originOf(address), headers: launch.Headers, tokens: tokens, revision: r.agreedRevision}}
	r.transport = &mcp.StreamableClientTransport{Endpoint: r.url, HTTPClient: r.client, MaxEventSize: int(limits.Message.Max)}
	if r.legacySSE {
		r.transport = &mcp.SSEClientTransport{Endpoint: r.url, HTTPClient: r.client, MaxEventSize: int(limits.Message.Max)}
	}
	// An SSE stream lasts as long as the context that opened it.
	r.life, r.end = context.WithCancelCause(context.Background())
	defer context.AfterFunc(ctx, func() { r.end(context.Cause(ctx)) })()
	if r.conn, err = r.transport.Connect(r.life); err != nil {
		r.end(err)
		return nil, plainError(ctx, err)
	}
	go r.pump(r.conn)
	return r, nil
}

func (r *remote) agreedRevision() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.revision
}

func (r *remote) current() mcp.Connection {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.conn
}

func (r *remote) send(ctx context.Context, message wire.Message) error {
	outgoing, headers := r.prepare(message)
	if outgoing == nil {
		return nil
	}
	conn := r.current()
	callCtx := context.WithValue(ctx, extraHeaders{}, headers)
	err := conn.Write(callCtx, outgoing)
	if errors.Is(err, errSessionLost) && message.IsCall() {
		if err = r.renew(ctx, conn); err == nil {
			err = r.current().Write(callCtx, outgoing)
		}
	}
	if err == nil && message.Method == methodInitialized {
		r.listen(ctx, conn)
	}
	return plainError(ctx, err)
}

// prepare returns the message for the SDK, or nil when none is to be sent.
func (r *remote) prepare(message wire.Message) (jsonrpc.Message, http.Header) {
	id, exact := sdkID(message.ID)
	if message.Method == "" {
		response := &jsonrpc.Response{ID: id, Result: message.Result}
		if message.Error != nil {
			response.Error = message.Error
		}
		return response, nil
	}
	request, params := &jsonrpc.Request{ID: id, Method: message.Method, Params: message.Params}, wire.Fields(message.Params)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !message.IsCall() {
		if message.Method == methodCancelled && r.stateless {
			return nil, nil // Closing the request has said it.
		}
		return request, nil
	}
	r.stateless = !r.legacySSE && wire.Fields(params["_meta"]).Text(mcp.MetaKeyProtocolVersion) >= statelessRevision
	if message.Method == methodInitialize {
		r.handshake = request
	}
	if !exact || message.Method == methodInitialize || message.Method == methodListTools {
		r.calls[id] = wire.Message{ID: message.ID, Method: message.Method}
	}
	if message.Method == methodCallTool && r.stateless {
		return request, mirrorHeaders(r.mirrors[params.Text("name")], params["arguments"])
	}
	return request, nil
}

// sdkID converts an id. One that the SDK would round travels as a string.
func sdkID(raw json.RawMessage) (id jsonrpc.ID, exact bool) {
	var value any
	_ = json.Unmarshal(raw, &value) // A notification has none.
	id, err := jsonrpc.MakeID(value)
	if number, ok := id.Raw().(int64); err != nil || ok && strconv.FormatInt(number, 10) != string(raw) {
		id, _ = jsonrpc.MakeID(string(raw))
		return id, false
	}
	return id, true
}

func (r *remote) pump(conn mcp.Connection) {
	for r.life.Err() == nil {
		message, err := conn.Read(r.life)
		switch {
		case err == nil:
			r.deliver(message)
		case conn != r.current():
			return
		case errors.Is(err, io.EOF):
			r.end(errors.New("closed the connection"))
		case !r.legacySSE:
			r.end(err)
		default:
			// An event that is no message, such as a keep-alive.
		}
	}
}

func (r *remote) deliver(incoming jsonrpc.Message) {
	var message wire.Message
	switch incoming := incoming.(type) {
	case *jsonrpc.Request:
		message = wire.Message{Method: incoming.Method, Params: incoming.Params}
		if incoming.IsCall() {
			message.ID, _ = json.Marshal(incoming.ID.Raw()) // A string or an integer.
		}
	case *jsonrpc.Response:
		message = r.inspect(incoming)
	}
	select {
	case r.incoming <- message:
	case <-r.life.Done():
	}
}

func (r *remote) inspect(response *jsonrpc.Response) wire.Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	call, watched := r.calls[response.ID]
	delete(r.calls, response.ID)
	if !watched {
		call.ID, _ = json.Marshal(response.ID.Raw()) // A string or an integer.
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](response.Error); ok {
		return wire.Message{ID: call.ID, Error: refusal}
	}
	result := response.Result
	switch {
	case response.Error != nil:
		return call.Refuse(jsonrpc.CodeInternalError, response.Error.Error())
	case call.Method == methodInitialize:
		r.revision = wire.Fields(result).Text("protocolVersion")
	case call.Method == methodListTools && r.stateless:
		result = filterTools(result, func(tool wire.Object) (valid bool) {
			r.mirrors[tool.Text("name")], valid = findMirrors(tool["inputSchema"])
			return valid
		})
	}
	return wire.Message{ID: call.ID, Result: result}
}

// renew replaces a session that the server has lost, by repeating the handshake.
func (r *remote) renew(ctx context.Context, lost mcp.Connection) error {
	r.renewing.Lock()
	defer r.renewing.Unlock()
	r.mu.Lock()
	handshake, renewed := r.handshake, r.conn != lost
	r.mu.Unlock()
	if renewed {
		return nil
	}
	if handshake == nil {
		return errSessionLost
	}
	conn, err := r.transport.Connect(r.life)
	if err != nil {
		return err
	}
	err = conn.Write(ctx, handshake)
	for answered := false; err == nil && !answered; {
		var message jsonrpc.Message
		message, err = conn.Read(ctx)
		if response, ok := message.(*jsonrpc.Response); ok {
			answered, err = true, response.Error
		}
	}
	if err == nil {
		err = conn.Write(ctx, &jsonrpc.Request{Method: methodInitialized})
	}
	if err != nil {
		conn.Close()
		return err
	}
	r.mu.Lock()
	r.conn = conn
	r.mu.Unlock()
	lost.Close()
	go r.pump(conn)
	r.listen(ctx, conn)
	return nil
}

func (r *remote) receive() (wire.Message, error) {
	select {
	case message := <-r.incoming:
		return message, nil
	case <-r.life.Done():
		return wire.Message{}, context.Cause(r.life)
	}
}

func (r *remote) close() {
	r.end(ErrClosed)
	r.current().Close()
}
