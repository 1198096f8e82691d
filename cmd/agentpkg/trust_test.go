//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAProjectInstallOffersTrust(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	release(t, filepath.Join(p.project, "a"), "tool", "a")
	for _, keys := range []string{"\r", "y\r"} {
		p.atTerminal("install", "./a", "--project").answer("Trust this project", keys).exits(0)
		if trusted := p.plugins()["project/tool"].Inactive == ""; trusted != (keys == "y\r") {
			t.Errorf("after %q, trusted is %v", keys, trusted)
		}
	}
}

func TestFolderThatJSONCannotNameIsRefused(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	if p.project = filepath.Join(p.project, "caf\xe9"); os.Mkdir(p.project, 0o755) != nil {
		t.Skip("this file system takes only Unicode")
	}
	if out, err := p.command("trust").CombinedOutput(); err == nil || !strings.Contains(string(out), "not UTF-8") {
		t.Errorf("trust ends with %v, and says %s", err, out)
	}
	p.env = append(p.env, "AGENTPKG_HOME="+filepath.Join(p.project, "store"))
	if out, err := p.command("link", "copilot").CombinedOutput(); err == nil || !strings.Contains(string(out), "is not UTF-8, so") {
		t.Errorf("link ends with %v, and says %s", err, out)
	}
}
