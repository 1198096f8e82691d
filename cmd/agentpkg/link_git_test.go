package main

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

func (p *person) git(args ...string) string {
	p.t.Helper()
	command := exec.Command(testenv.Program(p.t, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir, command.Env = p.project, p.env
	out, err := command.CombinedOutput()
	if err != nil {
		p.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestProjectLinksAreHiddenFromGit(t *testing.T) {
	for name, c := range map[string]struct {
		exclude, within, copies string
		worktree                bool
	}{
		"no exclude file":      {copies: "--copy=false"},
		"copies":               {exclude: "\ufeff*.log\r\nno-line-end", copies: "--copy"},
		"below the top":        {exclude: "*.log\n", within: "apps/[my] app", copies: "--copy=false"},
		"in a linked worktree": {exclude: "*.log\n", worktree: true, copies: "--copy=false"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPerson(t, "AGENTPKG_KEYRING=off")
			p.git("init", "--template=")
			info := filepath.Join(p.project, ".git", "info")
			if c.exclude != "" {
				testenv.WriteFiles(t, info, map[string]string{"exclude": c.exclude})
			}
			if c.worktree {
				p.git("commit", "--allow-empty", "-m", "Start")
				p.git("worktree", "add", "../other")
				p.project = filepath.Join(p.project, "..", "other")
			}
			if c.within != "" {
				p.project = filepath.Join(p.project, c.within)
				testenv.WriteFiles(t, p.project, map[string]string{"agentpkg.lock": "version = 1\n"})
			}
			testenv.WriteFiles(t, p.project, map[string]string{
				"demo/.claude-plugin/plugin.json": `{"name": "demo", "mcpServers": {"db": {"command": "db"}}}`,
				"demo/skills/plain/SKILL.md":      "---\nname: plain\ndescription: Plain.\n---\n",
			})
			p.run("install", "./demo", "--project", "--approve")
			p.run("trust")
			p.git("add", "-A")
			p.git("commit", "-m", "Add a plugin")
			before := filesUnder(info)

			p.run(append([]string{"link", "--project", c.copies}, clientNames()...)...)
			if _, err := os.Stat(filepath.Join(p.project, ".codex", "config.toml")); err != nil {
				t.Error(err)
			}
			testenv.WriteFiles(t, p.project, map[string]string{".claude/skills/own/SKILL.md": "Mine.", "ignored.log": ""})
			want := "?? .claude/skills/own/SKILL.md\n"
			if c.exclude == "" {
				want += "?? ignored.log\n"
			}
			if got := p.git("status", "--short", "--untracked-files=all"); got != want {
				t.Errorf("git sees:\n%s", got)
			}

			p.run("unlink", "--project")
			if after := filesUnder(info); !maps.Equal(before, after) {
				t.Errorf("the repository is not as it was, and excludes %q", after["exclude"])
			}
		})
	}
}
