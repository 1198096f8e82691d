package main

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testgit"
	"github.com/agentpkg/agentpkg/manifest"
)

// TestCorpusInstalls installs every local plugin of six real repositories by
// three routes, which must give the same files.
func TestCorpusInstalls(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	type counts struct{ plugins, skills, commands, servers int }
	for name, want := range map[string]counts{
		"anthropics-claude-plugins-official": {53, 29, 29, 14},
		"anthropics-skills":                  {3, 17, 0, 0},
		"github-awesome-copilot":             {92, 163, 0, 2},
		"obra-superpowers":                   {1, 14, 0, 0},
		// Of its 42 command files, two are conventions and eight give way to a skill of their name.
		"openai-plugins":  {180, 574, 32, 8},
		"wshobson-agents": {91, 181, 105, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder := testenv.Corpus(t, name)
			testgit.New(t, folder, nil)
			host := testgit.Serve(t, filepath.Dir(folder), testgit.Options{})
			var first map[string]string
			for _, source := range []string{testenv.Shared(t, "corpus", name+".tar.xz"), folder, host.URL + "/" + filepath.Base(folder)} {
				p := newPerson(t)
				p.run("install", source, "--all", "--local-only")
				var got counts
				for _, plugin := range p.plugins() {
					got = counts{got.plugins + 1, got.skills + len(plugin.Skills) - len(plugin.Commands), got.commands + len(plugin.Commands), got.servers + len(plugin.Servers)}
					if plugin.Status != manifest.OK {
						t.Errorf("%s from %s is %s: %v", plugin.Name, source, plugin.Status, plugin.Diagnostics)
					}
				}
				if got != want {
					t.Errorf("from %s: got %+v, want %+v", source, got, want)
				}
				files := testenv.ReadFiles(t, p.store())
				maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, install.ReceiptFile) })
				if first == nil {
					first = files
				} else if !maps.Equal(first, files) {
					t.Errorf("%s gives other files than the archive", source)
				}
			}
		})
	}
}
