package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/wire"
)

const (
	headerRevision = "Mcp-Protocol-Version"
	headerSession  = "Mcp-Session-Id"
	eventStream    = "text/event-stream"
)

// errSessionLost means that the server no longer knows the session that it gave us.
var errSessionLost = errors.New("has forgotten the session")

// A statusError is an HTTP failure that carries no JSON-RPC error.
type statusError struct{ code int }

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("answered with HTTP %d %s", e.code, http.StatusText(e.code)))
}

// A gate is the only way out to a remote server. It adds the configured headers
// and the login, and refuses any other origin.
//
// It also turns every failure into an error of its one request, because the
// SDK's transport would give up the whole connection.
type gate struct {
	origin  string
	headers map[string]string
	tokens  *tokens
	// revision returns the revision that a handshake agreed on, or "".
	revision func() string
}

// extraHeaders is the context key for the headers of one request.
type extraHeaders struct{}

func originOf(u *url.URL) string {
	defaultPort := "80"
	if u.Scheme == "https" {
		defaultPort = "443"
	}
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + cmp.Or(u.Port(), defaultPort)
}

func (g *gate) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close() // Each attempt reads a copy.
	}
	if origin := originOf(req.URL); origin != g.origin {
		return nil, fault.WithHint(fmt.Errorf("sends us on to another origin, `%s`", origin), "if you trust that address, make it the server's URL")
	}
	if req.Response != nil && req.Method != req.Response.Request.Method {
		return nil, fault.WithHint(fmt.Errorf("has moved to `%s`", req.URL.Path), "make that the server's URL")
	}
	token, err := g.tokens.current(req.Context())
	if err != nil {
		return nil, err
	}
	resp, err := g.attempt(req, token)
	if err == nil && challengeOf(resp) != nil {
		// The user may have logged in since. Only a 401 is worth a refresh.
		fresh, renewErr := g.tokens.replace(req.Context(), token, resp.StatusCode == http.StatusUnauthorized)
		if renewErr != nil {
			resp.Body.Close()
			return nil, renewErr
		}
		if fresh != "" && fresh != token {
			resp.Body.Close()
			resp, err = g.attempt(req, fresh)
		}
	}
	if err != nil {
		return nil, err
	}
	return judge(resp)
}

func (g *gate) attempt(original *http.Request, token string) (_ *http.Response, err error) {
	req := original.Clone(original.Context())
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	if revision := g.revision(); revision != "" && req.Header.Get(headerRevision) == "" {
		req.Header.Set(headerRevision, revision)
	}
	extra, _ := req.Context().Value(extraHeaders{}).(http.Header)
	maps.Copy(req.Header, extra)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	// What implements HTTP, MCP or the login comes before what is configured.
	for name, value := range g.headers {
		name = http.CanonicalHeaderKey(name)
		if req.Header[name] == nil && !isProtocolHeader(name) {
			req.Header.Set(name, value)
		}
	}
	return http.DefaultTransport.RoundTrip(req)
}

// isProtocolHeader names the headers whose absence means something too.
func isProtocolHeader(name string) bool {
	switch name {
	case headerRevision, headerSession, "Mcp-Method", "Mcp-Name", "Last-Event-Id", "Accept-Encoding", "Content-Encoding", "Connection", "Upgrade":
		return true
	}
	return false
}

// judge lets a stream through, and reads any other answer whole, within the limit.
func judge(resp *http.Response) (*http.Response, error) {
	mediaType := strings.ToLower(resp.Header.Get("Content-Type"))
	failed := resp.StatusCode >= http.StatusBadRequest
	if !failed && strings.HasPrefix(mediaType, eventStream) {
		return resp, nil
	}
	defer resp.Body.Close()
	if needed := challengeOf(resp); needed != nil {
		return nil, needed
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, limits.Message.Max+1))
	if err != nil {
		return nil, err
	}
	if err := limits.Message.Check(int64(len(body))); err != nil {
		return nil, fmt.Errorf("sent an answer %w", err)
	}
	switch {
	case resp.StatusCode == http.StatusNotFound && resp.Request.Header.Get(headerSession) != "":
		return nil, errSessionLost
	case failed:
		var refusal jsonrpc.Error
		if json.Unmarshal(wire.Fields(body)["error"], &refusal) == nil && refusal.Code != 0 {
			return nil, &refusal
		}
		return nil, &statusError{resp.StatusCode}
	case resp.StatusCode == http.StatusOK && strings.HasPrefix(mediaType, "text/html") && len(body) > 0:
		return nil, fault.WithHint(errors.New("answered with a web page, not MCP"), "check the server's URL")
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// plainError strips what the HTTP client and the SDK wrap around a cause, which
// includes the URL.
func plainError(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
