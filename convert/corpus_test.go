package convert

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/manifest"
)

func TestCorpus(t *testing.T) {
	t.Parallel()
	type counts struct{ plugins, skills, commandFiles, servers, remote int }
	for name, want := range map[string]counts{
		"anthropics-claude-plugins-official": {53, 29, 29, 14, 233},
		"anthropics-skills":                  {3, 17, 0, 0, 0},
		"github-awesome-copilot":             {92, 163, 0, 2, 38},
		"obra-superpowers":                   {1, 14, 0, 0, 0},
		"openai-plugins":                     {180, 574, 40, 8, 0}, // Beside two _conventions.md, which are not commands.
		"wshobson-agents":                    {91, 181, 105, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := rootfs.Dir(testenv.Corpus(t, name))
			listing, err := Detect(source, ".", name)
			if err != nil {
				t.Fatal(err)
			}
			var got counts
			for _, c := range listing.Candidates {
				if c.Remote != nil {
					got.remote++
					continue
				}
				r := planned(t, source, c)
				origin := Inspect(r.fsys, r.loaded.Manifest)
				got.plugins++
				got.servers += len(r.loaded.MCP.Servers)
				got.commandFiles += len(origin.Paths(Commands))
				for _, s := range r.loaded.Skills {
					if !s.FromCommand {
						got.skills++
					}
				}
				if r.loaded.Status != manifest.OK {
					t.Errorf("%s is %s: %v", c.Name, r.loaded.Status, r.loaded.Diagnostics)
				}
			}
			if got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

// BenchmarkPlanAll detects and plans 91 Claude plugins from a folder, beside the
// floor: listing their files, with modes, and reading those that must be read.
func BenchmarkPlanAll(b *testing.B) {
	source := rootfs.Dir(testenv.Corpus(b, "wshobson-agents"))
	b.Run("plan", func(b *testing.B) {
		for b.Loop() {
			listing, err := Detect(source, ".", "agents")
			if err != nil {
				b.Fatal(err)
			}
			for _, c := range listing.Candidates {
				if _, err := Plan(source, c, ""); err != nil && c.Remote == nil {
					b.Fatal(err)
				}
			}
		}
	})
	b.Run("floor", func(b *testing.B) {
		for b.Loop() {
			err := fs.WalkDir(source, "plugins", func(name string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				if isPluginFile(entry.Name()) || strings.Contains(name, "/commands/") {
					_, err = fs.ReadFile(source, name)
				} else {
					_, err = entry.Info()
				}
				return err
			})
			if err != nil {
				b.Fatal(err)
			}
		}
	})
}
