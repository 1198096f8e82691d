package gitwire

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/agentpkg/agentpkg/install/source/internal/web"
)

// A connection is a two-way stream to git-upload-pack.
type connection interface {
	io.ReadWriteCloser
	// explain gives the real cause of an error, once the connection is closed.
	explain(error) error
}

// streamTransport keeps one connection for as long as the protocol allows: for
// good in version 2, and for one fetch in the original.
type streamTransport struct {
	dial func(context.Context) (connection, error)
	host string
	// How long the host may be silent: before it greets us, and after.
	greeting, stall time.Duration

	connection connection
	current    *offer
}

func (t *streamTransport) close() {
	if t.connection != nil {
		_ = t.connection.Close()
		t.connection = nil
	}
}

// greetings bounds the connections that are being opened. An ssh server starts to
// drop them at ten.
var greetings = make(chan struct{}, 8)

func (t *streamTransport) offer(ctx context.Context, _ bool) (_ *offer, err error) {
	if t.connection != nil {
		return t.current, nil
	}
	select {
	case greetings <- struct{}{}:
		defer func() { <-greetings }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if t.connection, err = t.dial(ctx); err != nil {
		return nil, err
	}
	err = t.converse(ctx, t.greeting, nil, func(answer packets) error {
		t.current, err = readOffer(answer)
		return err
	})
	return t.current, err
}

func (t *streamTransport) exchange(ctx context.Context, request []byte, read func(packets) error) error {
	if !t.current.v2 {
		defer t.close()
	}
	return t.converse(ctx, t.stall, request, read)
}

// converse sends a request and reads the answer. Any failure ends the connection.
func (t *streamTransport) converse(ctx context.Context, patience time.Duration, request []byte, read func(packets) error) error {
	connection := t.connection
	ctx, watch := web.NewWatch(ctx, patience, t.host)
	defer watch.Close()
	defer context.AfterFunc(ctx, func() { _ = connection.Close() })()
	if len(request) > 0 {
		_, _ = connection.Write(request) // If the host has gone, its answer says why.
	}
	err := read(newPackets(watch.Reader(connection)))
	if err == nil {
		return nil
	}
	t.close()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return connection.explain(err)
}

// NewDaemon returns the repository at a git:// URL.
func NewDaemon(address URL, stall time.Duration) *Remote {
	host := address.Host
	if address.Port() == "" {
		host = net.JoinHostPort(address.Hostname(), "9418")
	}
	dial := func(ctx context.Context) (connection, error) {
		socket, err := (&net.Dialer{Timeout: stall}).DialContext(ctx, "tcp", host)
		if err != nil {
			return nil, fmt.Errorf("cannot reach %s: %w", host, err)
		}
		greeting := "git-upload-pack " + address.Path + "\x00host=" + address.Host + "\x00\x00version=2\x00"
		_, _ = fmt.Fprintf(socket, "%04x%s", len(greeting)+4, greeting) // A failure shows when reading.
		return daemonConnection{socket}, nil
	}
	return &Remote{transport: &streamTransport{dial: dial, host: host, greeting: stall, stall: stall}}
}

type daemonConnection struct{ net.Conn }

func (daemonConnection) explain(err error) error { return err }
