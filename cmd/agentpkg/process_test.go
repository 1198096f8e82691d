package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/builtins"
	"github.com/agentpkg/agentpkg/internal/testenv"
)

// A person has a home of their own, and runs the real command in a project.
type person struct {
	t             testing.TB
	home, project string
	env           []string
}

func newPerson(t testing.TB, env ...string) *person {
	dir := t.TempDir()
	p := &person{t: t, home: filepath.Join(dir, "home"), project: filepath.Join(dir, "project")}
	p.env = append([]string{"HOME=" + p.home, "USERPROFILE=" + p.home, "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0"}, env...)
	for _, dir := range []string{p.home, p.project} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func (p *person) store() string { return filepath.Join(p.home, ".agentpkg", "plugins") }

// command has no PATH, and so no git.
func (p *person) command(args ...string) *exec.Cmd {
	command := exec.Command(testenv.Program(p.t, "agentpkg"), args...)
	command.Dir, command.Env = p.project, p.env
	return command
}

// run returns stdout, and marks the test as failed unless the command succeeds.
func (p *person) run(args ...string) []byte {
	p.t.Helper()
	var stderr bytes.Buffer
	command := p.command(args...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		p.t.Errorf("agentpkg %v: %v\n%s", args, err, &stderr)
	}
	return stdout
}

// plugins lists what was installed, by scope and name.
func (p *person) plugins() map[string]app.Plugin {
	p.t.Helper()
	var list struct{ Plugins []app.Plugin }
	if err := json.Unmarshal(p.run("list", "--json"), &list); err != nil {
		p.t.Fatal(err)
	}
	plugins := map[string]app.Plugin{}
	for _, plugin := range list.Plugins {
		if plugin.Name != builtins.Name && plugin.Name != builtins.MySkills {
			plugins[string(plugin.Scope)+"/"+plugin.Name] = plugin
		}
	}
	return plugins
}
