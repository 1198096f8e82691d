package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentpkg/agentpkg/internal/testmcp"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

// eachRoute runs a test over every transport, in both kinds of revision.
func eachRoute(t *testing.T, test func(t *testing.T, server host.Server, revision string)) {
	t.Parallel()
	for _, route := range []struct{ name, revision, path string }{
		{"stdio", "2026-07-28", ""}, {"stdio", "2025-11-25", ""}, {"stdio", "2024-11-05", ""},
		{"streamable-http", "2026-07-28", "/stateless"}, {"streamable-http", "2025-11-25", "/mcp"}, {"sse", "2025-11-25", "/sse"},
	} {
		t.Run(route.name+"/"+route.revision, func(t *testing.T) {
			t.Parallel()
			if route.path == "" {
				test(t, stdio(t, "noisy", "revision="+route.revision), route.revision)
			} else {
				test(t, remote(mcpconfig.Transport(route.name), serve(t, testmcp.Handler())+route.path), route.revision)
			}
		})
	}
}

func names(tools []host.Tool) (found []string) {
	for _, tool := range tools {
		found = append(found, tool.Name)
	}
	return found
}

func TestPayloadsPassUnchanged(t *testing.T) {
	eachRoute(t, func(t *testing.T, server host.Server, revision string) {
		client := open(t, server, host.Options{})
		if info, err := client.Connect(t.Context()); err != nil || info.Revision != revision || info.Name != "testmcp" {
			t.Fatalf("connected to %+v, %v", info, err)
		}
		tools, err := client.Tools(t.Context())
		if err != nil || !strings.Contains(string(tools[0].Definition), "9223372036854775807") {
			t.Errorf("tools: %s, %v", tools, err)
		}
		if got := call(t, client, "odd"); got != testmcp.OddResult {
			t.Errorf("odd: %s", got)
		}
		echo, err := client.Call(t.Context(), host.Call{Tool: "echo", Arguments: json.RawMessage("{\r\n\"z\": 9007199254740993,\n\"a\": \"\\n\"}")})
		if err != nil || !strings.Contains(string(echo), `"structuredContent":{"z":9007199254740993,"a":"\n"}`) {
			t.Errorf("echo: %s, %v", echo, err)
		}
		_, err = client.Call(t.Context(), host.Call{Tool: "refuse"})
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); !ok || refusal.Code != -31000 || string(refusal.Data) != `{"n":9007199254740993}` {
			t.Errorf("refuse: %v", err)
		}
	})
}

func TestProgressReachesItsOwnCaller(t *testing.T) {
	eachRoute(t, func(t *testing.T, server host.Server, _ string) {
		client := open(t, server, host.Options{})
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				var steps []string
				_, err := client.Call(t.Context(), host.Call{
					Tool: "progress", Meta: map[string]json.RawMessage{"progressToken": []byte(`"same"`)},
					Progress: func(params json.RawMessage) { steps = append(steps, string(params)) },
				})
				if err != nil || len(steps) != 3 || steps[2] != `{"progress":3,"progressToken":"same","total":3}` {
					t.Errorf("got %q, %v", steps, err)
				}
			})
		}
		group.Wait()
	})
}

func TestCancellationReachesTheServer(t *testing.T) {
	eachRoute(t, func(t *testing.T, server host.Server, _ string) {
		client := open(t, server, host.Options{})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if _, err := client.Call(ctx, host.Call{Tool: "hang", Progress: func(json.RawMessage) { cancel() }}); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		eventually(t, "the server counts a cancellation", func() bool { return strings.Contains(call(t, client, "cancelled"), `"text":"1"`) })
	})
}

func TestChangedToolsAreAnnounced(t *testing.T) {
	eachRoute(t, func(t *testing.T, server host.Server, _ string) {
		changed := make(chan string, 16)
		client := open(t, server, host.Options{OnToolsChanged: func(id string) { changed <- id }})
		if _, err := client.Tools(t.Context()); err != nil {
			t.Fatal(err)
		}
		eventually(t, "the change is announced", func() bool { call(t, client, "grow"); time.Sleep(30 * time.Millisecond); return len(changed) > 0 })
		if tools, _ := client.RememberedTools(); <-changed != "demo_main" || !slices.Contains(names(tools), "grown") {
			t.Errorf("remembered %s", names(tools))
		}
	})
}

func TestCallTimesOutAndTheServerLivesOn(t *testing.T) {
	t.Parallel()
	server := stdio(t)
	server.Config.ToolTimeoutMS = 1000
	client := open(t, server, host.Options{})
	before := inspect(t, client).PID
	if _, err := client.Call(t.Context(), host.Call{Tool: "hang"}); !errors.Is(err, host.ErrTimeout) {
		t.Fatalf("got %v", err)
	}
	if after := inspect(t, client).PID; after != before {
		t.Errorf("process %d became %d", before, after)
	}
}

// A slow server finds both greetings waiting for it.
func TestSlowServers(t *testing.T) {
	t.Parallel()
	var group sync.WaitGroup
	for _, revisions := range []string{"all", "revision=2026-07-28", "revision=2025-06-18"} {
		client := open(t, stdio(t, "slow", revisions), host.Options{})
		group.Go(func() {
			if _, err := client.Call(t.Context(), host.Call{Tool: "echo"}); err != nil {
				t.Errorf("%s: %v", revisions, err)
			}
		})
	}
	group.Wait()
}

