package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/schemas"
)

func TestAnEditOfTheSameSizeAndTimeIsSeen(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"loose/a/SKILL.md", "plugins/p/skills/a/SKILL.md"} {
		dir, config := world(t, files{"plugins/p/plugin.json": manifestFile("p"), file: skillFile("a", "word00")})
		name := filepath.Join(dir, file)
		written, running := must(os.Stat(name)).ModTime(), Load(config)
		for i := 1; i <= 30; i++ {
			if i%10 == 1 {
				settle()
				running = running.Reload(config)
				running.Find(Query{Text: "anything"})
			}
			word := fmt.Sprintf("word%02d", i)
			testenv.WriteFiles(t, dir, files{file: skillFile("a", word)})
			is(t, os.Chtimes(name, written, written), nil)
			running = running.Reload(config)
			for _, s := range []*Snapshot{running, Load(config)} {
				equal(t, s.Skills()[0].Description, word)
				equal(t, matched(s, Query{Text: word}), "a")
				equal(t, matched(s, Query{Text: fmt.Sprintf("word%02d", i-1)}), "")
			}
		}
	}
}

func servers(content string) string {
	return `{"$schema": "` + schemas.MCPID + `", "mcpServers": {` + content + `}}`
}

// view is all that a snapshot says about its plugins and skills.
func view(s *Snapshot) (all []any) {
	for _, p := range s.Plugins() {
		all = append(all, p.Name, *p.Package)
	}
	for _, skill := range s.Skills() {
		all = append(all, skill.ID, skill.State, skill.Reason, *skill.Header)
	}
	return all
}

func TestTheCacheAgreesWithTheFilesAfterEachKindOfChange(t *testing.T) {
	t.Parallel()
	dir, config := world(t, files{
		"plugins/p/plugin.json":       manifestFile("p"),
		"plugins/p/skills/a/SKILL.md": skillFile("a", "d", "triggers: [x, y]", "allowed-tools: Read"),
		"plugins/p/skills/b":          "-> ../shared/b",
		"plugins/p/shared/b/SKILL.md": skillFile("b", "d"),
		"loose/c/SKILL.md":            "-> ../../dotfiles/c.md",
		"dotfiles/c.md":               skillFile("c", "d"),
	})
	uncached := config
	uncached.CacheDir = ""
	for _, change := range []files{
		{"plugins/p/mcp.json": servers(`"s": {"type": "stdio", "command": "./bin/run", "env": {"A": "b"}}`)},
		{"plugins/p/bin/run": "-> /bin/sh"},
		{"plugins/p/dev.agentpkg/mcp.json": `{"version": 1, "mcpServers": {"t": {"type": "streamable-http", "url": "https://example.com", "oauth": {}}}}`},
		{"plugins/p/shared/b/SKILL.md": skillFile("b", "e")},
		{"plugins/p/skills/new/notes.md": ""},
		{"plugins/p/skills/new/SKILL.md": skillFile("new", "d")},
		{"plugins/p/skills/a/SKILL.md.disabled": ""},
		{"dotfiles/c.md": skillFile("c", "e")},
		{"loose/c/SKILL.md.disabled": ""},
		{"loose/deep/er/SKILL.md": skillFile("er", "d")},
		{"plugins/p/plugin.json": "{"},
	} {
		testenv.WriteFiles(t, dir, change)
		want := view(Load(uncached))
		for _, when := range []string{"at once", "while the cache is filled", "from the cache"} {
			if got := view(Load(config)); !reflect.DeepEqual(got, want) {
				t.Fatalf("after %v, %s:\ngot  %+v\nwant %+v", change, when, got, want)
			}
			if when == "at once" {
				settle()
			}
		}
	}
}

func TestUnchangedFilesAreNotReadAgain(t *testing.T) {
	t.Parallel()
	_, config := world(t, files{"loose/a/SKILL.md": skillFile("a", "d"), "plugins/p/plugin.json": manifestFile("p")})
	var first *Snapshot
	for first == nil || len(first.scans[0].reusable())+len(first.scans[1].reusable()) < 2 {
		settle()
		first = Load(config)
	}
	second := first.Reload(config)
	equal(t, second.Skills()[0].Header, first.Skills()[0].Header)
	equal(t, second.Plugins()[0].Package, first.Plugins()[0].Package)

	// A record that was read again would be written again.
	before := must(os.ReadDir(config.CacheDir))
	stats := []os.FileInfo{must(before[0].Info()), must(before[1].Info())}
	Load(config)
	for _, stat := range stats {
		equal(t, os.SameFile(stat, must(os.Stat(filepath.Join(config.CacheDir, stat.Name())))), true)
	}
}

