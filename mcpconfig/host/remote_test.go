package host_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/internal/testmcp"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

func TestHeaders(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	mux.Handle("/", testmcp.Handler())
	mux.Handle("/moved", http.RedirectHandler("/mcp", http.StatusTemporaryRedirect))
	server := remote(mcpconfig.StreamableHTTP, serve(t, mux)+"/moved")
	server.Config.Headers = map[string]string{"x-tenant": "${PLUGIN_ROOT}", "content-type": "text/plain", "MCP-Session-ID": "mine"}
	got := inspect(t, open(t, server, host.Options{})).Headers
	if got.Get("X-Tenant") != "${PLUGIN_ROOT}" || got.Get("Content-Type") != "application/json" ||
		got.Get("Mcp-Session-Id") == "mine" || got.Get("Mcp-Protocol-Version") != "2025-11-25" {
		t.Errorf("the server got %v", got)
	}
}

func TestNothingGoesToAnotherOrigin(t *testing.T) {
	t.Parallel()
	other := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other origin got %v", r.Header) }))
	mux := http.NewServeMux()
	mux.Handle("/307", http.RedirectHandler(other, http.StatusTemporaryRedirect))
	mux.Handle("/302", http.RedirectHandler(other, http.StatusFound))
	mux.HandleFunc("/endpoint", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s/messages\n\n", other)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	base := serve(t, mux)
	for _, server := range []host.Server{
		remote(mcpconfig.StreamableHTTP, base+"/307"), remote(mcpconfig.StreamableHTTP, base+"/302"),
		remote(mcpconfig.SSE, base+"/302"), remote(mcpconfig.SSE, base+"/endpoint"),
	} {
		server.Config.Headers = map[string]string{"X-Key": "value"}
		if _, err := open(t, server, host.Options{}).Connect(t.Context()); !strings.Contains(fmt.Sprint(err), "another origin") {
			t.Errorf("%s: %v", server.Config.URL, err)
		}
	}
}

func TestRemoteFailuresAreNamed(t *testing.T) {
	t.Parallel()
	for want, handler := range map[string]http.HandlerFunc{
		"answered with HTTP 404 Not Found": http.NotFound,
		"answered with a web page":         func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"needs a login":                    func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"EOF":                              func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"over the limit of 32 MiB": func(w http.ResponseWriter, _ *http.Request) {
			for chunk, err := make([]byte, 1<<16), error(nil); err == nil; {
				_, err = w.Write(chunk)
			}
		},
	} {
		server := withSecret(remote(mcpconfig.StreamableHTTP, serve(t, handler)+"/?key=${TOKEN}"), "hunter2")
		if _, err := open(t, server, host.Options{}).Connect(t.Context()); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestOlderServersTurnDiscoveryDownInManyWays(t *testing.T) {
	t.Parallel()
	for name, turnDown := range map[string]http.HandlerFunc{
		"accepted": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) },
		"failure":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"hang-up":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"silence":  func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body); <-r.Context().Done() },
		"no id": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"no"}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rest := testmcp.Handler()
			base := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Mcp-Method") == "server/discover" {
					turnDown(w, r)
				} else {
					rest.ServeHTTP(w, r)
				}
			}))
			call(t, open(t, remote(mcpconfig.StreamableHTTP, base+"/mcp"), host.Options{StartTimeout: 8 * time.Second}), "echo")
		})
	}
}

func TestLostSessionIsRenewed(t *testing.T) {
	t.Parallel()
	var running atomic.Value
	running.Store(testmcp.Handler())
	base := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { running.Load().(http.Handler).ServeHTTP(w, r) }))
	client := open(t, remote(mcpconfig.StreamableHTTP, base+"/mcp"), host.Options{})
	before := inspect(t, client).Headers.Get("Mcp-Session-Id")
	running.Store(testmcp.Handler())
	if after := inspect(t, client).Headers.Get("Mcp-Session-Id"); after == before {
		t.Errorf("the session is still %q", after)
	}
}

func TestLogin(t *testing.T) {
	t.Parallel()
	for path, transport := range map[string]mcpconfig.Transport{"/mcp": mcpconfig.StreamableHTTP, "/stateless": mcpconfig.StreamableHTTP, "/sse": mcpconfig.SSE} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			authority := testmcp.NewAuthority()
			server := remote(transport, serve(t, authority)+path)
			server.Login, server.Config.Headers = &memoryLogin{}, map[string]string{"Authorization": "Bearer from-the-package"}
			wantLoginError := func(client *host.Client) {
				t.Helper()
				if _, err := client.Tools(t.Context()); !errors.As(err, new(*host.LoginError)) {
					t.Fatalf("got %v", err)
				}
			}
			client := open(t, server, host.Options{})
			wantLoginError(client)
			if err := client.Login(t.Context(), host.LoginOptions{Browse: strayThenVisit(t)}); err != nil {
				t.Fatal(err)
			}

			clients := []*host.Client{client, open(t, server, host.Options{}), open(t, server, host.Options{})}
			for range 2 {
				var group sync.WaitGroup
				for _, client := range append(clients, clients...) {
					group.Go(func() {
						if _, err := client.Tools(t.Context()); err != nil {
							t.Error(err)
						}
					})
				}
				group.Wait()
				authority.Expire()
			}
			if got := authority.Refreshes(); got != 1 {
				t.Errorf("%d refreshes for one expiry", got)
			}

			moved := server
			moved.Config.URL += "?moved"
			wantLoginError(open(t, moved, host.Options{}))
			authority.Revoke()
			wantLoginError(client)
		})
	}
}

// strayThenVisit calls back with the wrong state, which must not end the login.
func strayThenVisit(t *testing.T) func(string) {
	return func(page string) {
		parsed, err := url.Parse(page)
		if err == nil {
			err = errors.Join(testmcp.Visit(parsed.Query().Get("redirect_uri")+"?code=stray&state=wrong"), testmcp.Visit(page))
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestLoginToAnOpenServer(t *testing.T) {
	t.Parallel()
	server := remote(mcpconfig.StreamableHTTP, serve(t, testmcp.Handler())+"/mcp")
	server.Login = &memoryLogin{}
	err := open(t, server, host.Options{}).Login(t.Context(), host.LoginOptions{Browse: func(page string) { t.Errorf("opened %s", page) }})
	if !strings.Contains(fmt.Sprint(err), "works without a login") {
		t.Errorf("got %v", err)
	}
}
