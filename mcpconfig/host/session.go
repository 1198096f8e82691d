package host

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/wire"
)

// The methods that this package looks into.
const (
	methodDiscover     = "server/discover"
	methodInitialize   = "initialize"
	methodInitialized  = "notifications/initialized"
	methodCancelled    = "notifications/cancelled"
	methodProgress     = "notifications/progress"
	methodToolsChanged = "notifications/tools/list_changed"
	methodListen       = "subscriptions/listen"
	methodListTools    = "tools/list"
	methodCallTool     = "tools/call"
)

// A session pairs requests with responses on one connection. The SDK's own
// session decodes into structs, which rounds integers and drops what is new.
type session struct {
	conn    connection
	options Options
	// life ends, with the reason, when the connection does.
	life  context.Context
	end   context.CancelCauseFunc
	close func()

	// These are fixed once the greeting is over.
	info             Info
	ignoredDiscovery bool

	listed       atomic.Bool
	toolsChanged chan struct{}
	// answering bounds the server's requests that are being answered.
	answering chan struct{}

	mu      sync.Mutex
	lastID  int64
	waiting map[string]*waiter
}

type request struct {
	method       string
	params, meta wire.Object
	// revision is set for a stateless request, which has to carry it.
	revision string
	progress func(json.RawMessage)
	// patience is how long to wait without progress, or 0 for ever.
	patience time.Duration
}

type waiter struct {
	// events has the progress notifications, then the response.
	events chan wire.Message
	gone   chan struct{}
}

func newSession(conn connection, options Options) *session {
	s := &session{
		conn: conn, options: options, waiting: map[string]*waiter{},
		toolsChanged: make(chan struct{}, 1), answering: make(chan struct{}, 32),
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.close = sync.OnceFunc(func() {
		s.end(ErrClosed)
		conn.close()
	})
	go s.dispatch()
	return s
}

func (s *session) dispatch() {
	for {
		message, err := s.conn.receive()
		switch {
		case err != nil:
			s.end(err)
			s.close()
			return
		case message.IsCall():
			s.respond(message)
		case message.Method == "":
			s.deliver(message.ID, message)
		case message.Method == methodProgress:
			s.deliver(wire.Fields(message.Params)["progressToken"], message)
		case message.Method == methodToolsChanged:
			select {
			case s.toolsChanged <- struct{}{}:
			default:
			}
		}
	}
}

func (s *session) deliver(id json.RawMessage, message wire.Message) {
	s.mu.Lock()
	w := s.waiting[string(id)]
	s.mu.Unlock()
	if w != nil {
		select {
		case w.events <- message:
		case <-w.gone:
		}
	}
}

// call sends one request and waits for its response.
func (s *session) call(ctx context.Context, r request) (json.RawMessage, error) {
	w := &waiter{events: make(chan wire.Message, 1), gone: make(chan struct{})}
	s.mu.Lock()
	s.lastID++
	id := strconv.AppendInt(nil, s.lastID, 10)
	s.waiting[string(id)] = w
	s.mu.Unlock()
	defer func() {
		close(w.gone)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiting, string(id))
	}()

	heard := func() {}
	if r.patience > 0 {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		timer := time.AfterFunc(r.patience, func() { cancel(timedOut(r.patience)) })
		heard = func() { timer.Reset(r.patience) }
		defer cancel(nil)
		defer timer.Stop()
	}

	sent := make(chan error, 1)
	s.post(ctx, wire.Message{ID: id, Method: r.method, Params: s.encode(r, id)}, sent)
	for {
		var event wire.Message
		select {
		case event = <-w.events:
		case err := <-sent:
			if err != nil && ctx.Err() == nil {
				return nil, err
			}
			continue
		case <-ctx.Done():
			s.cancel(r.method, id)
			return nil, context.Cause(ctx)
		case <-s.life.Done():
			// A server may answer and exit at once.
			if len(w.events) == 0 {
				return nil, context.Cause(s.life)
			}
			continue
		}
		switch {
		case event.Error != nil:
			return nil, event.Error
		case event.Method == "" && event.Result == nil:
			return nil, errors.New("answered with neither a result nor an error")
		case event.Method == "":
			return event.Result, nil
		}
		heard()
		r.report(event.Params)
	}
}

// post sends a call without keeping its sender from the events that follow.
// Over HTTP, sending lasts as long as the server holds the request.
func (s *session) post(ctx context.Context, call wire.Message, sent chan<- error) {
	if _, overHTTP := s.conn.(*remote); overHTTP {
		go func() { sent <- s.conn.send(ctx, call) }()
	} else if err := s.conn.send(ctx, call); err != nil {
		sent <- err
	}
}

func (r request) report(params json.RawMessage) {
	if r.progress == nil {
		return
	}
	if token := r.meta["progressToken"]; token != nil {
		fields := wire.Fields(params)
		fields["progressToken"] = token
		params = fields.JSON()
	}
	r.progress(params)
}

// encode returns a request's parameters with our own _meta. The id serves as
// the progress token, so that the tokens of different callers cannot collide.
func (s *session) encode(r request, id json.RawMessage) json.RawMessage {
	meta, params := wire.Object{}, wire.Object{}
	maps.Copy(meta, r.meta)
	maps.Copy(params, r.params)
	for _, key := range []string{"progressToken", mcp.MetaKeyProtocolVersion, mcp.MetaKeyClientInfo, mcp.MetaKeyClientCapabilities} {
		delete(meta, key)
	}
	if r.progress != nil {
		meta["progressToken"] = id
	}
	if r.revision != "" {
		meta[mcp.MetaKeyProtocolVersion] = wire.String(r.revision)
		meta[mcp.MetaKeyClientInfo], meta[mcp.MetaKeyClientCapabilities] = s.identity(), s.capabilities()
	}
	delete(params, "_meta")
	if len(meta) > 0 {
		params["_meta"] = meta.JSON()
	}
	return params.JSON()
}

// cancel tells the server that nobody waits for a response any more.
func (s *session) cancel(method string, id json.RawMessage) {
	if method == methodInitialize || method == methodDiscover {
		return
	}
	ctx, stop := context.WithTimeout(s.life, time.Second)
	defer stop()
	// A server that does not hear this is no worse off than one that ignores it.
	_ = s.conn.send(ctx, wire.Message{Method: methodCancelled, Params: wire.Object{"requestId": id}.JSON()})
}
