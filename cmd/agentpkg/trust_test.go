//go:build unix

package main

import (
	"path/filepath"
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
