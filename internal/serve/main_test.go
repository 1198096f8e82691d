package serve_test

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/sandbox"
	"github.com/agentpkg/agentpkg/internal/serve"
	"github.com/agentpkg/agentpkg/internal/serve/servetest"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testmcp"
)

func TestMain(m *testing.M) {
	sandbox.Enter()
	testscript.Main(m, map[string]func(){"testmcp": testmcp.Main})
}

const (
	demo  = ".agentpkg/plugins/demo/"
	loose = ".agents/skills/"
	token = "open-sesame"
	// patience is how long anything may take on a busy machine.
	patience = time.Minute
	png      = "\x89PNG\r\n\x1a\n\x00\x00"
)

// A user has a home folder with the plugin "demo" in it.
type user struct {
	*app.App
	t      *testing.T
	powers app.Powers
	// polls says to do without the kernel's events.
	polls bool
}

func newUser(t *testing.T, extra map[string]string) *user {
	t.Helper()
	home := filepath.Join(t.TempDir(), "Zoë Ng")
	files := map[string]string{
		demo + "plugin.json":                   servetest.Manifest("demo"),
		demo + "shared.txt":                    "for all",
		demo + "skills/pdf/SKILL.md":           servetest.Skill("pdf", "Merge and split PDF files.", "Merge $ARGUMENTS with qpdf."),
		demo + "skills/pdf/references/api.md":  "# API\r\n",
		demo + "skills/pdf/references/a b.txt": "",
		demo + "skills/pdf/logo.png":           png,
		demo + "skills/pdf/.env":               "KEY=hunter2",
		demo + "skills/deploy/SKILL.md":        servetest.Skill("deploy", "Ship it.\ndisable-model-invocation: true", "Deploy to $ARGUMENTS."),
		demo + "skills/deploy/steps.md":        "one, two",
		"private.txt":                          "hunter2",
	}
	maps.Copy(files, extra)
	u := &user{t: t, powers: app.Powers{ManageSkills: true, Execute: true, Gateway: true}}
	u.App = &app.App{Paths: paths.Paths{UserHome: home, Home: filepath.Join(home, ".agentpkg"), WorkDir: home}}
	u.write(files)
	return u
}

func (u *user) write(files map[string]string) { testenv.WriteFiles(u.t, u.Paths.UserHome, files) }

func (u *user) path(name string) string { return filepath.Join(u.Paths.UserHome, name) }

func (u *user) check(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) setTool(name string, value state.Switch) {
	_, err := u.SetToolSwitch(u.t.Context(), "", name, value)
	u.check(err)
}

func (u *user) approve() {
	runnables, err := u.FindRunnables("", "demo")
	u.check(err)
	u.check(u.SetApproved(u.t.Context(), []app.Runnables{runnables}, true))
}

// run starts a server, which stops with the test.
func (u *user) run(transport func(context.Context, *serve.Server) error) {
	options := u.ServeOptions("", u.powers)
	options.Host.Name, options.Warn = "agentpkg", func(err error) { u.t.Log(err) }
	server, err := serve.New(options)
	u.check(err)
	if u.polls {
		server.Poll()
	}
	ended := make(chan error)
	go func() { ended <- transport(u.t.Context(), server) }()
	u.t.Cleanup(func() {
		err := <-ended
		server.Close()
		u.check(err)
	})
}

// pipes starts a server on stdio, and returns its input and output.
func (u *user) pipes() (in, out *os.File) {
	input, in, err := os.Pipe()
	u.check(err)
	out, output, err := os.Pipe()
	u.check(err)
	u.t.Cleanup(func() { _, _, _ = in.Close(), out.Close(), input.Close() })
	_ = out.SetReadDeadline(time.Now().Add(patience)) // Windows has none.
	u.run(func(ctx context.Context, s *serve.Server) error {
		defer output.Close()
		return s.ServeStdio(ctx, input, output)
	})
	return in, out
}

func (u *user) stdio(revision string) client {
	in, out := u.pipes()
	c, err := servetest.OverStdio(in, out, revision)
	u.check(err)
	return client{c, u}
}

// listen starts a server on HTTP, and returns its address.
func (u *user) listen(access serve.Access) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	u.check(err)
	access.Token = token
	u.run(func(ctx context.Context, s *serve.Server) error { return s.ServeOn(ctx, listener, access) })
	return "http://" + listener.Addr().String()
}

func (u *user) http(revision string) client {
	ctx, cancel := context.WithTimeout(u.t.Context(), patience)
	u.t.Cleanup(cancel)
	return client{servetest.OverHTTP(ctx, u.listen(serve.Access{})+serve.Endpoint, token, revision), u}
}

// everyWay runs a test on each transport, in each kind of revision.
func everyWay(t *testing.T, files map[string]string, test func(t *testing.T, u *user, connect func() client)) {
	t.Parallel()
	for name, transport := range map[string]func(*user, string) client{"stdio": (*user).stdio, "http": (*user).http} {
		for _, revision := range []string{servetest.Handshake, servetest.Stateless} {
			t.Run(name+"/"+revision, func(t *testing.T) {
				t.Parallel()
				u := newUser(t, files)
				test(t, u, func() client { return transport(u, revision) })
			})
		}
	}
}

// A client fails the test when it does not get what it expects.
type client struct {
	*servetest.Client
	*user
}

func (c client) call(method, params string, want ...string) string {
	c.t.Helper()
	result, err := c.Call(method, params)
	c.check(err)
	return c.has(string(result), want...)
}

func (c client) use(tool, arguments string, want ...string) string {
	c.t.Helper()
	text, err := c.Use(tool, arguments)
	c.check(err)
	return c.has(text, want...)
}

func (c client) refused(tool, arguments string, want ...string) {
	c.t.Helper()
	if text, err := c.Use(tool, arguments); err == nil {
		c.t.Errorf("%s %s gave %q", tool, arguments, text)
	} else {
		c.has(err.Error(), want...)
	}
}

func (c client) await(method string, want ...string) {
	c.t.Helper()
	params, err := c.Await(method)
	c.check(err)
	c.has(string(params), want...)
}

// has wants each part in the text, or not in it if it starts with "!".
func (u *user) has(text string, parts ...string) string {
	u.t.Helper()
	for _, part := range parts {
		if bare, negated := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == negated {
			u.t.Errorf("want %q in:\n%s", part, text)
		}
	}
	return text
}

// eventually repeats a call until its result has a part, which may start with "!".
func (c client) eventually(method, params, part string) {
	c.t.Helper()
	bare, negated := strings.CutPrefix(part, "!")
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(10 * time.Millisecond) {
		if result := c.call(method, params); strings.Contains(result, bare) != negated || time.Now().After(deadline) {
			c.has(result, part)
			return
		}
	}
}

func decode[T any](c client, result string) (value T) {
	c.t.Helper()
	c.check(json.Unmarshal([]byte(result), &value))
	return value
}

func (c client) toolNames() string {
	var names []string
	for _, tool := range decode[struct{ Tools []struct{ Name string } }](c, c.call("tools/list", "{}")).Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}
