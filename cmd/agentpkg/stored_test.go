//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

// TestStoredFormats opens what each released format stored.
func TestStoredFormats(t *testing.T) {
	runScripts(t, "stored", scriptCommands{"unpack": func(ts *testscript.TestScript, _ bool, args []string) {
		data, err := os.ReadFile(filepath.Join(testenv.Root(), "testdata", args[0], "stored.txtar"))
		ts.Check(err)
		files := map[string]string{}
		for _, file := range txtar.Parse(data).Files {
			files[file.Name] = strings.ReplaceAll(string(file.Data), "$ROOT", ts.Getenv("WORK"))
		}
		testenv.WriteFiles(t, ts.Getenv("WORK"), files)
	}}, nil)
}
