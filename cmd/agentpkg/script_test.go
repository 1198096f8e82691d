package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentpkg/agentpkg/internal/testmcp"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"agentpkg": main, "testmcp": testmcp.Main})
}

type scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string)

// runScripts runs the user stories in testdata/script/<dir>. Each starts in an
// empty $WORK with a home folder of its own in $WORK/home. Setup may be nil.
func runScripts(t *testing.T, dir string, commands scriptCommands, setup func(*testscript.Env) error) {
	t.Helper()
	t.Parallel()
	all := scriptCommands{"status": checkStatus, "json": checkJSON}
	maps.Copy(all, commands)
	testscript.Run(t, testscript.Params{
		Dir:  filepath.Join("testdata", "script", dir),
		Cmds: all,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("HOME", home)
			env.Setenv("USERPROFILE", home)
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Setenv("AGENTPKG_KEYRING", "off")
			// The race detector otherwise sleeps for a second at every exit.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			if err := os.MkdirAll(home, 0o755); err != nil || setup == nil {
				return err
			}
			return setup(env)
		},
	})
}

// checkStatus is "status N PROGRAM ARG...": it runs the program, and wants that exit status.
func checkStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// checkJSON is "json FILE PLACE WANT". FILE may be stdout. PLACE is keys joined
// by dots; in an array a step is an index, "#" for the length, or "key=value"
// for the first element that has it. WANT is compact JSON, or bare text.
func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
	for step := range strings.SplitSeq(args[1], ".") {
		value = jsonStep(value, step)
	}
	got, isText := value.(string)
	if !isText {
		encoded, err := json.Marshal(value)
		ts.Check(err)
		got = string(encoded)
	}
	if (got == args[2]) == negated {
		ts.Fatalf("%s is %s", args[1], got)
	}
}

func jsonStep(value any, step string) any {
	array, ok := value.([]any)
	if !ok {
		object, _ := value.(map[string]any)
		return object[step]
	}
	if step == "#" {
		return len(array)
	}
	key, want, _ := strings.Cut(step, "=")
	for i, element := range array {
		if step == strconv.Itoa(i) || want != "" && fmt.Sprint(jsonStep(element, key)) == want {
			return element
		}
	}
	return nil
}
