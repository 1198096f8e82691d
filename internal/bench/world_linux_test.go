package bench

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/testclient"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testgit"
	"github.com/agentpkg/agentpkg/internal/testmcp"
)

// A world is what scenarios share, as seen from one of them.
type world struct {
	testing.TB
	// whole owns every folder. Little is deleted before it ends, because some file
	// systems create files slowly for a while after a deletion.
	whole testing.TB
	dir   string
	// tiny shrinks every input, and leaves out the peers.
	tiny     bool
	agentpkg string
	// host serves the repositories in dir. Under /far/ it adds latency.
	host     *testgit.Server
	hostTime *atomic.Int64
	// guarded is an MCP server behind a login.
	guarded *httptest.Server
	made    map[string]any
}

const latency = 50 * time.Millisecond

func newWorld(t testing.TB, tiny bool) world {
	testclient.New(t) // It skips, unless the network is loopback-only.
	w := world{TB: t, whole: t, dir: t.TempDir(), tiny: tiny, hostTime: &atomic.Int64{}, made: map[string]any{}}
	t.Cleanup(func() {
		// Deleting mostly waits for the disk, so do the bulk of it side by side.
		deep, _ := filepath.Glob(filepath.Join(filepath.Dir(w.dir), "*", "*", "*", "*", "*"))
		parallel.Limited(32, len(deep), func(i int) { _ = os.RemoveAll(deep[i]) })
	})
	w.agentpkg = filepath.Join(w.dir, "agentpkg")
	build := exec.Command(testenv.Program(t, "go"), "build", "-ldflags=-s -w", "-o", w.agentpkg)
	if build.Dir = filepath.Join(testenv.Root(), "cmd", "agentpkg"); !tiny {
		build.Args, build.Env = append(build.Args, "-trimpath"), append(os.Environ(), "CGO_ENABLED=0")
	}
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	w.host = testgit.Serve(t, w.dir, testgit.Options{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			began := time.Now()
			if near, far := strings.CutPrefix(r.URL.Path, "/far"); far {
				r.URL.Path = near
				time.Sleep(latency)
			}
			next.ServeHTTP(out, r)
			w.hostTime.Add(int64(time.Since(began)))
		})
	}})
	w.guarded = httptest.NewServer(testmcp.NewAuthority())
	t.Cleanup(w.guarded.Close)
	t.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Join(testenv.Root(), ".ci", "tools", "node_modules", ".bin"))
	return w
}

func (w world) at(t testing.TB) world {
	w.TB = t
	return w
}

// size returns n, or a few.
func (w world) size(n int) int {
	if w.tiny {
		return max(2, n/1000)
	}
	return n
}

// once makes each input when it is first needed.
func once[T any](w world, key string, build func() T) T {
	if _, ok := w.made[key]; !ok {
		w.made[key] = build()
	}
	return w.made[key].(T)
}

// user returns a new user. All share one cache, into which Copilot CLI unpacks itself.
func (w world) user() *testclient.Box {
	box := testclient.New(w.whole)
	box.Env = append(box.Env, "XDG_CACHE_HOME="+filepath.Join(w.dir, "cache"), "GIT_CONFIG_NOSYSTEM=1", "DO_NOT_TRACK=1", "AGENTPKG_KEYRING=off",
		"BROWSER="+must(os.Executable())+" "+serverArgument+" browse")
	return box
}

// userAfter returns a user who has run the lines, and who is shared by all that ask.
func (w world) userAfter(lines ...line) *testclient.Box {
	return once(w, fmt.Sprint(lines), func() *testclient.Box {
		box := w.user()
		w.run(box, lines...)
		return box
	})
}

func (w world) run(box *testclient.Box, lines ...line) {
	for _, l := range lines {
		box.For(w).Run(l...)
	}
}

func (w world) ours(args ...string) line { return append(line{w.agentpkg}, args...) }

// peer returns the path of another installer, or "". Where npm's command is a Node
// wrapper around a native program, it returns the program.
func (w world) peer(name string) string {
	return once(w, "peer "+name, func() string {
		if w.tiny {
			return ""
		}
		program, err := exec.LookPath(name)
		if err != nil {
			fmt.Printf("`%s` is not installed, and is left out\n", name)
			return ""
		}
		wrapper := filepath.Dir(must(filepath.EvalSymlinks(program)))
		for _, native := range []string{"../../codex-linux-*/vendor/*/bin/", "../copilot-linux-*/"} {
			if found, _ := filepath.Glob(filepath.Join(wrapper, native, name)); len(found) > 0 {
				return found[0]
			}
		}
		return program
	})
}
