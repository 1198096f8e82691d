//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

func TestInstallOffersApproval(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{"y\r": "needs-input", "\r": "unapproved"} {
		u := newMCPUser(t)
		testenv.WriteFiles(t, u.project, map[string]string{
			"src/.claude-plugin/plugin.json": `{"name": "demo"}`,
			"src/.mcp.json":                  `{"main": {"command": "testmcp", "args": ["--serve"], "env": {"TOKEN": "${TOKEN}"}}}`,
		})
		u.atTerminal("install", "./src", "--yes").answer("testmcp --serve", "").answer("Allow `demo` to run this?", keys).exits(0)
		if got := u.run(0, "", "mcp", "list"); !strings.Contains(got, want) {
			t.Errorf("after %q: %s", keys, got)
		}
		u.atTerminal("mcp", "set", "demo").answer("TOKEN:", "typed\r").answer("Stored", "").exits(0)
		u.run(0, "", "approve", "demo")
		if got := u.run(0, "", "mcp", "call", "demo", "inspect"); !strings.Contains(got, `"TOKEN":"typed"`) {
			t.Errorf("the server got %s", got)
		}
	}
}