func TestADamagedOrUnwritableCacheChangesNothing(t *testing.T) {
	t.Parallel()
	dir, config := world(t, files{"loose/a/SKILL.md": skillFile("a", "zebra"), "file": ""})
	settle()
	check := func() {
		t.Helper()
		s := Load(config)
		equal(t, must(s.Resolve("a")).Description, "zebra")
		equal(t, matched(s, Query{Text: "zebras"}), "a")
	}
	for _, damage := range []func(string) string{
		func(s string) string { return s[:len(s)/2] },
		func(s string) string { return strings.ReplaceAll(s, "zebra", "tiger") },
		func(string) string { return "" },
	} {
		check()
		for _, entry := range must(os.ReadDir(config.CacheDir)) {
			testenv.WriteFiles(t, config.CacheDir, files{entry.Name(): damage(readText(config.CacheDir, entry.Name()))})
		}
	}
	check()
	config.CacheDir = filepath.Join(dir, "file", "cache")
	check()
}

func TestReadsAreWholeWhileAPluginIsSwapped(t *testing.T) {
	t.Parallel()
	content := files{}
	for place, version := range map[string]string{"plugins/p/": "one", "other/": "second"} {
		content[place+"plugin.json"] = manifestFile("p")
		content[place+"skills/a/SKILL.md"] = skillFile("a", version) + version
		content[place+"skills/a/"+version] = ""
		content[place+"skills/b/SKILL.md"] = skillFile("b", version)
	}
	dir, config := world(t, content)
	swap := func() bool { return disk.Exchange(filepath.Join(dir, "plugins", "p"), filepath.Join(dir, "other")) }
	if !swap() {
		t.Skip("this system cannot swap folders in one step")
	}
	var swapping sync.WaitGroup
	defer swapping.Wait()
	s := Load(config)
	for i := range 300 {
		swapping.Wait()
		swapping.Go(func() {
			for range i % 40 {
				_, _ = os.Stat(dir) // Each swap lands at another point of the read.
			}
			swap()
		})
		if i%2 == 0 {
			s = s.Reload(config)
			equal(t, states(s), "p:a=active p:b=active")
			equal(t, s.Skills()[0].Description, s.Skills()[1].Description)
		} else {
			c := must(s.Load("a", "", Model))
			equal(t, c.Body, "Body of a.\n"+c.Files[0])
		}
	}
}

func TestASearchAfterEditsAgreesWithAFreshIndex(t *testing.T) {
	t.Parallel()
	content := files{}
	for i := range 400 {
		content[fmt.Sprintf("loose/s%d/SKILL.md", i)] = skillFile("s", fmt.Sprintf("common word%d", i))
	}
	dir, config := world(t, content)
	uncached := config
	uncached.CacheDir = ""
	found := func(s *Snapshot, query string) (all []string) {
		for _, m := range s.Find(Query{Text: query}) {
			all = append(all, fmt.Sprint(m.Skill.ID, m.Score, m.Reasons))
		}
		return all
	}
	last := Load(config)
	found(last, "word0")
	// The first edits are indexed apart, and a later one has them merged.
	for i := range 4 {
		testenv.WriteFiles(t, dir, files{fmt.Sprintf("loose/s%d/SKILL.md", i): skillFile("s", "common zither")})
		last = last.Reload(config)
		if got := found(last, "zither"); len(got) != i+1 {
			t.Errorf("after %d edits, there are only %v", i+1, got)
		}
		for _, query := range []string{"zither", "common zither", fmt.Sprint("word", i), "word9 common"} {
			if want := found(Load(uncached), query); !slices.Equal(found(last, query), want) || !slices.Equal(found(Load(config), query), want) {
				t.Errorf("after %d edits, %q gives %v, not %v", i+1, query, found(last, query), want)
			}
		}
	}
}