func TestOlderServersAreRemembered(t *testing.T) {
	t.Parallel()
	for manner, firstStarts := range map[string]int{"deaf": 1, "touchy": 2} {
		t.Run(manner, func(t *testing.T) {
			t.Parallel()
			log := filepath.Join(t.TempDir(), "starts")
			server, options := stdio(t, "starts="+log, manner), host.Options{CacheDir: t.TempDir()}
			for range 2 {
				if info, err := open(t, server, options).Connect(t.Context()); err != nil || info.Revision != "2025-11-25" {
					t.Fatalf("connected to %+v, %v", info, err)
				}
			}
			if starts, _ := os.ReadFile(log); strings.Count(string(starts), "\n") != firstStarts+1 {
				t.Errorf("starts: %q", starts)
			}
		})
	}
}

func TestToolsAreRememberedForOneConfiguration(t *testing.T) {
	t.Parallel()
	server, options := stdio(t), host.Options{CacheDir: t.TempDir()}
	listed, err := open(t, server, options).Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	server.Vetoed = []string{"crash"}
	if tools, ok := open(t, server, options).RememberedTools(); !ok || len(tools) != len(listed)-1 {
		t.Errorf("remembered %s of %s", names(tools), names(listed))
	}
	changed := server
	changed.Config.Args = []string{"other"}
	if _, ok := open(t, changed, options).RememberedTools(); ok {
		t.Error("remembered across a change of arguments")
	}
	changed = server
	changed.Edition = "another token"
	if _, ok := open(t, changed, options).RememberedTools(); ok {
		t.Error("remembered across a change of values")
	}
	files, _ := filepath.Glob(filepath.Join(options.CacheDir, "*.json"))
	if len(files) != 1 || os.Chtimes(files[0], time.Time{}, time.Now().Add(-25*time.Hour)) != nil {
		t.Fatalf("the cache holds %q", files)
	}
	if _, ok := open(t, server, options).RememberedTools(); ok {
		t.Error("remembered for more than a day")
	}
	if _, err := open(t, server, options).Tools(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, ok := open(t, server, options).RememberedTools(); !ok {
		t.Error("the same list was not remembered again")
	}
	if err := os.Chtimes(server.Setting.Root, time.Time{}, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	if _, ok := open(t, server, options).RememberedTools(); ok {
		t.Error("remembered across an update")
	}
}

func TestBrokenServersAffectOnlyThemselves(t *testing.T) {
	t.Parallel()
	const secret = "hunter2/secret"
	servers := []host.Server{stdio(t)}
	for _, manner := range []string{"broken", "mute", "flood", "absent"} {
		server := withSecret(stdio(t, manner), secret)
		server.Config.Key, server.Config.Env["TOKEN"] = manner, "${TOKEN}"
		servers = append(servers, server)
	}
	servers[2].Config.StartupTimeoutMS, servers[4].Config.Command = 2000, "no-such-program"
	servers[0].Vetoed, servers[0].Config.DisabledTools = []string{"crash"}, []string{"hang"}
	h := host.New(servers, host.Options{})
	defer h.Close()

	tools, err := h.Tools(t.Context())
	if got := names(tools); !slices.Contains(got, "echo") || slices.Contains(got, "crash") || slices.Contains(got, "hang") {
		t.Errorf("tools: %s", got)
	}
	for _, want := range []string{
		"server `demo/broken`: stopped (exit status 3); its stderr ends:\nstarting up\nfatal: cannot use the token `[redacted]`",
		"server `demo/mute`: gave no answer in 2s; its stderr ends:\nwaiting for the database",
		"server `demo/flood`: sent a line over the limit of 32 MiB",
		"server `demo/absent`: the program `no-such-program` is not on PATH",
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q in:\n%v", want, err)
		}
	}
	if _, err := h.Call(t.Context(), host.Call{Tool: "mcp__demo_main__echo"}); err != nil {
		t.Error(err)
	}
	if _, err := h.Call(t.Context(), host.Call{Tool: "mcp__demo_main__crash"}); !errors.Is(err, host.ErrNoTool) {
		t.Errorf("a vetoed tool: %v", err)
	}
}

func TestCrashedServerStartsAgain(t *testing.T) {
	t.Parallel()
	server := withSecret(stdio(t), "hunter2")
	server.Config.Env["TOKEN"] = "${TOKEN}"
	client := open(t, server, host.Options{})
	for _, tool := range []string{"refuse", "crash"} {
		if _, err := client.Call(t.Context(), host.Call{Tool: tool}); !strings.Contains(fmt.Sprint(err), "[redacted]") || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s: %v", tool, err)
		}
	}
	if got := inspect(t, client).Env["TOKEN"]; got != "hunter2" {
		t.Errorf("TOKEN is %q", got)
	}
	client.Close()
	if _, err := client.Connect(t.Context()); !errors.Is(err, host.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestFullNames(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("long-", 12) + "x"
	valid, seen := regexp.MustCompile(`^mcp__[A-Za-z0-9_-]{1,59}$`), map[string]bool{}
	for _, id := range []string{"a_b", long + "_1", long + "_2"} {
		for _, name := range []string{"get", "a.b", "a_b", "a b", "取得", "設定", long + "1", long + "2"} {
			full := host.Tool{ServerID: id, Name: name}.FullName()
			if !valid.MatchString(full) || seen[full] {
				t.Errorf("%s of %s is %s", name, id, full)
			}
			seen[full] = true
		}
	}
	// Names are kept in agents' permission lists, so they must never change.
	if got := (host.Tool{ServerID: long + "_1", Name: "create_issue"}).FullName(); got != "mcp__long-long-long-long-long-long-long-l__create_issue_f8a11e2b" {
		t.Errorf("got %s", got)
	}

	server := stdio(t)
	server.Plugin = long
	h := host.New([]host.Server{server}, host.Options{})
	defer h.Close()
	if result, err := h.Call(t.Context(), host.Call{Tool: host.Tool{ServerID: server.ID(), Name: "odd"}.FullName()}); string(result) != testmcp.OddResult {
		t.Errorf("by a shortened name: %s, %v", result, err)
	}
}
