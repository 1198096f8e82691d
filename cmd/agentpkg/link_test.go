package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/schemas"
)

func TestLinkScripts(t *testing.T) {
	runScripts(t, "link", scriptCommands{
		// "lexists PATH..." is "exists" that also sees a link to nothing.
		"lexists": func(ts *testscript.TestScript, negated bool, args []string) {
			for _, name := range args {
				if _, err := os.Lstat(ts.MkAbs(name)); (err == nil) == negated {
					ts.Fatalf("%s: %v", name, err)
				}
			}
		},
		// "tree DIR WANT" lists the files under a folder, with "@" after each link.
		"tree": func(ts *testscript.TestScript, _ bool, args []string) {
			var got []string
			for name, content := range filesUnder(ts.MkAbs(args[0])) {
				if strings.HasPrefix(content, "-> ") {
					name += "@"
				}
				if content != "/" {
					got = append(got, name)
				}
			}
			if slices.Sort(got); strings.Join(got, " ") != args[1] {
				ts.Fatalf("%s holds %q", args[0], got)
			}
		},
	}, func(env *testscript.Env) error {
		// Real clients on PATH would be found.
		env.Setenv("PATH", filepath.Dir(testenv.Program(t, "agentpkg")))
		return nil
	})
}

// filesUnder maps slash paths to their content: "/" for a folder, and "-> target" for a link.
func filesUnder(dir string, skip ...string) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || slices.Contains(skip, name) {
			return fs.SkipDir
		}
		content, _ := os.ReadFile(filepath.Join(dir, name))
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			content = []byte("-> " + target)
		} else if entry.IsDir() {
			content = []byte("/")
		}
		files[name] = string(content)
		return nil
	})
	return files
}

func TestEveryCommandThatChangesClientsExists(t *testing.T) {
	for _, name := range changesClients {
		if found, _, _ := new(cli).rootCommand().Find(strings.Fields(name)); found.CommandPath() != "agentpkg "+name {
			t.Errorf("there is no command `%s`", name)
		}
	}
}

// linkingPerson has settings as Windows saves them, and some plugins' sources.
func linkingPerson(t *testing.T, plugins int) (p *person, sources []string) {
	t.Parallel()
	p = newPerson(t, "AGENTPKG_KEYRING=off")
	testenv.WriteFiles(t, p.home, map[string]string{
		".codex/config.toml":     "\ufeff# mine\r\nmodel = 'o'",
		".copilot/settings.json": "\xff\xfe{\x00}\x00\r\x00\n\x00",
	})
	for i := range plugins {
		name := fmt.Sprint("p", i)
		sources = append(sources, filepath.Join(p.project, name))
		testenv.WriteFiles(t, sources[i], map[string]string{
			".claude-plugin/plugin.json":   `{"name": "` + name + `"}`,
			".mcp.json":                    `{"` + name + `": {"command": "testmcp"}}`,
			"commands/go-" + name + ".md":  "Go to ${CLAUDE_PLUGIN_ROOT}.",
			"skills/" + name + "/SKILL.md": "---\nname: " + name + "\ndescription: One.\n---\n",
		})
	}
	return p, sources
}

func (p *person) wantInStep() {
	p.t.Helper()
	var linked app.Linked
	if err := json.Unmarshal(p.run("link", "--dry-run", "--json"), &linked); err != nil || linked.Changes > 0 || len(linked.Diagnostics) > 0 {
		p.t.Errorf("%d changes are left, with %v: %v", linked.Changes, linked.Diagnostics, err)
	}
}

func (p *person) wantNoTrace(before map[string]string) {
	p.t.Helper()
	if after := filesUnder(p.home, ".agentpkg"); !maps.Equal(before, after) {
		p.t.Fatalf("the home was %q, and is %q", before, after)
	}
	if left := filesUnder(filepath.Join(p.home, ".agentpkg", "links")); len(left) > 1 {
		p.t.Fatalf("%q are left", slices.Sorted(maps.Keys(left)))
	}
}

func TestKilledLinkOrphansNothing(t *testing.T) {
	p, sources := linkingPerson(t, 12)
	p.run(append([]string{"install", "--approve"}, sources...)...)
	before, link := filesUnder(p.home, ".agentpkg"), append([]string{"link"}, clientNames()...)
	began := time.Now()
	p.run(link...)
	whole := time.Since(began)
	kill := func(after time.Duration, args ...string) {
		command := p.command(args...)
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(after)
		_, _ = command.Process.Kill(), command.Wait() // It may have finished.
	}
	const moments = 12
	for i := range time.Duration(moments) {
		switch after := whole * i / moments; i % 3 {
		case 0:
			kill(after, "unlink")
		case 1:
			kill(after, link...)
		default:
			p.run(link...)
			kill(after, append(link, "--copy")...)
			p.run(append(link, "--copy=false")...)
			p.wantInStep()
			continue
		}
		p.run("unlink")
		p.wantNoTrace(before)
	}
	p.run("unlink")
	p.wantNoTrace(before)
}

