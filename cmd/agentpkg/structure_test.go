package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

const module = "github.com/agentpkg/agentpkg/"

// TestImportRules keeps each library package as light as its job: a host that
// only loads skills links no git, no MCP client and no terminal.
func TestImportRules(t *testing.T) {
	t.Parallel()
	list := exec.Command(testenv.Program(t, "go"), "list", "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, "./...")
	list.Dir = testenv.Root()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	const git, archives, sdk = "github.com/go-git", "github.com/mholt/archives", "github.com/modelcontextprotocol"
	terminal := []string{"charm.land", "github.com/spf13/cobra", module + "internal/ui", module + "internal/app", module + "internal/paths"}
	loader := []string{git, archives, sdk, "os/exec", module + "convert", module + "install", module + "registry"}
	forbidden := map[string][]string{
		"schemas":        append(loader, module+"manifest", module+"mcpconfig"),
		"mcpconfig":      append(loader, module+"manifest"),
		"manifest/skill": append(loader, module+"mcpconfig"),
		"manifest":       loader,
		"convert":        {git, archives, sdk, "os/exec", module + "install", module + "registry"},
		"registry":       {git, archives, sdk, "os/exec", module + "install", module + "convert"},
		"mcpconfig/host": {git, archives, module + "install", module + "registry"},
		"install/source": {sdk, module + "convert", module + "registry"},
		"install":        {sdk, module + "registry"},
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(line, ";")
		name := strings.TrimPrefix(fields[0], module)
		if strings.Contains(fields[1], "santhosh-tekuri/jsonschema") && name != "schemas" {
			t.Errorf("%s imports the schema validator, which only schemas may", name)
		}
		prefixes, public := forbidden[name]
		delete(forbidden, name)
		for dependency := range strings.FieldsSeq(fields[2]) {
			if public && slices.ContainsFunc(slices.Concat(prefixes, terminal), func(prefix string) bool { return strings.HasPrefix(dependency, prefix) }) {
				t.Errorf("%s links %s", name, dependency)
			}
		}
	}
	for name := range forbidden {
		t.Errorf("there is a rule for %s, but no such package", name)
	}
}

// TestStartUpDoesLittle guards every command's speed against a dependency that
// builds tables as it starts. It counts bytes, which do not depend on the machine.
func TestStartUpDoesLittle(t *testing.T) {
	t.Parallel()
	out, err := newPerson(t, "GODEBUG=inittrace=1").command("--version").CombinedOutput()
	inits := regexp.MustCompile(`init (\S+) @\S+ ms, (\S+) ms clock, (\d+) bytes`).FindAllStringSubmatch(string(out), -1)
	if err != nil || len(inits) == 0 {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, init := range inits {
		// The validator compiles its metaschemas, and cannot be told not to.
		if bytes, _ := strconv.Atoi(init[3]); bytes > 300_000 && !strings.Contains(init[1], "santhosh-tekuri") {
			t.Errorf("%s allocates %d bytes at start-up", init[1], bytes)
		}
	}
	// This release fills a static table for 29 ms, which no count of bytes shows.
	if modules, err := os.ReadFile(filepath.Join(testenv.Root(), "go.mod")); err != nil || strings.Contains(string(modules), "go-runewidth v0.0.27") {
		t.Errorf("go.mod holds a go-runewidth that is slow to start: %v", err)
	}
}
