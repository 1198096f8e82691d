package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/schemas"
)

var linkWalks = flag.Int("link-walks", 3, "how many random series of changes to link")

func skillText(name, more string) string {
	return "---\nname: " + name + "\ndescription: One.\n" + more + "---\nIn ${user_config.tone} tones.\n"
}

// A linkWalk makes changes that bear on one another: the plugins share names of
// skills and servers with each other, with loose skills and with the user's own.
type linkWalk struct {
	*person
	random *rand.Rand
}

func (w linkWalk) oneOf(words ...string) string { return words[w.random.IntN(len(words))] }

func (w linkWalk) writeSource(name string) {
	testenv.WriteFiles(w.t, filepath.Join(w.project, name), map[string]string{
		".claude-plugin/plugin.json":   `{"name": "` + name + `", "userConfig": {"tone": {"type": "string", "title": "Tone", "description": "Tone", "default": "calm"}}}`,
		".mcp.json":                    `{"main": {"command": "testmcp", "args": ["${user_config.tone}"]}}`,
		"hooks/hooks.json":             w.hooks(),
		"agents/helper.md":             skillText("helper", ""),
		"commands/go.md":               "Go to ${CLAUDE_PLUGIN_DATA}.",
		"skills/review/SKILL.md":       skillText("review", ""),
		"skills/" + name + "/SKILL.md": skillText(name, ""),
	})
}

func (w linkWalk) hooks() string {
	return `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo ` + w.oneOf("a", "b") + `"}]}]}}`
}

// step makes one change, and returns what it was. A command may fail, as when its plugin has gone.
func (w linkWalk) step() string {
	plugin, client, skill := w.oneOf("p0", "p1", "p2"), w.oneOf(clientNames()...), w.oneOf("review", "p0", "p1-review", "go")
	inPlugin, skills := ".agentpkg/plugins/"+plugin+"/", w.oneOf(".agents", ".claude", ".codex", ".agentpkg/agents/"+client)+"/skills/"
	switch kind := w.random.IntN(11); {
	case kind < 6:
		line := w.oneOf(
			"disable "+plugin, "enable "+plugin, "disable "+plugin+":review", "enable "+plugin+":review", "disable "+plugin+"/main",
			"disable "+plugin+":go --agent "+client, "approve "+plugin, "approve --revoke "+plugin, "remove --force "+plugin,
			"install --force --approve ./"+plugin, "install --force ./"+plugin, "mcp set "+plugin+" tone --stdin",
			"unlink "+client, "link "+client, "link --copy "+client, "link --copy=false "+client, "link --serve "+client,
		)
		command, value := w.command(strings.Fields(line)...), w.oneOf("warm", "dry")
		command.Stdin = strings.NewReader(value)
		return fmt.Sprint(line, " < ", value, ": ", command.Run())
	case kind < 9:
		edits := [][2]string{
			{inPlugin + "skills/review/SKILL.md", skillText("review", w.oneOf("", "disable-model-invocation: true\n", "hooks: {Stop: []}\n"))},
			{inPlugin + "skills/review/" + w.oneOf("notes.md", "deep/SKILL.md"), w.oneOf("One.", "Two.")},
			{inPlugin + "agents/helper.md", skillText("helper", w.oneOf("", "hooks: {Stop: []}\n"))},
			{inPlugin + "hooks/hooks.json", w.hooks()},
			{".agents/skills/" + w.oneOf("", "a/", "b/") + skill + "/SKILL.md", skillText(skill, "")},
			{skills + skill + "/SKILL.md", skillText(skill, "")},
		}
		edit := edits[w.random.IntN(len(edits))]
		testenv.WriteFiles(w.t, w.home, map[string]string{edit[0]: edit[1]})
		return "write " + edit[0]
	default:
		const links = ".agentpkg/links/user/"
		made := links + w.oneOf(slices.Sorted(maps.Keys(filesUnder(filepath.Join(w.home, links))))...)
		name := w.oneOf(skills+skill, inPlugin+"agents", made, made)
		return fmt.Sprint("delete ", name, ": ", os.RemoveAll(filepath.Join(w.home, name)))
	}
}

func (p *person) linked(args ...string) (linked app.Linked) {
	p.t.Helper()
	out, _ := p.command(append([]string{"link", "--json"}, args...)...).Output() // It exits 1 when a client's file is in the way.
	if err := json.Unmarshal(out, &linked); err != nil {
		p.t.Fatalf("%v: %s", err, out)
	}
	return linked
}

// wantAsFreshPlan links, which skips the plugins that a memo proves unchanged, and
// compares that with a dry run, which plans them all.
func (p *person) wantAsFreshPlan(after string) app.Linked {
	p.t.Helper()
	time.Sleep(30 * time.Millisecond) // Nothing is remembered of files whose times are too recent to trust.
	remembered, fresh := p.linked(), p.linked("--dry-run")
	if fresh.Changes > 0 || !reflect.DeepEqual(remembered.Clients, fresh.Clients) || !reflect.DeepEqual(remembered.Diagnostics, fresh.Diagnostics) {
		p.t.Fatalf("after\n%s\nlink says\n%+v\nand a fresh plan\n%+v", after, remembered, fresh)
	}
	return remembered
}

