package host_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentpkg/agentpkg/internal/testmcp"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"testmcp": testmcp.Main, "conformance-client": conformanceClient, "host-forever": hostForever})
}

// stdio returns the test server, with the given manners.
func stdio(t testing.TB, args ...string) host.Server {
	return host.Server{
		Plugin: "demo",
		Config: mcpconfig.Server{
			Key: "main", Transport: mcpconfig.Stdio, Command: "testmcp", Args: args,
			Env: map[string]string{"GORACE": "atexit_sleep_ms=0"},
		},
		Setting: mcpconfig.Setting{Root: t.TempDir(), Data: t.TempDir(), Environ: os.Environ()},
	}
}

func remote(transport mcpconfig.Transport, url string) host.Server {
	return host.Server{Plugin: "demo", Config: mcpconfig.Server{Key: "main", Transport: transport, URL: url}}
}

func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL
}

// withSecret binds ${TOKEN}.
func withSecret(server host.Server, secret string) host.Server {
	server.Config.Extended = true
	server.Setting.Lookup = func(string) (string, bool, error) { return secret, true, nil }
	return server
}

func open(t testing.TB, server host.Server, options host.Options) *host.Client {
	client := host.NewClient(server, options)
	t.Cleanup(client.Close)
	return client
}

func call(t testing.TB, client *host.Client, tool string) string {
	t.Helper()
	result, err := client.Call(t.Context(), host.Call{Tool: tool})
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	return string(result)
}

func inspect(t testing.TB, client *host.Client) testmcp.Inspection {
	t.Helper()
	var result struct{ StructuredContent testmcp.Inspection }
	if err := json.Unmarshal([]byte(call(t, client, "inspect")), &result); err != nil {
		t.Fatal(err)
	}
	return result.StructuredContent
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// memoryLogin is a LoginStore.
type memoryLogin struct {
	mu    sync.Mutex
	value string
}

func (m *memoryLogin) Load() (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.value, nil
}

func (m *memoryLogin) Update(_ context.Context, change func(string) (string, error)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, err := change(m.value)
	if err == nil {
		m.value = value
	}
	return err
}

// hostForever is a program that starts the test server, and never closes it.
func hostForever() {
	client := host.NewClient(host.Server{
		Config:  mcpconfig.Server{Transport: mcpconfig.Stdio, Command: "testmcp", Args: os.Args[1:]},
		Setting: mcpconfig.Setting{Root: ".", Data: ".", Environ: os.Environ()},
	}, host.Options{})
	_, _ = client.Call(context.Background(), host.Call{Tool: "hang"})
}
