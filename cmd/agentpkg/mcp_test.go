package main

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testmcp"
	"github.com/agentpkg/agentpkg/schemas"
)

// TestMCPScripts has the test server at $HTTP, and behind a login at $AUTH.
func TestMCPScripts(t *testing.T) {
	runScripts(t, "mcp", nil, func(env *testscript.Env) error {
		for name, handler := range map[string]http.Handler{"HTTP": testmcp.Handler(), "AUTH": testmcp.NewAuthority()} {
			server := httptest.NewServer(handler)
			env.Defer(server.Close)
			env.Setenv(name, server.URL)
		}
		env.Setenv("BROWSER", "testmcp browse")
		return nil
	})
}

// An mcpUser is a person who has servers and a browser, and keeps all that was printed.
type mcpUser struct {
	*person
	program string

	mu     sync.Mutex
	output bytes.Buffer
}

func newMCPUser(t testing.TB) *mcpUser {
	p := newPerson(t, "PATH="+os.Getenv("PATH"), "AGENTPKG_KEYRING=off", "BROWSER=testmcp browse")
	return &mcpUser{person: p, program: "agentpkg"}
}

func (u *mcpUser) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), program, args...)
	cmd.Dir, cmd.Env = u.project, slices.Clone(u.env)
	return cmd
}

// run wants that exit status, and returns stdout and stderr.
func (u *mcpUser) run(status int, stdin string, args ...string) string {
	u.t.Helper()
	cmd := u.command(u.program, args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		u.t.Errorf("agentpkg %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.output.Write(out)
	return string(out)
}

func TestSecretsAppearNowhere(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t+0123456789"
	guarded := testmcp.Handler()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+secret && r.URL.Query().Get("api_key") != secret {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		guarded.ServeHTTP(w, r)
	}))
	defer api.Close()
	authority := httptest.NewServer(testmcp.NewAuthority())
	defer authority.Close()
	gone := httptest.NewServer(nil)
	gone.Close()

	u := newMCPUser(t)
	testenv.WriteFiles(t, u.project, map[string]string{
		"src/.claude-plugin/plugin.json": `{"name": "vendor"}`,
		"src/.mcp.json":                  `{"main": {"command": "testmcp", "env": {"TOKEN": "${TOKEN}"}}}`,
	})
	u.run(0, "", "install", "./src", "--project", "--approve")
	u.run(0, "", "trust")
	u.run(0, secret+"\n", "mcp", "set", "vendor/main", "TOKEN")
	u.run(0, "", "mcp", "add", "header", api.URL+"/mcp", "--header", "Authorization: Bearer "+secret, "--approve", "--project")
	u.run(0, "", "mcp", "add", "query", api.URL+"/mcp?api_key="+url.QueryEscape(secret), "--approve")
	u.run(0, "", "mcp", "add", "gone", gone.URL+"/mcp?api_key="+url.QueryEscape(secret), "--approve", "--json")
	u.run(0, "", "mcp", "add", "local", "--approve", "--env", "TOKEN="+secret, "--", "testmcp", "--api-key", secret, "--password="+secret, "postgres://me:"+secret+"@db/x")
	u.run(0, "", "mcp", "add", "oauth", authority.URL+"/mcp", "--approve")
	u.run(0, "", "mcp", "login", "oauth")
	for _, server := range []string{"vendor", "header", "query", "local", "oauth"} {
		u.run(0, "", "mcp", "tools", server, "--json")
		if out := u.run(0, "", "mcp", "call", server, "inspect"); server != "query" && !strings.Contains(out, "[redacted]") {
			t.Errorf("`%s` did not get the secret, and repeat it: %s", server, out)
		}
		u.run(0, "", "mcp", "call", server, "inspect", "--json")
		u.run(0, "", "approve", server)
		u.run(0, "", "show", server, "--json")
	}
	for _, tool := range []string{"crash", "refuse", "fail"} {
		if out := u.run(1, "", "mcp", "call", "vendor", tool); !strings.Contains(out, "[redacted]") {
			t.Errorf("the server did not get the secret, and repeat it: %s", out)
		}
	}
	u.run(1, "", "mcp", "tools", "gone")
	u.run(1, "", "mcp", "set", "vendor", secret)
	u.run(2, "", "mcp", "add", "bad", api.URL, "--header", "Bearer "+secret)
	u.run(0, `{"jsonrpc":"2.0","id":1,"method":"ping"}`, "mcp", "run", "gone")
	u.run(0, "", "mcp", "list", "--json")
	u.run(0, "", "mcp", "list")
	u.run(0, "", "mcp", "add", "query", api.URL+"/mcp?token="+secret, "--yes") // This makes a backup.

	found := map[string]bool{}
	search := func(where string, data []byte) {
		found[filepath.Base(where)] = true
		for _, spelling := range []string{secret, url.QueryEscape(secret), base64.StdEncoding.EncodeToString([]byte(secret)), testmcp.TokenPrefix} {
			if bytes.Contains(data, []byte(spelling)) && filepath.Base(where) != "secrets.json" {
				t.Errorf("%s holds %s:\n%s", where, spelling, data)
			}
		}
	}
	search("the output", u.output.Bytes())
	for _, root := range []string{u.home, u.project} {
		err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(name)
			search(name, data)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if !found["agentpkg.lock"] || !found["state.json"] || !found["mcp.json"] {
		t.Errorf("searched only %v", found)
	}
	if info, err := os.Stat(filepath.Join(u.home, ".agentpkg", "secrets.json")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("secrets.json: %v, %v", info, err)
	}
}

func TestRefreshIsSafeBetweenProcesses(t *testing.T) {
	t.Parallel()
	authority := testmcp.NewAuthority()
	server := httptest.NewServer(authority)
	defer server.Close()
	u := newMCPUser(t)
	u.run(0, "", "mcp", "add", "api", server.URL+"/mcp", "--approve")
	u.run(0, "", "mcp", "login", "api")
	const rounds = 2
	for range rounds {
		authority.Expire()
		var group sync.WaitGroup
		for range 6 {
			group.Go(func() { u.run(0, "", "mcp", "call", "api", "echo") })
		}
		group.Wait()
	}
	if got := authority.Refreshes(); got != rounds {
		t.Errorf("%d refreshes for %d expiries", got, rounds)
	}
}

// TestServerEverything packages npm's @modelcontextprotocol/server-everything as a plugin.
func TestServerEverything(t *testing.T) {
	t.Parallel()
	program := testenv.Program(t, "mcp-server-everything")
	u := newMCPUser(t)
	start := func(mode string) string {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		free.Close()
		cmd := u.command(program, mode)
		cmd.Env = append(cmd.Env, fmt.Sprint("PORT=", free.Addr().(*net.TCPAddr).Port))
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			if conn, err := net.Dial("tcp", free.Addr().String()); err == nil {
				conn.Close()
				break
			}
		}
		return "http://" + free.Addr().String()
	}
	testenv.WriteFiles(t, u.project, map[string]string{
		"everything/plugin.json": fmt.Sprintf(`{"$schema": %q, "name": "everything"}`, schemas.PluginID),
		"everything/mcp.json": fmt.Sprintf(`{"$schema": %q, "mcpServers": {
			"stdio": {"type": "stdio", "command": "mcp-server-everything", "args": ["stdio"]},
			"http": {"type": "streamable-http", "url": "%s/mcp"},
			"sse": {"type": "sse", "url": "%s/sse"}}}`, schemas.MCPID, start("streamableHttp"), start("sse")),
	})
	u.run(0, "", "install", "./everything", "--approve")
	for _, server := range []string{"everything/stdio", "everything/http", "everything/sse"} {
		if out := u.run(0, "", "mcp", "tools", server); !strings.Contains(out, "get-sum") {
			t.Errorf("%s lists:\n%s", server, out)
		}
		if out := u.run(0, "", "mcp", "call", server, "get-sum", `{"a": 2, "b": 40}`); !strings.Contains(out, "is 42") {
			t.Errorf("%s answers: %s", server, out)
		}
		call := `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"trigger-long-running-operation","arguments":{"duration":0.02,"steps":2},"_meta":{"progressToken":"p"}}}`
		if out := u.run(0, mcpGreeting+call+"\n", "mcp", "run", server); !strings.Contains(out, `"progressToken":"p"`) || !strings.Contains(out, "operation completed") {
			t.Errorf("%s through `mcp run`: %s", server, out)
		}
	}
}

