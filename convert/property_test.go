package convert

import (
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/rootfs"
)

// tangle makes a small source out of names and contents that get in each other's way.
func tangle(random *rand.Rand) files {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	folder := func() string {
		dir := pick("skills", "skills", "skills", "commands", "x", ".", ".", "Skills", "agents", "dev.agentpkg")
		for range random.IntN(3) {
			dir = path.Join(dir, pick("a", "a", "b", "A_b", "a-b", "skills", ".c", "é"))
		}
		return dir
	}
	fields := func() string {
		return `"` + pick("skills", "skills", "commands", "agents", "hooks", "mcpServers") + `":["./` + folder() + `","` + pick(folder(), "*/*", "x/a.md") + `"]`
	}
	source := files{}
	if file := pick(claudeFile, claudeFile, codexFile, "plugin.json", cursorFile, geminiFile, ""); file != "" {
		source[file] = pick(named, with(named, fields()), with(named, fields()))
	}
	if random.IntN(4) == 0 {
		source[catalogueFile] = market(with(`{"name":"e","source":"`+pick("./", "./x", "./skills")+`"}`, pick(fields(), `"x":1`)))
	}
	for range 2 + random.IntN(7) {
		name := path.Join(folder(), pick("SKILL.md", "SKILL.md", "SKILL.md", "skill.md", "a.md", "b", "mcp.json", ".mcp.json"))
		content := pick(skillText("a"), skillText("B c")+"[x](../b/SKILL.md) ../../a.md", "Text", "", "---\n", "---\ndescription: a: b\nmetadata: 1\n---\n",
			`{"s":{"command":"./skills/a/b"}}`)
		if random.IntN(4) == 0 {
			name = pick(name, folder())
			content = "-> " + relative(path.Dir(name), pick(folder(), path.Join(folder(), "SKILL.md")))
		}
		clashes := name == "."
		for other := range source {
			clashes = clashes || within(other, name) || within(name, other)
		}
		if !clashes {
			source[name] = content
		}
	}
	return source
}

// Whatever is planned is deterministic, loads, is idempotent, and has no link
// that leaves it or leads nowhere. Only twins and lone broken skills are refused.
func TestAnySourceConvertsOrIsRefused(t *testing.T) {
	t.Parallel()
	const sources = 1500
	converted := 0
	for seed := range uint64(sources) {
		source := tangle(rand.New(rand.NewPCG(seed, 1)))
		fsys := source.fs()
		listing, err := Detect(fsys, ".", "repo")
		if err != nil || listing.Candidates[0].Unavailable != "" {
			continue
		}
		if _, err := Plan(fsys, listing.Candidates[0], ""); err != nil {
			if !strings.Contains(err.Error(), "differ only in case") && !strings.HasPrefix(strings.ToLower(err.Error()), "skill.md") {
				t.Errorf("seed %d: %v\n%q", seed, err, source)
			}
			continue
		}
		converted++
		if !t.Run("", func(t *testing.T) {
			r := planned(t, fsys, listing.Candidates[0])
			for _, f := range r.Files {
				if _, _, err := rootfs.Resolve(r.fsys, ".", f.Path); err != nil {
					t.Error(err)
				}
			}
		}) {
			t.Fatalf("seed %d: %q", seed, source)
		}
	}
	if converted < sources/2 {
		t.Errorf("only %d sources were converted", converted)
	}
}
