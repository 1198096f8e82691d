package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/wire"
)

// drainPatience is how long calls in flight may take once the client's input ends.
const drainPatience = 10 * time.Second

// A Relay is the other end of [Client.Relay]: a client that speaks MCP over stdio.
type Relay struct {
	In  io.Reader
	Out io.Writer
	// Stderr receives a stdio server's own. It may be nil.
	Stderr io.Writer
	// Advise may add a hint to an error before the client is told of it.
	Advise func(error) error
}

// Relay presents the server to another client, until that one's input ends, the
// server does, or ctx does. The two agree on a revision between themselves, and
// messages pass unchanged, except that tools which are switched off are neither
// listed nor called.
func (c *Client) Relay(ctx context.Context, to Relay) error {
	startCtx, started := c.startContext(ctx)
	conn, err := c.dial(startCtx, to.Stderr, true)
	started()
	if err != nil {
		return c.explain(err)
	}
	defer conn.close()

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	r := &relay{client: c, conn: conn, out: to.Out, advise: to.Advise, end: end, inFlight: map[string]*relayed{}}
	go func() { end(r.fromServer()) }()
	go func() { end(r.fromClient(ctx, wire.NewReader(to.In))) }()
	<-ctx.Done()

	if err = context.Cause(ctx); errors.Is(err, io.EOF) {
		err = nil
	}
	r.finish(err)
	return c.explain(err)
}

type relay struct {
	client *Client
	conn   connection
	end    context.CancelCauseFunc
	advise func(error) error

	mu       sync.Mutex
	out      io.Writer
	inFlight map[string]*relayed
}

// relayed is a call of the client's that awaits its response.
type relayed struct {
	call     wire.Message
	cancel   context.CancelFunc
	answered chan struct{}
}

func (r *relay) fromClient(ctx context.Context, messages *wire.Reader) error {
	for {
		message, err := messages.Read()
		switch {
		case err != nil:
			r.drain(ctx)
			return err
		case message.IsCall():
			r.forward(ctx, message)
			continue
		}
		sendCtx, sent := r.client.startContext(ctx)
		_ = r.conn.send(sendCtx, message) // Nothing answers these, so there is nobody to tell.
		sent()
		if message.Method == methodCancelled {
			if cancelled := r.take(wire.Fields(message.Params)["requestId"]); cancelled != nil {
				cancelled.cancel()
			}
		}
	}
}

func (r *relay) forward(ctx context.Context, call wire.Message) {
	if server := r.client.server; call.Method == methodCallTool && server.Filtered() {
		if tool := wire.Fields(call.Params).Text("name"); !server.Offers(tool) {
			r.write(call.Refuse(jsonrpc.CodeInvalidParams, fmt.Sprintf("the tool `%s` %s", tool, ErrVetoed)))
			return
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	flight := &relayed{call: wire.Message{ID: call.ID, Method: call.Method}, cancel: cancel, answered: make(chan struct{})}
	r.mu.Lock()
	r.inFlight[idKey(call.ID)] = flight
	r.mu.Unlock()
	send := func() {
		if err := r.conn.send(ctx, call); err != nil && ctx.Err() == nil {
			r.answer(r.failure(call, err))
		}
	}
	if _, overHTTP := r.conn.(*remote); !overHTTP {
		send()
		return
	}
	go send()
	if call.Method == methodInitialize {
		// What follows needs the session that this opens, even if it was sent ahead.
		select {
		case <-flight.answered:
		case <-ctx.Done():
		case <-time.After(r.client.options.StartTimeout):
			r.answer(r.failure(call, timedOut(r.client.options.StartTimeout)))
		}
	}
}

// failure is the response to a call that got none, with the way out.
func (r *relay) failure(call wire.Message, err error) wire.Message {
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return wire.Message{ID: call.ID, Error: refusal}
	}
	err = r.client.explain(err)
	if r.advise != nil {
		err = r.advise(err)
	}
	message := err.Error()
	if hint := fault.Hint(err); hint != "" {
		message += "; " + hint
	}
	return call.Refuse(jsonrpc.CodeInternalError, message)
}

func (r *relay) fromServer() error {
	for {
		message, err := r.conn.receive()
		switch {
		case err != nil:
			return err
		case message.Method == "":
			r.answer(message)
		default:
			r.write(message)
		}
	}
}

func (r *relay) answer(response wire.Message) {
	r.mu.Lock()
	flight := r.inFlight[idKey(response.ID)]
	r.mu.Unlock()
	if flight == nil {
		return // It was cancelled.
	}
	if server := r.client.server; flight.call.Method == methodListTools && server.Filtered() {
		response.Result = filterTools(response.Result, func(tool wire.Object) bool { return server.Offers(tool.Text("name")) })
	}
	if response.Error != nil {
		response.Error = r.client.secrets.maskError(response.Error)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inFlight[idKey(response.ID)] == flight {
		delete(r.inFlight, idKey(response.ID))
		r.writeLocked(response)
		close(flight.answered)
		// An HTTP connection is used again only if its stream is read to the end.
		time.AfterFunc(time.Second, flight.cancel)
	}
}

// idKey gives one spelling to an id, which the server may escape in its own way.
func idKey(id []byte) string {
	if text := (wire.Object{"": id}).Text(""); text != "" {
		return `"` + text
	}
	return string(id)
}

func (r *relay) take(id []byte) *relayed {
	r.mu.Lock()
	defer r.mu.Unlock()
	flight := r.inFlight[idKey(id)]
	delete(r.inFlight, idKey(id))
	return flight
}

func (r *relay) write(message wire.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writeLocked(message)
}

func (r *relay) writeLocked(message wire.Message) {
	if _, err := r.out.Write(message.Line()); err != nil {
		r.end(io.EOF) // The client has gone.
	}
}

func (r *relay) unanswered() []*relayed {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.inFlight))
}

// drain waits for the responses that a client which sent everything ahead expects.
func (r *relay) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, drainPatience)
	defer cancel()
	for _, flight := range r.unanswered() {
		if flight.call.Method != methodListen {
			select {
			case <-flight.answered:
			case <-ctx.Done():
			}
		}
	}
}

// finish fails the calls in flight if the server broke, and stops all writing.
func (r *relay) finish(err error) {
	if err != nil {
		for _, flight := range r.unanswered() {
			r.answer(r.failure(flight.call, err))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.out = io.Discard
}
