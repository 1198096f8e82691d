package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/schemas"
)

const (
	pluginJSON = "{\n\"$schema\": \"" + schemas.PluginID + "\",\n\"name\": \"demo\",\n\"description\": \"Café 語\",\n\"Name\": \"other\"\n}\n"
	mcpJSON    = "{\n\"$schema\": \"" + schemas.MCPID + "\",\n\"mcpServers\": {\"db\": {\"type\": \"stdio\", \"command\": \"db\"}}\n}\n"
	skillMD    = "---\nname: greet\ndescription: >\n  Greets\n  people.\n---\nSay hello.\n"
)

func ExampleLoad() {
	loaded := manifest.Load(fstest.MapFS{
		"plugin.json":            {Data: []byte(`{"$schema": "` + schemas.PluginID + `", "name": "demo"}`)},
		"skills/greet/SKILL.md":  {Data: []byte("---\nname: greet\ndescription: Greets people.\n---\n")},
		"skills/broken/SKILL.md": {Data: []byte("---\nname: broken\n---\n")},
	})
	fmt.Println(loaded.Status, loaded.Skills[0].Name)
	fmt.Println(loaded.Diagnostics[0])
	// Output:
	// partial greet
	// skills/broken/SKILL.md:1: `description` is required
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	load := func(save func(string) string) *manifest.Package {
		return manifest.Load(fstest.MapFS{
			"plugin.json": {Data: []byte(save(pluginJSON))}, "mcp.json": {Data: []byte(save(mcpJSON))},
			"skills/greet/SKILL.md": {Data: []byte(save(skillMD))},
		})
	}
	want := load(func(s string) string { return s }).Summary()
	if want.Name != "demo" || want.Description != "Café 語" || len(want.Skills) != 1 || len(want.Servers) != 1 || want.Diagnostics[0].Line != 5 {
		t.Fatalf("the clean package loads as %+v", want)
	}
	for name, save := range testenv.Savings() {
		loaded := load(save)
		if got := loaded.Summary(); !reflect.DeepEqual(got, want) || loaded.Skills[0].Description != "Greets people." {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestAbsoluteLinks(t *testing.T) {
	dir := t.TempDir()
	root := filepath.Join(dir, "plugin")
	testenv.WriteFiles(t, dir, map[string]string{
		"plugin/plugin.json": pluginJSON, "plugin/text/greet.md": skillMD, "outside.json": mcpJSON,
		"plugin/skills/greet/SKILL.md": "-> " + filepath.Join(root, "text", "greet.md"),
		"plugin/mcp.json":              "-> " + filepath.Join(dir, "outside.json"),
	})
	got := manifest.LoadDir(root).Summary()
	if len(got.Skills) != 1 || len(got.Servers) != 0 || got.Status != manifest.Partial {
		t.Errorf("want the inner link followed and the outer one refused, got %+v", got)
	}
}

func TestOversizedFilesAreRefusedUnread(t *testing.T) {
	for name, size := range map[string]int64{"mcp.json": 8<<20 + 1, "skills/big/SKILL.md": 1<<20 + 1} {
		dir := t.TempDir()
		testenv.WriteFiles(t, dir, map[string]string{"plugin.json": pluginJSON, name: ""})
		if err := os.Truncate(filepath.Join(dir, name), size); err != nil {
			t.Fatal(err)
		}
		loaded := manifest.LoadDir(dir)
		if last := loaded.Diagnostics[len(loaded.Diagnostics)-1]; loaded.Status != manifest.Partial || last.Code != schemas.CodeTooLarge || !strings.Contains(last.Message, "MiB") {
			t.Errorf("%s: %s, %v", name, loaded.Status, last)
		}
	}
}

func TestLoadPortableIgnoresOurExtension(t *testing.T) {
	fsys := fstest.MapFS{
		"plugin.json":           {Data: []byte(pluginJSON)},
		"dev.agentpkg/mcp.json": {Data: []byte(`{"version": 1, "mcpServers": {"a": {"type": "stdio", "command": "a"}}}`)},
	}
	if with, without := len(manifest.Load(fsys).MCP.Servers), len(manifest.LoadPortable(fsys).MCP.Servers); with != 1 || without != 0 {
		t.Errorf("%d servers with the extension and %d without", with, without)
	}
}

// The schema and ValidName state one rule twice, so they are held together here.
func FuzzNames(f *testing.F) {
	for _, name := range []string{"a", "a.-b", "a-.-b", "a--b", "a..b", "-a", "a.", "My Plugin", "Café", "語", strings.Repeat("a-", 40)} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		data, err := manifest.Manifest{Name: name}.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		if _, found := manifest.Parse(data); schemas.HasErrors(found) == manifest.ValidName(name) {
			t.Errorf("ValidName(%q) = %t, but the schema says %v", name, manifest.ValidName(name), found)
		}
		if slug := manifest.Slug(name); slug != "" && !manifest.ValidName(slug) {
			t.Errorf("Slug(%q) = %q is not valid", name, slug)
		}
	})
}
