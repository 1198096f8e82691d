package host

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/agentpkg/agentpkg/internal/fault"
)

// A callback is the loopback address to which the browser brings the code.
type callback struct {
	listener net.Listener
	url      string
}

// listenForCallback takes the given port, or any for 0.
func listenForCallback(port int) (*callback, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fault.WithHint(fmt.Errorf("cannot wait for the browser: %w", err), "free that port, or choose another with `--callback-port`")
	}
	address := listener.Addr().String()
	if port != 0 {
		// The form in which clients with a fixed port are registered.
		address = "localhost:" + strconv.Itoa(port)
	}
	return &callback{listener, "http://" + address + "/callback"}, nil
}

func (c *callback) close() { c.listener.Close() }

// await calls browse, and returns what the browser brings back with that state.
// Any other visit is turned away, and does not end the wait.
func (c *callback) await(ctx context.Context, state string, browse func()) (*auth.AuthorizationResult, error) {
	answers := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		query := req.URL.Query()
		if query.Get("state") != state {
			http.Error(w, "This is not the login that agentpkg is waiting for.", http.StatusBadRequest)
			return
		}
		const page = "You can close this page and go back to the terminal.\n"
		// The whole page is sent before the server is closed.
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Content-Length", strconv.Itoa(len(page)))
		fmt.Fprint(w, page)
		_ = http.NewResponseController(w).Flush()
		select {
		case answers <- query:
		default:
		}
	})}
	go func() { _ = server.Serve(c.listener) }() // It ends with Close.
	defer server.Close()

	browse()
	select {
	case query := <-answers:
		if query.Get("code") == "" {
			return nil, fmt.Errorf("the login was refused: %s", strings.TrimSpace(query.Get("error")+" "+query.Get("error_description")))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: state, Iss: query.Get("iss")}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
