package serve

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/wire"
)

// The methods that the transports look into.
const (
	methodInitialize = "initialize"
	methodCallTool   = "tools/call"
	methodListen     = "subscriptions/listen"
	methodCancelled  = "notifications/cancelled"
	methodProgress   = "notifications/progress"
)

// drainPatience is how long the calls in flight get once serving is to end.
const drainPatience = 5 * time.Second

// ServeStdio serves one client, until its input ends or ctx does.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	p := &pipe{server: s, out: out, incoming: make(chan jsonrpc.Message), turn: make(chan struct{}), flights: map[jsonrpc.ID]*flight{}}
	p.life, p.end = context.WithCancelCause(ctx)
	defer p.end(nil)
	session, err := s.sdk.Connect(p.life, p, nil)
	if err != nil {
		return err
	}
	messages := wire.NewReader(in)
	messages.OnNoise = p.refuseLine
	go p.receive(messages)
	<-p.life.Done()
	_ = session.Close() // The pipe's own end says more.
	if err := context.Cause(p.life); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// A pipe is the SDK's connection to a client on stdio. Unlike the SDK's own, it
// outlives a line that is not JSON, and answers what was sent before the input
// ended. It handles tool calls itself: the SDK would round the numbers in their
// _meta, and more than double the time that the gateway adds.
type pipe struct {
	server   *Server
	life     context.Context
	end      context.CancelCauseFunc
	incoming chan jsonrpc.Message
	// turn hands the reading to the spare goroutine, if there is one.
	turn  chan struct{}
	spare atomic.Bool
	// greeted says that the handshake has succeeded.
	greeted atomic.Bool

	writing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	flights map[jsonrpc.ID]*flight
}

// A flight is a call that has not been answered.
type flight struct {
	// id is as the client wrote it.
	id     json.RawMessage
	method string
	// over ends with the answer, or when the client cancels.
	over context.Context
	end  context.CancelFunc
}

func (p *pipe) refuseLine(line []byte) {
	refusal := wire.Message{ID: json.RawMessage("null")}.Refuse(jsonrpc.CodeInvalidRequest, "the line is not a JSON-RPC 2.0 message")
	if !json.Valid(line) {
		refusal.Error.Code = jsonrpc.CodeParseError
	}
	p.send(refusal)
}

func (p *pipe) receive(messages *wire.Reader) {
	for {
		message, err := messages.Read()
		switch {
		case err != nil:
			p.drain()
			p.end(err)
			return
		case message.IsCall():
			if call := p.accept(message); call != nil {
				// Reading moves on and the call stays, so that it waits for no thread to wake.
				select {
				case p.turn <- struct{}{}:
				default:
					go p.receive(messages)
				}
				if call(); !p.standBy() {
					return
				}
			}
		case message.Method == methodCancelled:
			id := parseID(wire.Fields(message.Params)["requestId"])
			if f := p.take(id); f != nil {
				f.end()
			}
			fallthrough
		case message.Method != "":
			p.forward(&jsonrpc.Request{Method: message.Method, Params: message.Params})
		}
	}
}

// standBy waits for a turn to read again, unless another goroutine already does.
// A new one would have to grow its stack during the call.
func (p *pipe) standBy() bool {
	if !p.spare.CompareAndSwap(false, true) {
		return false
	}
	defer p.spare.Store(false)
	select {
	case <-p.turn:
		return true
	case <-p.life.Done():
		return false
	}
}

// parseID returns an id that is not valid for anything but a string or a number.
func parseID(raw json.RawMessage) jsonrpc.ID {
	var value any
	_ = json.Unmarshal(raw, &value)
	id, _ := jsonrpc.MakeID(value)
	return id
}

