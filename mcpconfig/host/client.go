package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

// A connection carries messages to and from one server.
type connection interface {
	// send hands a message over. For a call, ctx lasts until its response.
	send(ctx context.Context, message wire.Message) error
	// receive returns the next message. Any error is the end.
	receive() (wire.Message, error)
	close()
}

// A Client is the way to one server. It is safe for concurrent use.
type Client struct {
	server  Server
	options Options
	secrets redactor
	stderr  tail

	// life ends with Close.
	life context.Context
	end  context.CancelCauseFunc
	// starting is held while a session is opened or closed.
	starting chan struct{}
	session  atomic.Pointer[session]

	mu     sync.Mutex
	memory *memory
}

// NewClient returns a client of the server. It starts nothing.
func NewClient(server Server, options Options) *Client {
	options.Name, options.Version = cmp.Or(options.Name, "agentpkg"), cmp.Or(options.Version, "devel")
	options.StartTimeout = cmp.Or(options.StartTimeout, time.Duration(server.Config.StartupTimeoutMS)*time.Millisecond, DefaultStartTimeout)
	options.CallTimeout = cmp.Or(options.CallTimeout, time.Duration(server.Config.ToolTimeoutMS)*time.Millisecond)
	c := &Client{server: server, options: options, starting: make(chan struct{}, 1)}
	c.life, c.end = context.WithCancelCause(context.Background())
	return c
}

// Server returns what the client was made from.
func (c *Client) Server() Server { return c.server }

// Close stops the server, and returns when its processes have ended.
func (c *Client) Close() {
	c.end(ErrClosed)
	c.starting <- struct{}{}
	defer func() { <-c.starting }()
	if s := c.session.Swap(nil); s != nil {
		s.close()
	}
}

// Info is what a server says about itself.
type Info struct {
	Name, Title, Version string
	// Revision is the revision of MCP in use.
	Revision     string
	Instructions string
	Capabilities json.RawMessage
}

// Connect starts the server unless it is running. The other methods do so too.
func (c *Client) Connect(ctx context.Context) (Info, error) {
	s, err := c.connect(ctx)
	if err != nil {
		return Info{}, c.explain(err)
	}
	return s.info, nil
}

// A Call is one use of a tool.
type Call struct {
	Tool string
	// Arguments is a JSON object, or nil for none.
	Arguments json.RawMessage
	// Meta is the request's _meta. The keys that describe a connection are replaced.
	Meta map[string]json.RawMessage
	// Progress receives the parameters of each progress notification, in order
	// and before Call returns, bearing the progressToken in Meta if there is one.
	Progress func(params json.RawMessage)
}

// Call calls a tool and returns the server's result, which may have isError set.
// When the server refuses the request, its *jsonrpc.Error is in the error's
// chain. Ending ctx cancels the call on the server too.
func (c *Client) Call(ctx context.Context, call Call) (json.RawMessage, error) {
	if !c.server.Offers(call.Tool) {
		return nil, c.explain(fmt.Errorf("the tool `%s` %w", call.Tool, ErrVetoed))
	}
	if call.Arguments == nil {
		call.Arguments = json.RawMessage("{}")
	}
	return c.do(ctx, request{
		method: methodCallTool, params: wire.Object{"name": wire.String(call.Tool), "arguments": call.Arguments},
		meta: call.Meta, progress: call.Progress,
	})
}

// Request is Call for what is not a tool, such as "resources/read".
func (c *Client) Request(ctx context.Context, method string, params map[string]json.RawMessage) (json.RawMessage, error) {
	if method == methodCallTool || method == methodListTools {
		return nil, fmt.Errorf("`%s` would pass by the vetoes: use Call or Tools", method)
	}
	r := request{method: method, params: wire.Object{}, meta: wire.Fields(params["_meta"])}
	maps.Copy(r.params, params)
	return c.do(ctx, r)
}

func (c *Client) do(ctx context.Context, r request) (json.RawMessage, error) {
	for name, value := range r.params {
		if !json.Valid(value) {
			return nil, fmt.Errorf("`%s` is not valid JSON", name)
		}
	}
	s, err := c.connect(ctx)
	if err == nil && r.method == methodCallTool && s.mirrorsArguments() && !s.listed.Load() {
		// The connection learns from the list which arguments go into headers.
		// Should the listing fail, the call itself will say what is wrong.
		_, _ = c.list(ctx, s)
	}
	if err != nil {
		return nil, c.explain(err)
	}
	r.patience = c.options.CallTimeout
	result, err := s.complete(ctx, r)
	return c.secrets.maskFailure(result), c.explain(err)
}

// connect returns the running session, or opens one.
func (c *Client) connect(ctx context.Context) (*session, error) {
	if s := c.session.Load(); s != nil && s.life.Err() == nil {
		return s, nil
	}
	ctx, cancel := c.startContext(ctx)
	defer cancel()
	select {
	case c.starting <- struct{}{}:
		defer func() { <-c.starting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if c.life.Err() != nil {
		return nil, ErrClosed
	}
	if s := c.session.Load(); s != nil {
		if s.life.Err() == nil {
			return s, nil
		}
		s.close()
	}

	known := c.recall()
	handshakeFirst := known.Handshake || c.server.Config.Transport == mcpconfig.SSE
	s, broke, err := c.open(ctx, handshakeFirst)
	if broke && !handshakeFirst {
		// Some older servers exit on any first message but their handshake.
		if s, _, err = c.open(ctx, true); err == nil {
			c.remember(func(m *memory) { m.Handshake = true })
		}
	}
	if err != nil {
		return nil, err
	}
	if s.ignoredDiscovery {
		c.remember(func(m *memory) { m.Handshake = true })
	}
	c.session.Store(s)
	if c.options.OnToolsChanged != nil {
		go c.watchTools(s, known.Tools != nil)
	}
	return s, nil
}

// startContext bounds a start or a listing, which Close also cuts short.
func (c *Client) startContext(ctx context.Context) (context.Context, func()) {
	ctx, cancelTimeout := context.WithTimeoutCause(ctx, c.options.StartTimeout, timedOut(c.options.StartTimeout))
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.life, func() { cancel(ErrClosed) })
	return ctx, func() { stop(); cancel(nil); cancelTimeout() }
}

// open starts a session. Broke says that the connection ended during the greeting.
func (c *Client) open(ctx context.Context, handshakeFirst bool) (s *session, broke bool, err error) {
	conn, err := c.dial(ctx, &c.stderr, c.options.OnToolsChanged != nil || c.options.Elicit != nil)
	if err != nil {
		return nil, false, err
	}
	s = newSession(conn, c.options)
	if err := s.greet(ctx, handshakeFirst); err != nil {
		defer s.close()
		return nil, s.life.Err() != nil && ctx.Err() == nil, err
	}
	return s, false, nil
}

// dial starts or reaches the server. Listen asks for what it sends unprompted.
func (c *Client) dial(ctx context.Context, stderr io.Writer, listen bool) (connection, error) {
	launch, err := c.resolve()
	if err != nil {
		return nil, err
	}
	if c.server.Config.Transport == mcpconfig.Stdio {
		c.stderr.reset()
		return startProcess(launch, stderr)
	}
	return dialRemote(ctx, c.server.Config.Transport, launch, &tokens{store: c.server.Login, url: launch.URL, secrets: &c.secrets}, listen)
}

func (c *Client) resolve() (mcpconfig.Launch, error) {
	launch, err := c.server.Config.Resolve(c.server.Setting)
	c.secrets.values.add(shortestSecret, launch.Secrets)
	c.secrets.addCredentials(launch.Credentials...)
	return launch, err
}
