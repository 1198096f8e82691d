package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/manifest"
)

// TestConformance loads each case in testdata/conformance, which is named for a
// section of the specification. A case's header states the rule and all that
// loading must report; its plugin/ folder is the package.
func TestConformance(t *testing.T) {
	cases, err := filepath.Glob(filepath.Join(testenv.Root(), "testdata", "conformance", "*.txtar"))
	if err != nil || len(cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, name := range cases {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			dir, files := t.TempDir(), map[string]string{}
			for _, file := range archive.Files {
				files[file.Name] = string(file.Data)
			}
			testenv.WriteFiles(t, dir, files)

			// os.DirFS follows any link, so containment is the loader's own doing.
			loaded := manifest.Load(os.DirFS(filepath.Join(dir, "plugin")))
			got, want := outcome(loaded), strings.Split(strings.TrimSpace(string(archive.Comment)), "\n")[1:]
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Errorf("got:\n%s\nwant:\n%s\ndiagnostics: %v", strings.Join(got, "\n"), strings.Join(want, "\n"), loaded.Diagnostics)
			}
			for _, d := range loaded.Diagnostics {
				if d.Hint == "" || strings.Contains(d.Message, "jsonschema") || strings.Contains(d.Message, dir) {
					t.Errorf("not in plain words with a fix: %+v", d)
				}
			}
		})
	}
}

func outcome(loaded *manifest.Package) []string {
	summary := loaded.Summary()
	lines := []string{"status: " + string(summary.Status)}
	if len(summary.Skills) > 0 {
		lines = append(lines, "skills: "+strings.Join(summary.Skills, " "))
	}
	if len(summary.Servers) > 0 {
		lines = append(lines, "servers: "+strings.Join(summary.Servers, " "))
	}
	for _, d := range summary.Diagnostics {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s: %s %s:%d", d.Severity, d.Code, d.Path, d.Line), ":0"))
	}
	return lines
}