const mcpGreeting = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

// BenchmarkMCPRun reports what `mcp run` adds to a stdio server's start, as a
// multiple of `agentpkg --version`, and a call's time as a multiple of a direct one.
func BenchmarkMCPRun(b *testing.B) {
	u := newMCPUser(b)
	u.program = filepath.Join(b.TempDir(), "agentpkg")
	build := exec.Command("go", "build", "-o", u.program, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	files := map[string]string{
		"src/.claude-plugin/plugin.json": `{"name": "demo"}`,
		"src/.mcp.json":                  `{"main": {"command": "testmcp", "env": {"TOKEN": "${TOKEN}"}}}`,
	}
	for i := range 159 { // As many as in the largest published plugin.
		files[fmt.Sprintf("src/skills/s%d/SKILL.md", i)] = fmt.Sprintf("---\nname: s%d\ndescription: A skill.\n---\nDo it.\n", i)
	}
	testenv.WriteFiles(b, u.project, files)
	u.run(0, "", "install", "./src", "--approve")
	u.run(0, "secret", "mcp", "set", "demo", "TOKEN")

	const calls = 50
	use := func(cmd *exec.Cmd) (start, call time.Duration) {
		in, _ := cmd.StdinPipe()
		out, _ := cmd.StdoutPipe()
		lines, began := bufio.NewScanner(out), time.Now()
		ask := func(message string) {
			if _, err := fmt.Fprint(in, message); err != nil || !lines.Scan() {
				b.Fatalf("%s gave no answer", cmd)
			}
		}
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		ask(mcpGreeting)
		start = time.Since(began)
		for i := range calls {
			ask(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{}}}`+"\n", i+2))
		}
		call = time.Since(began) - start
		in.Close()
		_ = cmd.Wait()
		return start, call
	}
	var added, version, direct, through []time.Duration
	for b.Loop() {
		began := time.Now()
		u.run(0, "", "--version")
		version = append(version, time.Since(began))
		directStart, directCall := use(u.command("testmcp"))
		start, call := use(u.command(u.program, "mcp", "run", "demo/main"))
		added, direct, through = append(added, start-directStart), append(direct, directCall), append(through, call)
	}
	median := func(times []time.Duration) float64 { return float64(slices.Sorted(slices.Values(times))[len(times)/2]) }
	b.ReportMetric(median(added)/median(version), "added/version")
	b.ReportMetric(median(through)/median(direct), "call/direct")
}
