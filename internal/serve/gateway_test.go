package serve_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentpkg/agentpkg/internal/serve/servetest"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testmcp"
)

func TestGatewayIsFaithful(t *testing.T) {
	files := map[string]string{demo + "mcp.json": servetest.Servers("new", "old revision=2025-06-18")}
	everyWay(t, files, func(t *testing.T, u *user, connect func() client) {
		u.approve()
		c := connect()
		for _, server := range []string{"demo_new__", "demo_old__"} {
			const large = `{"n":9007199254740993,"a":1.10}`
			c.call("tools/call", `{"name":"`+server+`echo","arguments":`+large+`}`, `"structuredContent":`+large)
			odd := c.call("tools/call", `{"name":"`+server+`odd"}`, testmcp.OddResult[1:])
			if stateless := strings.HasSuffix(t.Name(), servetest.Stateless); strings.Contains(odd, `"resultType":"complete"`) != stateless {
				t.Errorf("got %s", odd)
			}
			c.refused(server+"fail", "{}", "it did not work")
			_, err := c.Use(server+"refuse", "{}")
			if refusal, ok := errors.AsType[*jsonrpc.Error](err); !ok || refusal.Code != -31000 || string(refusal.Data) != `{"n":9007199254740993}` {
				t.Errorf("got %#v", err)
			}

			c.call("tools/call", `{"name":"`+server+`progress","_meta":{"progressToken":9007199254740993}}`, "done")
			for _, step := range []string{"1", "2", "3"} {
				c.await("notifications/progress", `"progressToken":9007199254740993`, `"progress":`+step)
			}
			c.check(c.Start("tools/call", `{"name":"`+server+`hang","_meta":{"progressToken":"p"}}`))
			c.await("notifications/progress", `"progressToken":"p"`)
			c.check(c.Cancel())
			c.eventually("tools/call", `{"name":"`+server+`cancelled"}`, `"text":"1"`)
		}
		c.call("tools/list", "{}", `"name":"demo_new__echo"`, `"name":"demo_old__echo"`, `"maximum":9223372036854775807`)
	})
}

func TestServersStartOnFirstUse(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	u := newUser(t, map[string]string{demo + "mcp.json": servetest.Servers("main starts=" + dir + "/log")})
	wantStarts := func(want int) {
		t.Helper()
		if got := strings.Count(testenv.ReadFiles(t, dir)["log"], "\n"); got != want {
			t.Errorf("%d starts, want %d", got, want)
		}
	}
	c := u.stdio(servetest.Handshake)
	c.call("tools/list", "{}", "!demo_main")
	c.refused("demo_main__echo", "{}", "no such tool")
	wantStarts(0)
	u.approve()
	c.await("notifications/tools/list_changed")
	c.eventually("tools/list", "{}", "demo_main__echo")
	wantStarts(1)

	later := u.stdio(servetest.Handshake)
	later.call("tools/list", "{}", "demo_main__echo")
	wantStarts(1)
	later.use("demo_main__grow", "{}")
	later.await("notifications/tools/list_changed")
	later.use("demo_main__grown", "{}", "here")
	wantStarts(2)

	u.write(map[string]string{loose + "tea/SKILL.md": servetest.Skill("tea", "Brew tea.", "Boil.")})
	later.eventually("tools/list", "{}", "Brew tea.")
	later.use("demo_main__grown", "{}", "here")
	wantStarts(2)
}

func TestBrokenServerAffectsOnlyItself(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{demo + "mcp.json": servetest.Servers("good noisy", "dead broken", "silent mute")})
	u.approve()
	c := u.stdio(servetest.Handshake)
	c.eventually("tools/list", "{}", "demo_good__echo")
	c.refused("demo_dead__echo", "{}", "server `demo/dead`")
	c.refused("demo_good__crash", "{}", "server `demo/good`", "has expired")
	c.use("demo_good__echo", `{"again":true}`, "again")
	c.use("load_skill", `{"name":"pdf"}`, "qpdf")
}

func TestGatewayFollowsTheUser(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{demo + "mcp.json": servetest.Servers("main")})
	u.approve()
	c := u.stdio(servetest.Handshake)
	c.use("demo_main__echo", "{}")

	u.setTool("demo_main__echo", state.Off)
	_, err := u.SetServerSwitch(t.Context(), "", "demo/main", "odd", state.Off)
	u.check(err)
	c.eventually("tools/list", "{}", "!demo_main__odd")
	c.has(c.toolNames(), "!demo_main__echo", "demo_main__fail")
	c.refused("demo_main__echo", "{}", "no such tool")
	c.refused("mcp__demo_main__echo", "{}", "no such tool")
	c.refused("demo_main__odd", "{}")

	// An update replaces the folder, and so the process.
	before := decode[testmcp.Inspection](c, c.use("demo_main__inspect", "{}"))
	u.check(os.CopyFS(u.path("next"), os.DirFS(u.path(demo))))
	u.check(errors.Join(os.Rename(u.path(demo), u.path("last")), os.Rename(u.path("next"), u.path(demo))))
	u.write(map[string]string{loose + "tea/SKILL.md": servetest.Skill("tea", "Brew tea.", "Boil.")})
	c.eventually("tools/list", "{}", "Brew tea.")
	c.eventually("tools/list", "{}", "demo_main__inspect")
	if after := decode[testmcp.Inspection](c, c.use("demo_main__inspect", "{}")); after.PID == before.PID {
		t.Error("the old process still serves")
	}

	u.write(map[string]string{demo + "mcp.json": servetest.Servers("main changed")})
	c.eventually("tools/list", "{}", "!demo_main")
	c.refused("demo_main__inspect", "{}", "no such tool")
}