func TestConcurrentCommandsLoseNoLink(t *testing.T) {
	p, sources := linkingPerson(t, 7)
	before := filesUnder(p.home, ".agentpkg")
	var group sync.WaitGroup
	for i, client := range clientNames() {
		group.Go(func() { p.run("link", client) })
		group.Go(func() { p.run("install", "--approve", sources[i]) })
	}
	group.Wait()
	p.wantInStep()
	if config := filesUnder(filepath.Join(p.home, ".codex"))["config.toml"]; strings.Count(config, "[mcp_servers.") != len(sources) {
		t.Errorf("Codex has:\n%s", config)
	}
	for _, client := range clientNames() {
		group.Go(func() { p.run("unlink", client) })
	}
	group.Wait()
	p.wantNoTrace(before)
}

// A plan holds only so much text, and reads the rest again when it has to rewrite it.
func TestLargeSkillsThatTieAreLinkedWhole(t *testing.T) {
	t.Parallel()
	const plugins = 12
	p, files := newPerson(t), map[string]string{}
	body := func(i int) string { return strings.Repeat(fmt.Sprintf("Step %02d.\n", i), 100_000) }
	for i := range plugins {
		files[fmt.Sprintf("p%d/plugin.json", i)] = fmt.Sprintf(`{"$schema": %q, "name": "p%d"}`, schemas.PluginID, i)
		files[fmt.Sprintf("p%d/skills/s/SKILL.md", i)] = "---\nname: s\ndescription: One.\n---\n" + body(i)
	}
	testenv.WriteFiles(t, p.store(), files)
	p.run("link", "codex")
	for i := range plugins {
		linked, err := os.ReadFile(filepath.Join(p.home, ".codex", "skills", fmt.Sprintf("p%d-s", i), "SKILL.md"))
		if want := fmt.Sprintf("---\nname: p%d-s\ndescription: One.\n---\n", i) + body(i); string(linked) != want {
			t.Errorf("p%d has %d bytes that start %.60q; %v", i, len(linked), linked, err)
		}
	}
}

// A link with nothing to do goes by a memo, which no change may get past.
func TestLinkNoticesEveryChange(t *testing.T) {
	p, sources := linkingPerson(t, 1)
	p.run("install", "--approve", sources[0])
	p.run("link", "claude", "codex")
	const plugin, skill = ".agentpkg/plugins/p0/", "---\nname: s\ndescription: One.\n---\n"
	for _, edit := range [][2]string{
		{plugin + "skills/p0/SKILL.md", "---\nname: p0\ndescription: At ${PLUGIN_ROOT}.\n---\n"},
		{plugin + "skills/p0/deep/notes.md", "Notes."},
		{plugin + "skills/p0/deep/SKILL.md", skill},
		{".agents/skills/a/s/SKILL.md", skill},
		{".agentpkg/agents/codex/skills/s/SKILL.md", skill},
		{".codex/config.toml", ""},
		{".claude/skills/p0", "gone"},
		{".agentpkg/links/user/claude/p0/.claude-plugin/plugin.json", "gone"},
		{plugin + "plugin.json", "{}"},
	} {
		memo := filepath.Join(p.home, ".agentpkg", "cache", "links", "user")
		for _ = os.Remove(memo); filesUnder(filepath.Dir(memo))["user"] == "" && !t.Failed(); {
			p.run("link") // There is none until the files are old enough to trust their times.
		}
		if edit[1] == "gone" {
			_ = os.Remove(filepath.Join(p.home, edit[0]))
		} else {
			testenv.WriteFiles(t, p.home, map[string]string{edit[0]: edit[1]})
		}
		if out := p.run("link"); !strings.HasPrefix(string(out), "Linked") {
			t.Errorf("after a change to %s: %s", edit[0], out)
		}
		p.wantInStep()
	}
}

// BenchmarkLink reports linking 91 plugins into five clients as a multiple of `cp -r`
// of them, and linking again as a multiple of `agentpkg --version`.
func BenchmarkLink(b *testing.B) {
	p, program := newPerson(b), filepath.Join(b.TempDir(), "agentpkg")
	build := exec.Command("go", "build", "-o", program, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	timed := func(name string, args ...string) time.Duration {
		command := exec.Command(name, args...)
		command.Dir, command.Env = p.project, p.env
		began := time.Now()
		if err := command.Run(); err != nil {
			b.Fatalf("%s: %v", command, err)
		}
		return time.Since(began)
	}
	source := testenv.Corpus(b, "wshobson-agents")
	timed(program, "install", source, "--all", "--local-only")
	var copying, linking, version, again []time.Duration
	for b.Loop() {
		copied := filepath.Join(p.project, "copy")
		copying = append(copying, timed("cp", "-r", filepath.Join(source, "plugins"), copied))
		linking = append(linking, timed(program, "link", "claude", "codex", "copilot", "gemini", "opencode"))
		for range 10 {
			version, again = append(version, timed(program, "--version")), append(again, timed(program, "link"))
		}
		timed(program, "unlink")
		timed("rm", "-r", copied)
	}
	median := func(times []time.Duration) float64 { return float64(slices.Sorted(slices.Values(times))[len(times)/2]) }
	b.ReportMetric(median(linking)/median(copying), "link/cp")
	b.ReportMetric(median(again)/median(version), "noop/version")
	b.ReportMetric(median(linking)/1e6, "link-ms")
	b.ReportMetric(median(again)/1e6, "noop-ms")
}
