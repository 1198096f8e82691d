package bench

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testgit"
)

// A market is a folder with a catalogue.
type market struct {
	dir, name string
	// plugins holds the folders of plugins/, and pick is the one to install alone.
	plugins []string
	pick    string
}

func (m market) folder(plugin string) string { return filepath.Join(m.dir, "plugins", plugin) }

func (m market) listed() market {
	entries, _ := os.ReadDir(m.folder("")) // Some have none.
	for _, entry := range entries {
		m.plugins = append(m.plugins, entry.Name())
	}
	return m
}

// corpus returns a real repository.
func (w world) corpus(archive, name, pick string) market {
	if w.tiny {
		return w.generated(0)
	}
	return once(w, archive, func() market {
		m := market{dir: filepath.Join(w.dir, archive), name: name, pick: pick}
		if err := os.Rename(testenv.Corpus(w, archive), m.dir); err != nil {
			w.Fatal(err)
		}
		return m.listed()
	})
}

func (w world) wshobson() market {
	return w.corpus("wshobson-agents", "claude-code-workflows", "python-development")
}

// prose makes text whose words are as unevenly common as a language's.
type prose struct{ words *rand.Zipf }

func newProse() prose { return prose{rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 20, 30_000)} }

func (p prose) text(size int) string {
	var out strings.Builder
	for out.Len() < size {
		for n := p.words.Uint64() + 26*26*26; n > 0; n /= 26 {
			out.WriteByte(byte('a' + n*7%26))
		}
		out.WriteByte(' ')
	}
	return out.String()
}

// skill returns a SKILL.md of 5 KB.
func (p prose) skill(name string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: Reviews %s\n---\n%s\n", name, p.text(200), p.text(4800))
}

// generated returns a marketplace of Claude plugins, with ten files in each.
func (w world) generated(plugins int) market {
	return w.marketOf("generated", plugins, func(p prose, i int) map[string]string {
		files := map[string]string{
			"commands/run.md":  "---\ndescription: Runs it.\n---\n" + p.text(3000),
			"agents/helper.md": p.skill("helper"),
			"README.md":        p.text(2000),
		}
		for j := range 3 {
			skill := fmt.Sprintf("skill-%d-%d", i, j)
			files["skills/"+skill+"/SKILL.md"], files["skills/"+skill+"/notes.md"] = p.skill(skill), p.text(4000)
		}
		return files
	})
}

// runnable returns a marketplace whose plugins each have a server, a hook and a skill.
func (w world) runnable(plugins int) market {
	return w.marketOf("runnable", plugins, func(p prose, i int) map[string]string {
		return map[string]string{
			".mcp.json":              fmt.Sprintf(`{"main": {"command": "server", "args": ["%d"]}}`, i),
			"hooks/hooks.json":       fmt.Sprintf(`{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo %d"}]}]}}`, i),
			"skills/review/SKILL.md": p.skill("review"),
		}
	})
}

func (w world) marketOf(kind string, plugins int, filesOf func(p prose, i int) map[string]string) market {
	plugins = w.size(plugins)
	name := fmt.Sprint(kind, "-", plugins)
	return once(w, name, func() market {
		m, p := market{dir: filepath.Join(w.dir, name), name: name, pick: "plugin-1"}, newProse()
		var entries []string
		for i := range plugins {
			plugin, files := fmt.Sprint("plugin-", i), filesOf(p, i)
			files[".claude-plugin/plugin.json"] = fmt.Sprintf(`{"name": %q, "version": "1.0.0"}`, plugin)
			testenv.WriteFiles(w, m.folder(plugin), files)
			entries = append(entries, fmt.Sprintf(`{"name": %q, "source": "./plugins/%[1]s", "description": "Reviews %s"}`, plugin, p.text(100)))
		}
		testenv.WriteFiles(w, m.dir, map[string]string{
			".claude-plugin/marketplace.json": fmt.Sprintf(`{"name": %q, "owner": {"name": "test"}, "plugins": [%s]}`, name, strings.Join(entries, ",\n")),
		})
		return m.listed()
	})
}

// hosted returns the URL of a packed repository that holds the market, and has
// as many pull requests' refs as are asked for.
func (w world) hosted(m market, refs int) string {
	name := fmt.Sprintf("%s-%d.git", filepath.Base(m.dir), refs)
	return once(w, name, func() string {
		repo := testgit.Empty(w, filepath.Join(w.dir, name), "--bare")
		repo.Git("-c", "core.compression=0", "--work-tree", m.dir, "add", "--all", "--force")
		repo.Git("--work-tree", m.dir, "commit", "--quiet", "--message=all")
		repo.Git("repack", "-adFq")
		var packed strings.Builder
		head := repo.Head()
		for i := range refs {
			fmt.Fprintf(&packed, "%s refs/pull/%d/head\n", head, i)
		}
		testenv.WriteFiles(w, repo.Dir, map[string]string{"packed-refs": packed.String()})
		repo.Git("pack-refs", "--all")
		return w.host.URL + "/" + name
	})
}

// far returns the URL at which a hosted repository answers with latency.
func (w world) far(url string) string { return strings.Replace(url, w.host.URL, w.host.URL+"/far", 1) }

// looseSkills returns the line that gives a user so many skills in ~/.agents/skills.
func (w world) looseSkills(count int) line {
	name := fmt.Sprint("loose-", count)
	return once(w, name, func() line {
		dir, p := filepath.Join(w.dir, name), newProse()
		for i := range count {
			skill := fmt.Sprint("skill-", i)
			testenv.WriteFiles(w, dir, map[string]string{"skills/" + skill + "/SKILL.md": p.skill(skill)})
		}
		return line{"cp", "-r", dir, "../home/.agents"}
	})
}

// heavy returns the folder of one plugin, with files of 10 MB that do not compress.
func (w world) heavy(megabytes int) string {
	name := filepath.Join(w.dir, fmt.Sprint("heavy-", megabytes))
	return once(w, name, func() string {
		testenv.WriteFiles(w, name, map[string]string{"skills/heavy/SKILL.md": newProse().skill("heavy")})
		noise := rand.NewChaCha8([32]byte{})
		for i := range megabytes / 10 {
			file := must(os.Create(filepath.Join(name, "skills", "heavy", fmt.Sprint(i, ".bin"))))
			_, err := io.CopyN(file, noise, int64(w.size(10_000_000)))
			if err = cmp.Or(err, file.Close()); err != nil {
				w.Fatal(err)
			}
		}
		return name
	})
}

// archive returns a heavy plugin as a .tar, .tar.gz or .zip.
func (w world) archive(extension string, megabytes int) string {
	name := w.heavy(megabytes)
	pack := map[string]line{
		".tar":    {"tar", "-cf", name + extension, "-C", name, "."},
		".tar.gz": {"tar", "-I", "gzip -1", "-cf", name + extension, "-C", name, "."},
		".zip":    {"sh", "-c", `cd "$0" && "$1" -qr1 "$0.zip" .`, name, testenv.Program(w, "zip")},
	}
	w.userAfter(pack[extension])
	return name + extension
}