func TestRememberedLinksAreThoseOfAFreshPlan(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*linkWalks) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := linkWalk{newPerson(t, "AGENTPKG_KEYRING=off"), rand.New(rand.NewPCG(seed, 0))}
			for _, name := range []string{"p0", "p1", "p2"} {
				w.writeSource(name)
			}
			w.run("install", "--approve", "./p0", "./p1", "./p2")
			w.run(append([]string{"link"}, clientNames()...)...)
			var steps []string
			for range 40 {
				steps = append(steps, w.step())
				w.wantAsFreshPlan(strings.Join(steps, "\n"))
			}
		})
	}
}

func TestRememberedLinksFollowEveryFileThatTheyCameFrom(t *testing.T) {
	t.Parallel()
	const vendor = ".claude-plugin/plugin.json"
	hooks := func(command string) string {
		return `{"Stop": [{"hooks": [{"type": "command", "command": "` + command + `"}]}]}`
	}
	type files = map[string]string
	for name, test := range map[string]struct{ source, edit files }{
		"a hook in a manifest": {
			files{vendor: `{"name": "demo", "hooks": ` + hooks("a") + `}`},
			files{vendor: `{"name": "demo", "hooks": ` + hooks("b") + `}`},
		},
		"a file that had no hooks": {
			files{
				"plugin.json":  `{"$schema": "` + schemas.PluginID + `", "name": "demo", "extensions": {"com.openai": {"hooks": "./conf/on.json"}}}`,
				"conf/on.json": `{"hooks": {"Stop": []}}`,
			},
			files{"conf/on.json": `{"hooks": ` + hooks("b") + `}`},
		},
		"a file that was absent, in a folder that is not linked": {
			files{vendor: `{"name": "demo", "hooks": "./.claude-plugin/on.json"}`, "hooks/hooks.json": `{"hooks": ` + hooks("a") + `}`},
			files{".claude-plugin/on.json": `{"hooks": ` + hooks("b") + `}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPerson(t, "AGENTPKG_KEYRING=off")
			test.source["skills/one/SKILL.md"] = skillText("one", "")
			testenv.WriteFiles(t, filepath.Join(p.project, "demo"), test.source)
			p.run("install", "--approve", "./demo")
			p.run("link", "claude")
			before := p.wantAsFreshPlan("linking")
			testenv.WriteFiles(t, filepath.Join(p.store(), "demo"), test.edit)
			if after := p.wantAsFreshPlan("the edit"); reflect.DeepEqual(before.Clients, after.Clients) {
				t.Errorf("the edit changed nothing in %+v", after.Clients)
			}
		})
	}
}

func TestRememberedLinksFollowMovedDotfiles(t *testing.T) {
	t.Parallel()
	p := newPerson(t, "AGENTPKG_KEYRING=off")
	in := func(name string) string { return filepath.Join(p.home, name) }
	testenv.WriteFiles(t, p.home, map[string]string{"old/notes.md": "Notes.", ".agents/skills/one/SKILL.md": skillText("one", "argument-hint: [file]\n")})
	if errors.Join(os.Symlink("old", in("dotfiles")), os.Symlink(in("dotfiles/notes.md"), in(".agents/skills/one/notes.md"))) != nil {
		testenv.Missing(t, "symlinks")
	}
	p.run("link", "claude")
	p.wantAsFreshPlan("linking")
	if err := errors.Join(os.Rename(in("old"), in("new")), os.Remove(in("dotfiles")), os.Symlink("new", in("dotfiles"))); err != nil {
		t.Fatal(err)
	}
	p.wantAsFreshPlan("the move")
	if got, err := os.ReadFile(in(".claude/skills/one/notes.md")); string(got) != "Notes." {
		t.Errorf("the client reads %q: %v", got, err)
	}
}

func TestValueThatCannotBeReadIsAskedForAgain(t *testing.T) {
	t.Parallel()
	w := linkWalk{newPerson(t, "AGENTPKG_KEYRING=off"), rand.New(rand.NewPCG(0, 0))}
	w.writeSource("p0")
	w.run("install", "--approve", "./p0")
	set := w.command("mcp", "set", "p0", "tone", "--stdin")
	set.Stdin = strings.NewReader("warm")
	if err := set.Run(); err != nil {
		t.Fatal(err)
	}
	// The value is now in a keyring that does not answer.
	secrets := filepath.Join(w.home, ".agentpkg", "secrets.json")
	stored, err := os.ReadFile(secrets)
	if err != nil || os.WriteFile(secrets, bytes.Replace(stored, []byte(`"value"`), []byte(`"inKeyring": true, "value"`), 1), 0o600) != nil {
		t.Fatal(err)
	}
	w.run("link", "claude")
	for range 2 {
		if got := w.wantAsFreshPlan("linking").Diagnostics; len(got) != 1 || !strings.Contains(got[0].Message, "cannot read the keyring") {
			t.Fatalf("link says %+v", got)
		}
	}
	if said, _ := w.command("doctor").CombinedOutput(); !bytes.Contains(said, []byte("cannot read the keyring")) {
		t.Errorf("doctor says %s", said)
	}
}