// accept returns the making of a tool call. Any other call it hands to the SDK.
func (p *pipe) accept(message wire.Message) func() {
	id, f := parseID(message.ID), &flight{id: message.ID, method: message.Method}
	p.mu.Lock()
	usable := id.IsValid() && p.flights[id] == nil
	if usable {
		f.over, f.end = context.WithCancel(p.life)
		p.flights[id] = f
	}
	p.mu.Unlock()
	if !usable {
		p.send(message.Refuse(jsonrpc.CodeInvalidRequest, "an id must be a string or a number that no call in flight has"))
		return nil
	}
	// Whatever is amiss with a call, the SDK says what.
	var c call
	if message.Method == methodCallTool && json.Unmarshal(message.Params, &c) == nil {
		revision := c.Meta[mcp.MetaKeyProtocolVersion]
		stateless := string(revision) == `"`+statelessRevision+`"` && c.Meta[mcp.MetaKeyClientCapabilities] != nil
		if stateless || revision == nil && p.greeted.Load() {
			return func() { p.call(id, f, c, stateless) }
		}
	}
	p.forward(&jsonrpc.Request{ID: id, Method: message.Method, Params: message.Params})
	if message.Method == methodInitialize {
		<-f.over.Done() // What was sent ahead depends on the outcome.
	}
	return nil
}

func (p *pipe) call(id jsonrpc.ID, f *flight, c call, stateless bool) {
	result, failure := p.server.callTool(f.over, c, func(params json.RawMessage) {
		if f.over.Err() == nil {
			p.send(wire.Message{Method: methodProgress, Params: params})
		}
	})
	if failure == nil {
		result = p.server.complete(result, stateless)
	}
	if f.over.Err() == nil {
		p.answer(id, result, failure)
	}
}

func (p *pipe) forward(request *jsonrpc.Request) {
	select {
	case p.incoming <- request:
	case <-p.life.Done():
	}
}

func (p *pipe) take(id jsonrpc.ID) *flight {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.flights[id]
	delete(p.flights, id)
	return f
}

// answer responds to a call, unless the client has cancelled it.
func (p *pipe) answer(id jsonrpc.ID, result json.RawMessage, failure *jsonrpc.Error) {
	// Under this lock, drain cannot find the flight gone and its answer unwritten.
	p.writing.Lock()
	defer p.writing.Unlock()
	if f := p.take(id); f != nil {
		if f.method == methodInitialize && failure == nil {
			p.greeted.Store(true)
		}
		p.write(wire.Message{ID: f.id, Result: result, Error: failure})
		f.end()
	}
}

func (p *pipe) send(message wire.Message) {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.write(message)
}

func (p *pipe) write(message wire.Message) {
	if _, err := p.out.Write(message.Line()); err != nil {
		p.end(io.EOF) // The client has gone.
	}
}

// drain waits for the answers that a client which sent everything ahead expects.
func (p *pipe) drain() {
	defer time.AfterFunc(drainPatience, func() { p.end(io.EOF) }).Stop()
	var awaited []*flight
	p.writing.Lock()
	p.mu.Lock()
	for _, f := range p.flights {
		if f.method != methodListen {
			awaited = append(awaited, f)
		}
	}
	p.mu.Unlock()
	p.writing.Unlock()
	for _, f := range awaited {
		<-f.over.Done()
	}
}

// Connect makes the pipe its own mcp.Transport.
func (p *pipe) Connect(context.Context) (mcp.Connection, error) { return p, nil }

func (p *pipe) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-p.incoming:
		return message, nil
	case <-p.life.Done():
		return nil, io.EOF
	}
}

func (p *pipe) Write(_ context.Context, message jsonrpc.Message) error {
	switch m := message.(type) {
	case *jsonrpc.Request: // We make no calls, so it is a notification.
		p.send(wire.Message{Method: m.Method, Params: m.Params})
	case *jsonrpc.Response:
		var failure *jsonrpc.Error
		if m.Error != nil {
			failure = &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: m.Error.Error()}
			if coded, ok := errors.AsType[*jsonrpc.Error](m.Error); ok {
				failure.Code, failure.Data = coded.Code, coded.Data
			}
		}
		p.answer(m.ID, m.Result, failure)
	}
	return nil
}

func (p *pipe) Close() error {
	p.end(io.EOF)
	return nil
}

func (p *pipe) SessionID() string { return "" }
