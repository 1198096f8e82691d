package mcpconfig_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

// setting has a root whose own name looks like a placeholder, behind a link.
func setting(t *testing.T, bound map[string]string) (s mcpconfig.Setting, root, data string) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links, and expects slashes")
	}
	dir, err := rootfs.RealPath(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	testenv.WriteFiles(t, dir, map[string]string{
		"${PLUGIN_DATA} é/bin/run": "#!/bin/sh", "${PLUGIN_DATA} é/out": "-> ../outside/deep", "${PLUGIN_DATA} é/in": "-> bin",
		"link": "-> ${PLUGIN_DATA} é", "data/out": "-> ../outside", "outside/deep/run": "#!/bin/sh",
	})
	return mcpconfig.Setting{
		Root: dir + "/link", Data: dir + "/data", Project: dir + "/outside",
		Environ: []string{"PATH=/bin", "HOME=/home/me", "AWS_SECRET=x", "TOKEN=ambient", "PLUGIN_ROOT=wrong", "no_proxy=a", "HTTPS_PROXY=http://me:pw@proxy"},
		Lookup:  func(name string) (string, bool, error) { value, ok := bound[name]; return value, ok, nil },
	}, dir + "/${PLUGIN_DATA} é", dir + "/data"
}

func TestResolvePortable(t *testing.T) {
	s, root, data := setting(t, map[string]string{"TOKEN": "bound"})
	got, err := mcpconfig.Server{
		Transport: mcpconfig.Stdio, Command: "./bin/run",
		Args: []string{"${PLUGIN_ROOT}:${PLUGIN_DATA}", "${TOKEN} $PLUGIN_ROOT ${PLUGIN_ROOT:-x} ${PROJECT_DIR} ${plugin_root} ~", "${A:-${PLUGIN_DATA}}"},
		Env:  map[string]string{"${PLUGIN_ROOT}": "${PLUGIN_DATA}", "PATH": "/own"},
	}.Resolve(s)
	wantArgs := []string{root + ":" + data, "${TOKEN} $PLUGIN_ROOT ${PLUGIN_ROOT:-x} ${PROJECT_DIR} ${plugin_root} ~", "${A:-" + data + "}"}
	wantEnv := []string{"${PLUGIN_ROOT}=" + data, "HOME=/home/me", "PATH=/own", "PLUGIN_DATA=" + data, "PLUGIN_ROOT=" + root, "no_proxy=a"}
	if err != nil || got.Command != root+"/bin/run" || got.Dir != root || !slices.Equal(got.Args, wantArgs) || !slices.Equal(got.Env, wantEnv) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestResolveContainment(t *testing.T) {
	s, root, data := setting(t, map[string]string{"SUB": "../outside"})
	for _, test := range []struct {
		command, cwd string
		extended     bool
		want         string // "" is a refusal.
	}{
		{cwd: "./", want: root},
		{cwd: "./in", want: root + "/bin"},
		{cwd: "${PLUGIN_ROOT}/bin/..", want: root},
		{cwd: "${PLUGIN_DATA}", want: data},
		{cwd: "${PLUGIN_DATA}/new/deep", want: data + "/new/deep"},
		{cwd: "project", extended: true, want: s.Project},
		{cwd: "${PROJECT_DIR}/deep", extended: true, want: s.Project + "/deep"},
		{cwd: "./.."},
		{cwd: "./out"},
		{cwd: "./out/.."},
		{cwd: "${PLUGIN_ROOT}/../data"},
		{cwd: "${PLUGIN_DATA}/out/new"},
		{cwd: "${PLUGIN_DATA}/new/../../outside"},
		{cwd: "${PLUGIN_ROOT}/${SUB}", extended: true},
		{cwd: s.Project},
		{command: "./out/run"},
		{command: "./../outside/deep/run"},
		{command: "./${SUB}/deep/run", extended: true},
	} {
		got, err := mcpconfig.Server{Transport: mcpconfig.Stdio, Command: test.command, Cwd: test.cwd, Extended: test.extended}.Resolve(s)
		if got.Dir != filepath.FromSlash(test.want) || (err == nil) != (test.want != "") {
			t.Errorf("%+v: got %q, %v", test, got.Dir, err)
		}
	}
}

func TestResolveVariables(t *testing.T) {
	s, _, _ := setting(t, map[string]string{"KEY": "${OTHER}"})
	s.Variables = []mcpconfig.Variable{{Name: "REGION", Default: "eu"}, {Name: "EXTRA", Optional: true}}
	server := mcpconfig.Server{
		Extended: true, Transport: mcpconfig.Stdio, Command: "${HOME}/bin/run",
		Args:    []string{"${KEY}", "${REGION}", "${EXTRA}", "${PORT:-80}"},
		Options: mcpconfig.Options{PassEnv: []string{"AWS_SECRET", "UNSET"}},
	}
	got, err := server.Resolve(s)
	if err != nil || got.Command != "/home/me/bin/run" || !slices.Equal(got.Args, []string{"${OTHER}", "eu", "", "80"}) ||
		!slices.Contains(got.Env, "AWS_SECRET=x") || slices.Contains(got.Env, "UNSET=") || !slices.Equal(got.Secrets, []string{"${OTHER}", "x"}) {
		t.Errorf("got %#v, %v", got, err)
	}
	server.Env = map[string]string{"A": "${TOKEN}", "B": "${SECOND}"}
	if _, err := server.Resolve(s); fmt.Sprint(err) != "needs a value for `TOKEN` and `SECOND`" {
		t.Errorf("with TOKEN only in the environment: %v", err)
	}
}

func TestResolveEndpoint(t *testing.T) {
	s, _, _ := setting(t, map[string]string{"KEY": "k", "ODD": "a+b&c=#", "HOST": "http://example.com", "LINES": "a\r\nX-More: b"})
	headers := map[string]string{"A": "Bearer ${KEY}", "B": "Bearer ${NONE:-}", "C": "${NONE:-}", "D": "", "E": "v${NONE:-}"}
	server := mcpconfig.Server{Transport: mcpconfig.SSE, URL: "https://example.com/${KEY}", Headers: headers}
	if got, err := server.Resolve(s); err != nil || got.URL != server.URL || !maps.Equal(got.Headers, headers) {
		t.Errorf("portable: %+v, %v", got, err)
	}
	server.Extended = true
	if got, err := server.Resolve(s); err != nil || got.URL != "https://example.com/k" || !maps.Equal(got.Headers, map[string]string{"A": "Bearer k", "D": "", "E": "v"}) {
		t.Errorf("extended: %+v, %v", got, err)
	}
	query := mcpconfig.Server{Extended: true, Transport: mcpconfig.SSE, URL: "${BASE:-https://example.com}/${KEY}?key=${ODD}&set=${SET:-a,b}"}
	if got, err := query.Resolve(s); err != nil || got.URL != "https://example.com/k?key=a%2Bb%26c%3D%23&set=a,b" {
		t.Errorf("a value in the query: %+v, %v", got, err)
	}
	for want, server := range map[string]mcpconfig.Server{
		"not loopback":             {URL: "${HOST}/mcp"},
		"line break":               {URL: server.URL, Headers: map[string]string{"A": "${LINES}"}},
		"needs a value for `HOME`": {URL: server.URL, Headers: map[string]string{"A": "${HOME}"}},
	} {
		server.Extended, server.Transport = true, mcpconfig.StreamableHTTP
		if _, err := server.Resolve(s); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestDigest(t *testing.T) {
	type config struct {
		mcpconfig.Server
		variable mcpconfig.Variable
	}
	digest := func(change func(*config)) string {
		c := config{mcpconfig.Server{Extended: true, Transport: mcpconfig.Stdio, Command: "run", Args: []string{"${A}"}}, mcpconfig.Variable{Name: "A"}}
		change(&c)
		return c.Digest([]mcpconfig.Variable{c.variable})
	}
	base := digest(func(*config) {})
	if digest(func(c *config) { c.variable.Description, c.ToolTimeoutMS = "New words", 5 }) != base {
		t.Error("a description or a timeout needs approval")
	}
	for name, change := range map[string]func(*config){
		"command":  func(c *config) { c.Command = "other" },
		"env":      func(c *config) { c.Env = map[string]string{"NODE_OPTIONS": "x"} },
		"cwd":      func(c *config) { c.Cwd = mcpconfig.ProjectCwd },
		"passEnv":  func(c *config) { c.PassEnv = []string{"AWS_SECRET"} },
		"default":  func(c *config) { c.variable.Default = "--eval" },
		"portable": func(c *config) { c.Extended = false },
		"oauth":    func(c *config) { c.OAuth = &mcpconfig.OAuth{Resource: "https://example.com"} },
	} {
		if digest(change) == base {
			t.Errorf("a change of %s needs no approval", name)
		}
	}
}
