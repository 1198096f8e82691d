package registry

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/schemas"
)

type files = map[string]string

// skillFile returns a SKILL.md with any further lines of frontmatter.
func skillFile(name, description string, fields ...string) string {
	return "---\nname: " + name + "\ndescription: " + description + "\n" + strings.Join(append(fields, "---\n"), "\n") + "Body of " + name + ".\n"
}

func manifestFile(name string) string {
	return `{"$schema": "` + schemas.PluginID + `", "name": "` + name + `"}`
}

// world writes files, and returns a config with the roots loose/ and then plugins/.
func world(t testing.TB, content files) (string, Config) {
	t.Helper()
	dir := disk.Resolved(t.TempDir())
	testenv.WriteFiles(t, dir, content)
	return dir, Config{CacheDir: filepath.Join(dir, "cache"), Roots: []Root{
		{Kind: LooseSkills, Scope: "user", Dir: filepath.Join(dir, "loose")},
		{Kind: PluginsFolder, Scope: "user", Dir: filepath.Join(dir, "plugins"), DataDir: filepath.Join(dir, "data")},
	}}
}

func snapshotOf(t testing.TB, content files) *Snapshot {
	t.Helper()
	_, config := world(t, content)
	return Load(config)
}

// settle waits until what has been written is old enough to be cached.
func settle() { time.Sleep(40 * time.Millisecond) }

func states(s *Snapshot) string {
	var all []string
	for _, skill := range s.Skills() {
		all = append(all, skill.ID+"="+string(skill.State))
	}
	return strings.Join(all, " ")
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func holds(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q lacks %q", text, part)
	}
}

func is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readText(name ...string) string { return string(must(os.ReadFile(filepath.Join(name...)))) }

func matched(s *Snapshot, q Query) string {
	var names []string
	for _, m := range s.Find(q) {
		names = append(names, m.Skill.Name)
	}
	return strings.Join(names, " ")
}
