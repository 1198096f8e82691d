package app

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// appIn returns an app whose home is dir/home, working in dir/project/sub.
func appIn(t *testing.T, files map[string]string) *App {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, files)
	testenv.WriteFiles(t, dir, map[string]string{"project/.git/HEAD": "", "project/sub/file": ""})
	env := map[string]string{"HOME": filepath.Join(dir, "home"), "USERPROFILE": filepath.Join(dir, "home")}
	roots, err := paths.Discover(func(name string) string { return env[name] }, filepath.Join(dir, "project", "sub"), "")
	if err != nil {
		t.Fatal(err)
	}
	return &App{Paths: roots}
}

func TestEachPairOfTiers(t *testing.T) {
	t.Parallel()
	const name = "deep-research"
	tiers := []struct{ id, dir, plugin string }{
		{"@agent:" + name, "home/.agentpkg/agents/bot", ""},
		{"@project:sub/.agents/skills/" + name, "project/sub/.agents", ""},
		{"@project:sub/skills/" + name, "project/sub", ""},
		{"@project:a/" + name, "project/.agents", ""},
		{"@project:b/" + name, "project", ""},
		{"local:" + name, "project/.agentpkg/plugins/local", "local"},
		{"my-skills:" + name, "home/.agentpkg/plugins/my-skills", "my-skills"},
		{"@user:" + name, "home/.agents", ""},
		{"other:" + name, "home/.agentpkg/plugins/other", "other"},
		{"builtins:" + name, "", ""},
	}
	filesOf := func(tier int) map[string]string {
		dir, plugin := tiers[tier].dir, tiers[tier].plugin
		folder := map[int]string{3: "a/", 4: "b/"}[tier] + name
		files := map[string]string{dir + "/skills/" + folder + "/SKILL.md": "---\nname: " + name + "\ndescription: d\n---\n"}
		if plugin != "" {
			files[dir+"/plugin.json"] = fmt.Sprintf(`{"$schema": %q, "name": %q}`, schemas.PluginID, plugin)
		}
		return files
	}
	for winner := range tiers {
		for loser := winner + 1; loser < len(tiers); loser++ {
			files := filesOf(winner)
			maps.Copy(files, filesOf(loser))
			a := appIn(t, files)
			testenv.WriteFiles(t, a.Paths.Home, map[string]string{
				"state.json": fmt.Sprintf(`{"version": 1, "trusted": [%q]}`, a.Paths.ScopeKey(paths.Project)),
			})
			snapshot, err := a.Registry("bot")
			if err != nil {
				t.Fatal(err)
			}
			named, _ := snapshot.Resolve(name)
			shadowed, _ := snapshot.Resolve(tiers[loser].id)
			if named == nil || named.ID != tiers[winner].id || shadowed == nil || shadowed.State != registry.Shadowed || shadowed.Winner != named {
				t.Errorf("%s should shadow %s, among %v", tiers[winner].id, tiers[loser].id, registry.IDs(snapshot.Named(name)))
			}
		}
	}
}

func TestAnAgentsSkillLandsInMySkills(t *testing.T) {
	t.Parallel()
	a := appIn(t, nil)
	author, err := a.Author(t.Context(), "", registry.Load(registry.Config{}))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := author.Create(t.Context(), registry.Draft{Name: "new", Description: "d", Body: "b"}); err != nil {
		t.Fatal(err)
	}
	if _, err := a.SetSwitch(t.Context(), "", "new", state.Always); err != nil {
		t.Fatal(err)
	}
	snapshot, _ := a.Registry("")
	if pinned := registry.IDs(snapshot.Catalog(0).Pinned); !slices.Equal(pinned, []string{"my-skills:new"}) {
		t.Errorf("pinned are %v", pinned)
	}
	if _, err := author.Delete(t.Context(), "manage-skills", ""); err == nil {
		t.Error("a built-in was deleted")
	}
}
