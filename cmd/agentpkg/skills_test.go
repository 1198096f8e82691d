package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/registry"
)

func TestSkills(t *testing.T) { runScripts(t, "skills", nil, nil) }

func TestEveryCorpusSkillResolvesByID(t *testing.T) {
	t.Parallel()
	for _, archive := range []string{
		"anthropics-claude-plugins-official", "anthropics-skills", "github-awesome-copilot", "obra-superpowers", "openai-plugins", "wshobson-agents",
	} {
		t.Run(archive, func(t *testing.T) {
			t.Parallel()
			source, home := testenv.Corpus(t, archive), t.TempDir()
			agentpkg := func(args ...string) []byte {
				command := exec.CommandContext(t.Context(), "agentpkg", args...)
				command.Dir, command.Env = home, []string{"HOME=" + home, "USERPROFILE=" + home, "PATH=" + os.Getenv("PATH")}
				out, err := command.Output()
				if err != nil {
					t.Fatalf("agentpkg %v: %v\n%s", args, err, out)
				}
				return out
			}
			agentpkg("install", source, "--all", "--local-only")
			var health app.Health
			if err := json.Unmarshal(agentpkg("doctor", "--json"), &health); err != nil {
				t.Fatal(err)
			}
			a := app.App{Paths: paths.Paths{UserHome: home, Home: filepath.Join(home, ".agentpkg")}}
			snapshot, _ := a.Registry("")
			count := 0
			for _, plugin := range health.Plugins {
				for _, name := range plugin.Skills {
					count++
					if content, err := snapshot.Load(plugin.Name+":"+name, "", registry.User); err != nil || content.Skill.Name != name {
						t.Errorf("%s:%s: %v", plugin.Name, name, err)
					}
				}
			}
			if count <= 4 || count != len(snapshot.Skills()) {
				t.Errorf("the plugins hold %d skills, and the registry %d", count, len(snapshot.Skills()))
			}
		})
	}
}
