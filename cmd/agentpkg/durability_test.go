//go:build unix

package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/schemas"
)

// release writes a plugin whose files all hold its version, so that a mixture shows.
func release(t *testing.T, dir, name, version string) {
	files := map[string]string{"plugin.json": `{"$schema": "` + schemas.PluginID + `", "name": "` + name + `"}`, "settings": "default"}
	for i := range 12 {
		files[fmt.Sprintf("versioned/%d/file", i)] = version
	}
	testenv.WriteFiles(t, filepath.Join(dir, name), files)
}

// checkWhole wants a package that is absent or all of one version, and returns that version.
func checkWhole(t *testing.T, dir string) string {
	t.Helper()
	files := testenv.ReadFiles(t, dir)
	for i := range 12 {
		if len(files) > 0 && (files[fmt.Sprintf("versioned/%d/file", i)] != files["versioned/0/file"] || files["versioned/0/file"] == "" || files["plugin.json"] == "") {
			t.Fatalf("%s is not whole: %v", dir, files)
		}
	}
	return files["versioned/0/file"]
}

func checkNoLitter(t *testing.T, dirs ...string) {
	t.Helper()
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // A folder that is absent has none.
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, ".") && name != ".agentpkg" {
				t.Fatalf("%s was left in %s", name, dir)
			}
		}
	}
}

func TestSignalsAtRandomMoments(t *testing.T) {
	t.Parallel()
	for signal, wanted := range map[syscall.Signal]int{syscall.SIGKILL: 200, syscall.SIGINT: 40} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			if testing.Short() {
				wanted = 5
			}
			signalAtRandom(t, signal, wanted)
		})
	}
}

func signalAtRandom(t *testing.T, signal syscall.Signal, wanted int) {
	p, random := newPerson(t), rand.New(rand.NewPCG(1, uint64(signal)))
	store, backups := filepath.Join(p.project, ".agentpkg", "plugins"), filepath.Join(p.home, ".agentpkg", "backup")
	upstream := filepath.Join(p.project, "upstream")
	commands := [][]string{
		{"install", "./upstream", "--all", "--project", "--force"}, {"update", "--project"}, {"remove", "one", "two", "--project", "--force"}, {"repair", "--force"},
	}
	// The window follows the machine's speed: it widens after a hit and narrows after a miss.
	window := 30 * time.Millisecond
	for round, hits := 0, 0; hits < wanted; round++ {
		release(t, upstream, "one", fmt.Sprint(round))
		release(t, upstream, "two", fmt.Sprint(round))
		command, edit := commands[round%len(commands)], fmt.Sprint("my work ", round)
		if round%len(commands) == 0 {
			p.run(command...)
			release(t, upstream, "one", fmt.Sprint(round, "b"))
		}
		edited := filepath.Join(store, "one", "settings")
		if command[0] == "repair" {
			edited = filepath.Join(p.store(), "builtins", "plugin.json")
		}
		testenv.WriteFiles(t, filepath.Dir(edited), map[string]string{filepath.Base(edited): edit})

		child := p.command(command...)
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		timer := time.AfterFunc(time.Duration(random.Int64N(int64(window))), func() { _ = child.Process.Signal(signal) })
		if child.Wait() != nil && !timer.Stop() {
			hits, window = hits+1, window*21/20
		} else if window = window * 4 / 5; !child.ProcessState.Success() {
			t.Fatalf("%v failed by itself", command)
		}
		timer.Stop()

		if signal == syscall.SIGKILL {
			checkWhole(t, filepath.Join(store, "one"))
			p.run("list")
		}
		checkNoLitter(t, store, p.store(), backups, p.project)
		for _, name := range []string{"one", "two"} {
			present := checkWhole(t, filepath.Join(store, name)) != ""
			if lock, _ := os.ReadFile(filepath.Join(p.project, "agentpkg.lock")); strings.Contains(string(lock), "plugins."+name) != present {
				t.Fatalf("after %v the lockfile disagrees about %s", command, name)
			}
		}
		if current, _ := os.ReadFile(edited); string(current) != edit && !slices.Contains(slices.Collect(maps.Values(testenv.ReadFiles(t, backups))), edit) {
			t.Fatalf("%v lost an edit", command)
		}
		if err := os.RemoveAll(backups); err != nil {
			t.Fatal(err)
		}
	}
}

// TestFullDisk updates an edited plugin on a real file system of every size from
// too small to big enough.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	if exec.Command(testenv.Program(t, "unshare"), "-rm", "mount", "-t", "tmpfs", "none", t.TempDir()).Run() != nil {
		testenv.Missing(t, "a mount namespace")
	}
	p := newPerson(t, "PATH=/usr/bin:/bin")
	release(t, p.project, "one", "old")
	p.run("install", "./one")
	testenv.WriteFiles(t, p.store(), map[string]string{"one/versioned/0/file": "my work"})
	release(t, p.project, "one", "new")
	const script = `mount -t tmpfs -o size=1m none "$1" && cp -a "$HOME/." "$1" &&
		free=$(df -k --output=avail "$1" | tail -1) && head -c $((free - $2))K /dev/zero >"$1/filler" &&
		HOME=$1 "$4" update --force; cp -a "$1/." "$3"`
	for failures, free := 0, 0; ; failures, free = failures+1, free+12 {
		after := t.TempDir()
		command := exec.Command("unshare", "-rm", "sh", "-c", script, "sh", t.TempDir(), fmt.Sprint(free), after, testenv.Program(t, "agentpkg"))
		command.Dir, command.Env = p.project, p.env
		out, err := command.CombinedOutput()
		if err != nil || free > 500 {
			t.Fatalf("with %d KiB free: %v\n%s", free, err, out)
		}
		store, backups := filepath.Join(after, ".agentpkg", "plugins"), filepath.Join(after, ".agentpkg", "backup")
		checkNoLitter(t, store, backups)
		if strings.Contains(string(out), "Updated") {
			if checkWhole(t, filepath.Join(store, "one")) != "new" || !slices.Contains(slices.Collect(maps.Values(testenv.ReadFiles(t, backups))), "my work") || failures < 5 {
				t.Errorf("after %d failures the update did not keep its word:\n%s", failures, out)
			}
			return
		}
		if !strings.Contains(string(out), "free some disk space") || !maps.Equal(testenv.ReadFiles(t, store), testenv.ReadFiles(t, p.store())) {
			t.Fatalf("with %d KiB free the store changed, or the cause went unnamed:\n%s", free, out)
		}
	}
}

func TestSixteenProcessesAtOnce(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	p.run("trust")
	var group sync.WaitGroup
	for i := range 16 {
		name := fmt.Sprint("p", i)
		release(t, p.project, name, "old")
		release(t, filepath.Join(p.project, "mine"), "own-"+name, "old")
		group.Go(func() {
			p.run("install", "./"+name, "--project")
			p.run("install", "./mine/own-"+name)
			p.run("disable", name)
			release(t, p.project, name, "new")
			p.run("update", name, "--project")
			p.run("update")
			p.run("disable", "own-"+name)
		})
	}
	group.Wait()

	// Only what is in the lockfile comes back.
	if err := os.RemoveAll(filepath.Join(p.project, ".agentpkg")); err != nil {
		t.Fatal(err)
	}
	p.run("install")
	plugins := p.plugins()
	for key, plugin := range plugins {
		if plugin.Enabled || strings.HasPrefix(key, "project/") && checkWhole(t, plugin.Path) != "new" {
			t.Errorf("%s lost its switch or its update", key)
		}
	}
	if len(plugins) != 32 {
		t.Errorf("%d of 32 plugins are left", len(plugins))
	}
}
