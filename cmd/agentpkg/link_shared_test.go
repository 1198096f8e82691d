package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/agentpkg/agentpkg/internal/link"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/schemas"
)

// Copilot CLI and VS Code share a folder, and each has a profile of its own.
func TestTwoSkillsForOnePlaceSettle(t *testing.T) {
	t.Parallel()
	for _, copilots := range []string{"one", "deep/one"} { // Its id is the same as VS Code's, or not.
		p := newPerson(t, "AGENTPKG_KEYRING=off")
		testenv.WriteFiles(t, filepath.Join(p.home, ".agentpkg", "agents"), map[string]string{
			"vscode/skills/one/SKILL.md":               skillText("one", ""),
			"copilot/skills/" + copilots + "/SKILL.md": skillText("one", ""),
		})
		p.run("link", "copilot", "vscode")
		for range 3 {
			vscode := p.wantAsFreshPlan("linking").Clients[1]
			if slices.Contains(vscode.Skills, "@agent:one") || !slices.ContainsFunc(vscode.Diagnostics, func(d schemas.Diagnostic) bool { return d.Code == link.CodeTaken }) {
				t.Fatalf("beside %s, VS Code gets %+v", copilots, vscode)
			}
		}
	}
}

func TestPluginKeepsItsNameInASharedFolder(t *testing.T) {
	t.Parallel()
	p := newPerson(t, "AGENTPKG_KEYRING=off")
	testenv.WriteFiles(t, p.home, map[string]string{".claude/skills/.keep": "", ".codex/config.toml": ""})
	if os.Symlink("../.claude/skills", filepath.Join(p.home, ".codex", "skills")) != nil {
		testenv.Missing(t, "symlinks")
	}
	testenv.WriteFiles(t, p.project, map[string]string{
		"first/skills/review/SKILL.md": skillText("review", ""),
		"review/skills/two/SKILL.md":   skillText("two", ""),
	})
	p.run("install", "./first", "./review")
	p.run("link", "claude", "codex")
	p.wantInStep()
	if _, err := os.Stat(filepath.Join(p.home, ".claude", "skills", "review", "skills", "two", "SKILL.md")); err != nil {
		t.Error(err)
	}
}
