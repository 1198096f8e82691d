package registry

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/testenv"
)

// prose returns text whose words are as unevenly common as a language's.
func prose(words *rand.Zipf, size int) string {
	var out strings.Builder
	for out.Len() < size {
		for n := words.Uint64() + 26*26*26; n > 0; n /= 26 {
			out.WriteByte(byte('a' + n*7%26))
		}
		out.WriteByte(' ')
	}
	return out.String()
}

func BenchmarkTenThousandSkills(b *testing.B) {
	words, content := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 20, 30_000), files{}
	for i := range 10_000 {
		content[fmt.Sprintf("loose/s%05d/SKILL.md", i)] = skillFile("s", prose(words, 200)) + prose(words, 5000)
	}
	dir, config := world(b, content)
	settle()
	s, query := Load(config), Query{Text: prose(words, 30)}
	s.Find(query)
	uncached := config
	uncached.CacheDir = ""
	run := func(name string, do func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				do()
			}
		})
	}
	run("floor: stat each", func() {
		parallel.Each(len(s.Skills()), func(i int) { must(os.Stat(child(s.Skills()[i].Dir, "SKILL.md"))) })
	})
	run("snapshot, cold", func() { Load(uncached) })
	run("snapshot, cached", func() { Load(config) })
	run("reload", func() { s.Reload(config) })
	run("first find, cold", func() { Load(uncached).Find(query) })
	run("first find, cached", func() { Load(config).Find(query) })
	run("find", func() { s.Find(query) })
	run("load a skill", func() { must(s.Load("s00001", "", Model)) })
	run("catalog", func() { s.Catalog(0) })
	run("edit, reload and find", func() {
		testenv.WriteFiles(b, dir, files{"loose/s00001/SKILL.md": skillFile("s", prose(words, 200))})
		s = s.Reload(config)
		s.Find(query)
	})
}

func BenchmarkPlugins(b *testing.B) {
	for _, count := range []int{100, 4000} {
		content := files{}
		for i := range count {
			content[fmt.Sprintf("plugins/p%d/plugin.json", i)] = manifestFile(fmt.Sprint("p", i))
			for _, name := range []string{"a", "b", "c"} {
				content[fmt.Sprintf("plugins/p%d/skills/%s/SKILL.md", i, name)] = skillFile(name, "d")
			}
		}
		_, config := world(b, content)
		settle()
		Load(config)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				Load(config)
			}
		})
	}
}
