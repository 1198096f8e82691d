package main

import (
	"encoding/json"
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

// Linking skips the plugins that a memo proves unchanged, while a dry run plans them all.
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
				time.Sleep(30 * time.Millisecond) // Nothing is remembered of files whose times are too recent to trust.
				remembered, fresh := w.linked(), w.linked("--dry-run")
				if fresh.Changes > 0 || !reflect.DeepEqual(remembered.Clients, fresh.Clients) || !reflect.DeepEqual(remembered.Diagnostics, fresh.Diagnostics) {
					t.Fatalf("after\n%s\nlink says\n%+v\nand a fresh plan\n%+v", strings.Join(steps, "\n"), remembered, fresh)
				}
			}
		})
	}
}
