//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFirstInstallOffersToLink(t *testing.T) {
	t.Parallel()
	for answer, linked := range map[string]bool{"y\n": true, "n\n": false} {
		t.Run(answer[:1], func(t *testing.T) {
			p, sources := linkingPerson(t, 2)
			p.atTerminal("install", "--approve", sources[0]).answer("Link your plugins into Codex, Copilot CLI?", answer).exits(0)
			p.atTerminal("install", "--approve", sources[1]).exits(0) // It asks only once.
			for _, name := range []string{"p0", "p1"} {
				if _, err := os.Stat(filepath.Join(p.home, ".codex", "skills", name)); (err == nil) != linked {
					t.Errorf("%s: %v", name, err)
				}
			}
		})
	}
}
