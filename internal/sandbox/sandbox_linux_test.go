//go:build amd64 || arm64

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

func TestMain(m *testing.M) {
	Enter()
	if len(os.Args) == 4 && os.Args[1] == "dial" {
		if _, err := net.Dial(os.Args[2], os.Args[3]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

var unavailable = sync.OnceValue(func() error { return Check(context.Background()) })

// shell returns a command that runs the script with the arguments.
func shell(t *testing.T, script string, args ...string) Command {
	t.Helper()
	if err := unavailable(); err != nil {
		testenv.Missing(t, "a sandbox: "+err.Error())
	}
	return Command{
		Argv: append([]string{"sh", "-c", script, "sh"}, args...), Timeout: time.Minute, MaxOutput: 1 << 16,
		Env: []string{"PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"},
	}
}

func mustRun(t *testing.T, command Command) Result {
	t.Helper()
	result, err := Run(t.Context(), command)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestFiles(t *testing.T) {
	t.Parallel()
	for script, allowed := range map[string]bool{
		`cat "$1/plugin/file"`: true,
		`ls /usr/bin /etc`:     true,
		`echo x >"$1/data/new" && mv "$1/data/new" . && echo x >"$TMPDIR/t" && echo x >/dev/null`: true,
		`echo x >>"$1/plugin/file"`:       false,
		`rm "$1/plugin/file"`:             false,
		`cat "$1/plugin/home/key"`:        false,
		`cat "$1/plugin/link"`:            false,
		`cat "$1/outside/file"`:           false,
		`ls "$1/outside"`:                 false,
		`echo x >"$1/outside/new"`:        false,
		`truncate -s 0 "$1/outside/file"`: false,
		`ln "$1/outside/file" "$1/data"`:  false,
		`chmod 777 "$1/outside/file"`:     false,
		`touch -c "$1/outside/file"`:      false,
		`cat "/proc/$2/environ"`:          false,
		`cat "/proc/$2/cmdline"`:          false,
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			testenv.WriteFiles(t, dir, map[string]string{
				"plugin/file": "x", "plugin/home/key": "x", "plugin/link": "-> ../outside/file", "outside/file": "x", "data/old": "x",
			})
			command := shell(t, script, dir, strconv.Itoa(os.Getpid()))
			command.Read, command.Write, command.Private = []string{dir + "/plugin"}, []string{dir + "/data"}, []string{dir + "/plugin/home"}
			if result := mustRun(t, command); (result.Status == 0) != allowed {
				t.Errorf("status %d, want allowed = %t: %s", result.Status, allowed, result.Stderr)
			}
		})
	}
}

// Without a mount namespace, the filter has to guard the modes of files.
func TestModesWithoutNamespaces(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"file": "x", "scratch/old": "x"})
	argv := shell(t, `echo x >new && cat new && chmod 777 ../file`).Argv
	rules := fmt.Sprintf(`{"Read":["/usr","/bin","/lib","/lib64"],"Write":[%q]}`, dir+"/scratch")
	out, err := exec.Command(os.Args[0], append([]string{roleConfined, rules}, argv...)...).CombinedOutput()
	if err == nil || !strings.HasPrefix(string(out), "x\n") || !strings.Contains(string(out), "not permitted") {
		t.Errorf("got %v: %s", err, out)
	}
}

func TestNoSocketOfAnyKind(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, address := range map[string]string{
		"tcp": "127.0.0.1:0", "udp": "127.0.0.1:0", "unix": dir + "/s", "unixgram": dir + "/d", "unix abstract": "@" + dir,
	} {
		network := strings.Fields(name)[0]
		if network == "udp" || network == "unixgram" {
			listener, err := net.ListenPacket(network, address)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { listener.Close() })
			address = listener.LocalAddr().String()
		} else {
			listener, err := net.Listen(network, address)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { listener.Close() })
			address = listener.Addr().String()
		}
		command := shell(t, `exec "$@"`, os.Args[0], "dial", network, address)
		command.Read, command.Write = []string{filepath.Dir(os.Args[0])}, []string{dir}
		if result := mustRun(t, command); !strings.Contains(string(result.Stdout), "socket: operation not permitted") {
			t.Errorf("%s: status %d: %s%s", name, result.Status, result.Stdout, result.Stderr)
		}
	}
}

func TestInputAndOutput(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	command := shell(t, `pwd >&2; cat; echo "[$SECRET]" "$1"; exit 3`, "$(id); *")
	command.Stdin = strings.NewReader("in ")
	result := mustRun(t, command)
	if string(result.Stdout) != "in [] $(id); *\n" || result.Status != 3 || result.Stopped != nil {
		t.Errorf("got %+v", result)
	}
	scratch := strings.TrimSpace(string(result.Stderr))
	if _, err := os.Stat(scratch); !strings.Contains(scratch, "scratch") || err == nil {
		t.Errorf("the scratch folder %q was left behind", scratch)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	if result := mustRun(t, shell(t, "yes")); len(result.Stdout) != 1<<16 || !errors.Is(result.Stopped, ErrOutput) {
		t.Errorf("kept %d bytes, stopped by %v", len(result.Stdout), result.Stopped)
	}
	command := shell(t, "sleep 600")
	command.Timeout = 100 * time.Millisecond
	if result := mustRun(t, command); !errors.Is(result.Stopped, ErrTime) {
		t.Errorf("stopped by %v", result.Stopped)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Run(ctx, shell(t, "sleep 600")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestNoChildOutlivesTheProgram(t *testing.T) {
	t.Parallel()
	result := mustRun(t, shell(t, `setsid sh -c 'sleep 600 & echo $! >pid; wait' & until [ -s pid ]; do sleep 0.01; done; cat pid`))
	pid, err := strconv.Atoi(strings.TrimSpace(string(result.Stdout)))
	if err != nil || unix.Kill(pid, 0) == nil {
		t.Errorf("process %s is still there: %s", result.Stdout, result.Stderr)
	}
}

func TestMissingProgram(t *testing.T) {
	t.Parallel()
	command := shell(t, "")
	command.Argv = []string{"no-such-program"}
	if _, err := Run(t.Context(), command); err == nil || !strings.Contains(err.Error(), "cannot run `no-such-program`") {
		t.Errorf("got %v", err)
	}
}
