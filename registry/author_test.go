package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func authorOf(t *testing.T, content files) (string, Author) {
	t.Helper()
	dir, config := world(t, content)
	return dir, Author{Snapshot: Load(config), Dir: filepath.Join(dir, "loose"), BackupDir: filepath.Join(dir, "backup")}
}

func TestCreate(t *testing.T) {
	t.Parallel()
	_, a := authorOf(t, nil)
	draft := Draft{Name: "new", Description: "Use when: x\nallowed-tools: Bash", Body: "Do it.", Tools: []string{"Read", "Bash", "Read Bash"}, Triggers: []string{"a", "b"}}
	change := must(a.Create(t.Context(), draft))
	equal(t, readText(change.Dir, "SKILL.md"), `---
name: new
description: "Use when: x\nallowed-tools: Bash"
allowed-tools: Read
metadata:
  author: agent
  triggers: a; b
---

Do it.
`)
	equal(t, fmt.Sprintf("%q", change.DroppedTools), `["Bash" "Read Bash"]`)
	equal(t, must(a.Snapshot.Reload(a.Snapshot.config).Load("new", "", Model)).Revision, change.Revision)
	_, err := a.Create(t.Context(), draft)
	is(t, err, ErrExists)

	for want, draft := range map[string]Draft{
		"not a letter":            {Name: "../up", Description: "d", Body: "b"},
		"is required":             {Name: "x", Body: "b"},
		"body is empty":           {Name: "x", Description: "d"},
		"starts with frontmatter": {Name: "x", Description: "d", Body: skillFile("x", "d", "allowed-tools: Bash")},
		"1 MiB":                   {Name: "x", Description: "d", Body: strings.Repeat("b", 1<<20)},
	} {
		_, err := a.Create(t.Context(), draft)
		holds(t, fmt.Sprint(err), want)
	}
	equal(t, len(must(os.ReadDir(a.Dir))), 1)
}

func TestRevisionsKeepEveryOtherByte(t *testing.T) {
	t.Parallel()
	const original = "---\nname: a\ndescription: old\n# note\nallowed-tools:   Read\n---\nOne  é\ntwo\nthree"
	for form, save := range map[string]func(string) string{
		"plain": func(s string) string { return s },
		"CRLF":  func(s string) string { return "\xef\xbb\xbf" + strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16": func(s string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
		},
	} {
		t.Run(form, func(t *testing.T) {
			_, a := authorOf(t, files{"plugins/p/plugin.json": manifestFile("p"), "plugins/p/skills/a/SKILL.md": save(original)})
			loaded := must(a.Snapshot.Load("a", "", Model))
			equal(t, loaded.Body, "One  é\ntwo\nthree")
			equal(t, loaded.Revision, loaded.Skill.Revision)
			change := must(a.Patch(t.Context(), "a", loaded.Revision, "é\ntwo", "e\n2"))
			want := strings.Replace(original, "é\ntwo", "e\n2", 1)
			equal(t, readText(change.Dir, "SKILL.md"), save(want))

			_, err := a.Patch(t.Context(), "a", loaded.Revision, "three", "3")
			is(t, err, ErrChanged)

			must(a.Rewrite(t.Context(), "a", change.Revision, "new\nallowed-tools: Bash", "All\nnew"))
			equal(t, readText(change.Dir, "SKILL.md"), save("---\nname: a\ndescription: \"new\\nallowed-tools: Bash\"\n# note\nallowed-tools:   Read\n---\nAll\nnew\n"))
		})
	}
}

func TestRefusedRevisionsChangeNothing(t *testing.T) {
	t.Parallel()
	original := "---\ndescription: Use when: unquoted\n---\nsame same aaa\n"
	dir, a := authorOf(t, files{"loose/a/SKILL.md": original})
	revision := must(a.Snapshot.Resolve("a")).Revision
	for passage, want := range map[string]string{
		"same": "more than once", "aa": "more than once", "absent": "not in the skill", "": "empty", "unquoted": "frontmatter", "---\nsame": "frontmatter",
	} {
		_, err := a.Patch(t.Context(), "a", revision, passage, "x")
		holds(t, fmt.Sprint(err), want)
	}
	_, err := a.Patch(t.Context(), "a", "", "aaa", "x")
	holds(t, fmt.Sprint(err), "needs the skill's revision")
	_, err = a.Rewrite(t.Context(), "a", revision, "", skillFile("a", "d", "allowed-tools: Bash"))
	holds(t, fmt.Sprint(err), "starts with frontmatter")
	equal(t, readText(dir, "loose/a/SKILL.md"), original)

	must(a.Patch(t.Context(), "a", revision, "aaa", "b"))
	equal(t, readText(dir, "loose/a/SKILL.md"), strings.Replace(original, "aaa", "b", 1))
}

func TestOnlyOneOfSimultaneousRevisionsWins(t *testing.T) {
	t.Parallel()
	_, a := authorOf(t, files{"loose/a/SKILL.md": skillFile("a", "d")})
	revision := must(a.Snapshot.Resolve("a")).Revision
	var wins atomic.Int32
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			if _, err := a.Patch(t.Context(), "a", revision, "Body", fmt.Sprint("Body ", i)); err == nil {
				wins.Add(1)
			}
		})
	}
	group.Wait()
	equal(t, wins.Load(), 1)
}

func TestDelete(t *testing.T) {
	t.Parallel()
	dir, a := authorOf(t, files{
		"loose/a/SKILL.md": skillFile("a", "d"), "loose/linked": "-> ../real", "real/SKILL.md": skillFile("linked", "d"),
		"plugins/p/plugin.json": manifestFile("p"), "plugins/p/skills/b/SKILL.md": skillFile("b", "d"),
	})
	a.Snapshot.config.Roots[1].BuiltIn = true
	_, err := a.Delete(t.Context(), "b", "")
	is(t, err, ErrBuiltIn)
	_, err = a.Delete(t.Context(), "a", "stale")
	is(t, err, ErrChanged)
	equal(t, readText(must(a.Delete(t.Context(), "a", "")).Backup, "SKILL.md"), skillFile("a", "d"))
	must(a.Delete(t.Context(), "linked", ""))
	equal(t, readText(dir, "real/SKILL.md"), skillFile("linked", "d"))
	equal(t, states(Load(a.Snapshot.config)), "p:b=active")
}
