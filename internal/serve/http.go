package serve

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

// Endpoint is the path that speaks MCP. So does "/".
const Endpoint = "/mcp"

// healthPath tells a load balancer that the process is up, and nothing else.
const healthPath = "/healthz"

// Access says which requests are let in.
type Access struct {
	// Token is the bearer token. It must not be empty.
	Token string
	// Hosts holds the names that a request's Host may have, with a port or for any,
	// beside loopback and the address at which the request arrived.
	Hosts []string
	// Origins holds the web origins that may call, beside those on loopback.
	Origins []string
}

// ServeOn serves stateless Streamable HTTP until ctx ends, and then lets the calls
// in flight finish.
func (s *Server) ServeOn(ctx context.Context, listener net.Listener, access Access) error {
	if access.Token == "" {
		return errors.New("there is no bearer token")
	}
	protocol := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.sdk }, &mcp.StreamableHTTPOptions{
		Stateless: true, MaxRequestBodyBytes: limits.Message.Max,
		DisableLocalhostProtection: true, // It would refuse the names in Hosts.
	})
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 15 * time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !access.admit(w, r) {
				return
			}
			request, cancel := context.WithCancel(r.Context())
			defer cancel()
			if r.Header.Get("Mcp-Method") == methodListen { // It would never finish.
				defer context.AfterFunc(ctx, cancel)()
			}
			decodeName(r.Header)
			w.Header().Set("X-Accel-Buffering", "no")
			over := &exchange{life: request}
			r = r.WithContext(context.WithValue(request, exchangeKey{}, over))
			r.Body = io.NopCloser(io.TeeReader(r.Body, &over.body))
			protocol.ServeHTTP(w, r)
		}),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainPatience)
	defer cancel()
	_ = server.Shutdown(grace) // Close ends what is left.
	return server.Close()
}

// An exchange is what a tool call needs of its HTTP request, which the SDK hides.
type exchange struct {
	life context.Context
	// body is whole by the time that the SDK has a message.
	body bytes.Buffer
}

type exchangeKey struct{}

// adopt gives a call its _meta as it was sent, and a context that ends with the
// request. With no session, hanging up is the only way in which a client can cancel.
func (e *exchange) adopt(ctx context.Context, c *call) (_ context.Context, release func()) {
	var sent struct {
		Params struct {
			Meta wire.Object `json:"_meta"`
		} `json:"params"`
	}
	if len(c.Meta) > 0 && json.Unmarshal(e.body.Bytes(), &sent) == nil { // A batch keeps the SDK's reading.
		c.Meta = sent.Params.Meta
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(e.life, cancel)
	return ctx, func() { stop(); cancel() }
}

// decodeName undoes the encoding of a name that is not ASCII, which the SDK would
// compare with the body as it stands.
func decodeName(header http.Header) {
	encoded, opens := strings.CutPrefix(header.Get("Mcp-Name"), "=?base64?")
	encoded, closes := strings.CutSuffix(encoded, "?=")
	if name, err := base64.StdEncoding.DecodeString(encoded); opens && closes && err == nil {
		header.Set("Mcp-Name", string(name))
	}
}

// admit answers every request that is not to reach the protocol.
func (a Access) admit(w http.ResponseWriter, r *http.Request) bool {
	if r.URL.Path == healthPath {
		_, _ = io.WriteString(w, "ok\n")
		return false
	}
	if !a.allowsHost(r) {
		http.Error(w, "this Host is not allowed; the server's --allow-host adds one", http.StatusForbidden)
		return false
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if !a.allowsOrigin(origin) {
			http.Error(w, "this Origin is not allowed; the server's --allow-origin adds one", http.StatusForbidden)
			return false
		}
		w.Header().Set("Vary", "Origin")
		w.Header().Set("Access-Control-Allow-Origin", origin)
		if r.Method == http.MethodOptions { // A browser sends no token with this question.
			w.Header().Set("Access-Control-Allow-Methods", http.MethodPost)
			w.Header().Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
			w.WriteHeader(http.StatusNoContent)
			return false
		}
	}
	kind, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(a.Token))
	if !strings.EqualFold(kind, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		w.Header().Set("WWW-Authenticate", `Bearer realm="agentpkg"`)
		http.Error(w, "the bearer token is missing or wrong", http.StatusUnauthorized)
		return false
	}
	if path := strings.TrimSuffix(r.URL.Path, "/"); path != Endpoint && path != "" {
		http.Error(w, "the endpoint is "+Endpoint, http.StatusNotFound)
		return false
	}
	return true
}

func (a Access) allowsHost(r *http.Request) bool {
	name := (&url.URL{Host: r.Host}).Hostname()
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && local.IP.Equal(net.ParseIP(name)) {
		return true
	}
	return mcpconfig.IsLoopback(name) || slices.ContainsFunc(a.Hosts, func(allowed string) bool {
		return strings.EqualFold(allowed, name) || strings.EqualFold(allowed, r.Host)
	})
}

func (a Access) allowsOrigin(origin string) bool {
	parsed, err := url.Parse(origin)
	return err == nil && mcpconfig.IsLoopback(parsed.Hostname()) ||
		slices.ContainsFunc(a.Origins, func(allowed string) bool { return strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin) })
}
