package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/testenv"
)

const stoppedStatus = 86

// TestMain doubles as the process that is stopped: "HOW STEP OPERATION DIR".
func TestMain(m *testing.M) {
	order := strings.SplitN(os.Getenv("AGENTPKG_TEST_STOP"), " ", 4)
	if len(order) < 4 {
		os.Exit(m.Run())
	}
	how, operation, dir := order[0], order[2], order[3]
	remaining, _ := strconv.ParseInt(order[1], 10, 64)
	ctx, cancel := context.WithCancel(context.Background())
	var steps atomic.Int64
	reached = func(string) {
		if steps.Add(1) == remaining {
			if how != "interrupt" {
				os.Exit(stoppedStatus)
			}
			cancel()
		}
	}
	if how == "crash-without-exchange" {
		exchange = func(string, string) bool { return false }
	}
	err := anyFailure(operations[operation](ctx, dir))
	if steps.Load() >= remaining {
		os.Exit(stoppedStatus)
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func builtIn(version string) *Plan {
	fsys := fstest.MapFS{}
	for name, content := range plugin("own", files{"edited": version, "plain": version}) {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return PlanEmbedded(fsys)
}

var operations = map[string]func(ctx context.Context, dir string) ([]Result, error){
	"install": func(ctx context.Context, dir string) ([]Result, error) {
		return installFolder(ctx, projectStore(dir), filepath.Join(dir, "other"), Options{Replace: true})
	},
	"update": func(ctx context.Context, dir string) ([]Result, error) {
		return projectStore(dir).Update(ctx, &source.Fetcher{Env: []string{}}, nil, Options{Edits: TakeUpstream})
	},
	"remove": func(ctx context.Context, dir string) ([]Result, error) {
		return projectStore(dir).Remove(ctx, []string{"kept", "clash"}, Options{})
	},
	"repair": func(ctx context.Context, dir string) ([]Result, error) {
		return projectStore(dir).Install(ctx, []*Plan{builtIn("2")}, Options{Edits: Reset})
	},
}

// editedProject makes a project whose plugins have edits, and whose sources have moved on.
func editedProject(t *testing.T) string {
	dir := t.TempDir()
	store := projectStore(dir)
	for _, name := range []string{"kept", "clash"} {
		testenv.WriteFiles(t, filepath.Join(dir, "upstream", name), plugin(name, files{"edited": "1", "plain": "1"}))
	}
	mustInstall(t, store, filepath.Join(dir, "upstream"))
	if err := anyFailure(store.Install(t.Context(), []*Plan{builtIn("1")}, Options{})); err != nil {
		t.Fatal(err)
	}
	testenv.WriteFiles(t, store.Dir, files{"kept/edited": "my work 1", "kept/added": "my work 2", "clash/edited": "my work 3", "own/edited": "my work 4"})
	testenv.WriteFiles(t, dir, files{"upstream/kept/plain": "2", "upstream/clash/plain": "2", "upstream/clash/edited": "2"})
	testenv.WriteFiles(t, filepath.Join(dir, "other", "fresh"), plugin("fresh", files{"plain": "3"}))
	testenv.WriteFiles(t, filepath.Join(dir, "other", "clash"), plugin("clash", files{"plain": "3"}))
	return dir
}

func packagesOf(t *testing.T, dir string) map[string]files {
	packages := map[string]files{}
	for _, name := range []string{"kept", "clash", "fresh", "own"} {
		packages[name] = packageFiles(t, projectStore(dir).Path(name))
	}
	return packages
}

// TestStoppingAtEveryStep stops a real process at the first step of an operation,
// then at the second, and so on until it gets through.
func TestStoppingAtEveryStep(t *testing.T) {
	t.Parallel()
	for operation := range operations {
		for _, how := range []string{"crash", "crash-without-exchange", "interrupt"} {
			t.Run(operation+"/"+how, func(t *testing.T) {
				t.Parallel()
				stopAtEveryStep(t, how, operation)
			})
		}
	}
}

func stopAtEveryStep(t *testing.T, how, operation string) {
	reference := editedProject(t)
	before := packagesOf(t, reference)
	if err := anyFailure(operations[operation](t.Context(), reference)); err != nil {
		t.Fatal(err)
	}
	after := packagesOf(t, reference)
	step := 1
	for dir := editedProject(t); stopAt(t, how, step, operation, dir); dir, step = editedProject(t), step+1 {
		if how != "interrupt" {
			if err := projectStore(dir).Recover(); err != nil {
				t.Fatalf("step %d: %v", step, err)
			}
		}
		for name, got := range packagesOf(t, dir) {
			if !maps.Equal(got, before[name]) && !maps.Equal(got, after[name]) {
				t.Errorf("step %d: %s is neither old nor new: %v", step, name, got)
			}
		}
		checkAtRest(t, dir)
	}
	if step < 8 {
		t.Errorf("only %d steps were tried", step-1)
	}
}

// stopAt reports whether the operation had that many steps.
func stopAt(t *testing.T, how string, step int, operation, dir string) bool {
	child := exec.Command(os.Args[0])
	child.Env = []string{fmt.Sprintf("AGENTPKG_TEST_STOP=%s %d %s %s", how, step, operation, dir), "GORACE=atexit_sleep_ms=0"}
	out, err := child.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != stoppedStatus) {
		t.Fatalf("step %d: %v\n%s", step, err, out)
	}
	return err != nil
}

// checkAtRest wants no litter, every edit somewhere, and a lockfile that agrees with the folder.
func checkAtRest(t *testing.T, dir string) {
	t.Helper()
	store, everything := projectStore(dir), testenv.ReadFiles(t, dir)
	for _, name := range slices.Concat(children(dir), children(store.Dir), children(store.BackupDir)) {
		if strings.HasPrefix(name, ".") && name != ".agentpkg" {
			t.Errorf("%s was left behind", name)
		}
	}
	for n := 1; n <= 4; n++ {
		if !slices.Contains(slices.Collect(maps.Values(everything)), fmt.Sprint("my work ", n)) {
			t.Errorf("edit %d is lost", n)
		}
	}
	locked, err := readLockfile(store.Lockfile)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"kept", "clash", "fresh"} {
		receipt, err := ReadReceipt(store.Path(name))
		if entry, listed := locked.Plugins[name]; err != nil || listed != (receipt != nil) || listed && !entry.matches(receipt, dir) {
			t.Errorf("the lockfile and the folder disagree about %s: %+v, %+v, %v", name, entry, receipt, err)
		}
	}
}
