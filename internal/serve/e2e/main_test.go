// Package e2e tests and measures the built agentpkg as an MCP server, against real
// clients, the conformance suite and real updates.
package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentpkg/agentpkg/internal/serve/servetest"
	"github.com/agentpkg/agentpkg/internal/testclient"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testmcp"
)

func TestMain(m *testing.M) {
	programs := map[string]func(){"testmcp": testmcp.Main, "conformance-fixture": conformanceFixture}
	if programs[filepath.Base(os.Args[0])] == nil {
		testclient.Isolate()
	}
	testscript.Main(m, programs)
}

// build puts agentpkg beside testmcp, in the folder on PATH that testscript removes.
var build = sync.OnceValue(func() error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", filepath.SplitList(os.Getenv("PATH"))[0], "./cmd/agentpkg")
	cmd.Dir, cmd.Env = testenv.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
})

const token = "open-sesame"

// A user has installed and approved the plugin "demo".
type user struct {
	*testclient.Box
	t testing.TB
}

func newUser(t testing.TB) user {
	u := user{testclient.New(t), t}
	u.check(build())
	u.install("demo", map[string]string{
		"mcp.json":                     servetest.Servers("main"),
		"skills/pdf/SKILL.md":          servetest.Skill("pdf", "Merge and split PDF files.", "Merge $ARGUMENTS with qpdf."),
		"skills/pdf/references/api.md": "The API has one call.",
	})
	return u
}

func (u user) check(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

// install installs a plugin from a folder, or updates it.
func (u user) install(name string, files map[string]string) {
	u.t.Helper()
	source := filepath.Join(u.Home, "sources", name)
	u.check(os.RemoveAll(source))
	files["plugin.json"] = servetest.Manifest(name)
	testenv.WriteFiles(u.t, source, files)
	u.Run("agentpkg", "install", "--approve", source)
}

// A process is a server on stdio, and its client.
type process struct {
	*servetest.Client
	pid int
	// stop ends the input, and waits for a clean exit.
	stop func()
}

func (u user) stdio(revision string, line ...string) process {
	u.t.Helper()
	cmd := u.Command(line...)
	in, _ := cmd.StdinPipe() // These fail only after Start.
	out, _ := cmd.StdoutPipe()
	var messages strings.Builder
	cmd.Stderr = &messages
	u.check(cmd.Start())
	stop := sync.OnceFunc(func() {
		in.Close()
		if err := cmd.Wait(); err != nil || messages.Len() > 0 {
			u.t.Errorf("%s: %v: %s", line, err, &messages)
		}
	})
	u.t.Cleanup(stop)
	client, err := servetest.OverStdio(in, out, revision)
	u.check(err)
	return process{client, cmd.Process.Pid, stop}
}

// listen starts a server on HTTP, and returns its endpoint.
func (u user) listen(flags ...string) string {
	u.t.Helper()
	cmd := u.Command(append([]string{"AGENTPKG_TOKEN=" + token, "agentpkg", "serve", "--http", ":0"}, flags...)...)
	stderr, _ := cmd.StderrPipe() // This fails only after Start.
	u.check(cmd.Start())
	messages := bufio.NewReader(stderr)
	u.t.Cleanup(func() {
		u.check(cmd.Process.Signal(os.Interrupt))
		rest, _ := io.ReadAll(messages)
		if err := cmd.Wait(); err != nil || len(rest) > 0 {
			u.t.Errorf("serve: %v: %s", err, rest)
		}
	})
	line, _ := messages.ReadString('\n')
	_, endpoint, _ := strings.Cut(strings.TrimSpace(line), " at ")
	if !strings.HasPrefix(endpoint, "http://127.0.0.1:") {
		u.t.Fatalf("serve said %q", line)
	}
	return endpoint
}
