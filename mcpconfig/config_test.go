package mcpconfig_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/schemas"
)

func parse(servers string) (mcpconfig.Config, []schemas.Diagnostic) {
	return mcpconfig.Parse(fstest.MapFS{"bin/run": {}}, fmt.Appendf(nil, `{"$schema": %q, "mcpServers": {%s}}`, schemas.MCPID, servers))
}

func TestABadEntryDisablesOnlyItself(t *testing.T) {
	for entry, valid := range map[string]bool{
		`"type": "stdio", "command": "./bin/run", "cwd": "${PLUGIN_DATA}/x"`:           true,
		`"type": "sse", "url": "http://[::1]:80/sse"`:                                  true,
		`"type": "streamable-http", "url": "http://127.9.9.9/"`:                        true,
		`"type": "stdio", "command": "npx server"`:                                     false,
		`"type": "stdio", "command": "/bin/sh"`:                                        false,
		`"type": "stdio", "command": "${PLUGIN_ROOT}/bin/run"`:                         false,
		`"type": "stdio", "command": "./../run"`:                                       false,
		`"type": "stdio", "command": "run", "cwd": "bin"`:                              false,
		`"type": "stdio", "command": "run", "cwd": "${PLUGIN_DATA}/.."`:                false,
		`"type": "stdio", "command": "run", "env": {"PLUGIN_ROOT": "x"}`:               false,
		`"type": "stdio", "command": "run", "passEnv": ["HOME"]`:                       false,
		`"type": "sse", "url": "http://localhost.example.com/"`:                        false,
		`"type": "sse", "url": "https://me@example.com/"`:                              false,
		`"type": "sse", "url": "https://example.com/#"`:                                false,
		`"type": "sse", "url": "https://example.com", "headers": {"a": "", "A": ""}`:   false,
		`"type": "sse", "url": "https://example.com", "headers": {"a": "one\r\ntwo:"}`: false,
	} {
		config, diagnostics := parse(`"good": {"type": "stdio", "command": "node"}, "other": {` + entry + `}`)
		if config.Servers[0].Key != "good" || (len(config.Skipped) == 0) != valid || schemas.HasErrors(diagnostics) == valid {
			t.Errorf("%s: %+v, %v", entry, config, diagnostics)
		}
	}
}

func TestExtend(t *testing.T) {
	portable, _ := parse(`"a": {"type": "stdio", "command": "old"}, "b": {"type": "stdio", "command": "old"}, "c": {"type": "stdio"}`)
	summary := func(extension string) string {
		config, diagnostics := portable.Extend(fstest.MapFS{}, []byte(extension))
		var servers []string
		for _, server := range config.Servers {
			servers = append(servers, server.Key+"="+server.Command)
		}
		return fmt.Sprint(servers, config.Skipped, schemas.HasErrors(diagnostics))
	}
	for extension, want := range map[string]string{
		`{"version": 1, "mcpServers": {"a": {"type": "stdio", "command": "/new"}, "c": {"type": "stdio", "command": "${X}"}}}`: "[a=/new b=old c=${X}] [] false",
		`{"version": 1, "mcpServers": {"a": {"type": "ws"}, "d": {"args": 1}}}`:                                                "[b=old] [a c d] true",
		`{"version": 2, "mcpServers": []}`: "[a=old b=old] [c] true",
		`{"mcpServers": {}}`:               "[a=old b=old] [c] true",
		`{`:                                "[a=old b=old] [c] true",
	} {
		if got := summary(extension); got != want {
			t.Errorf("%s: got %s, want %s", extension, got, want)
		}
	}
}

func TestServerIDsDoNotCollide(t *testing.T) {
	valid, seen := regexp.MustCompile(`^[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*$`), map[string]bool{}
	for _, plugin := range []string{"a", "a-b", "a.b", "a.b.c"} {
		for _, key := range []string{"", "c", "C", "b_c", "b c", "b.c", "b-c", "b__c", "_c", "c_", "サーバー", "сервер"} {
			id := mcpconfig.ServerID(plugin, key)
			if seen[id] || !valid.MatchString(id) {
				t.Errorf("%s/%s is %s", plugin, key, id)
			}
			seen[id] = true
		}
	}
	// Approvals are kept by id, so an id must never change.
	if got := mcpconfig.ServerID("a-b", "b_c") + " " + mcpconfig.ServerID("a.b", "my server"); got != "a-b_b_c a_b_my_server--322234ae" {
		t.Errorf("got %s", got)
	}
}

func FuzzExpand(f *testing.F) {
	for _, seed := range []string{"${A}${B:-c}", "${A:-${B}}", "$${", "${}", "${1}}{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, template string) {
		if got := mcpconfig.Expand(template, mcpconfig.Reference.String); got != template {
			t.Errorf("%q became %q", template, got)
		}
		if slices.ContainsFunc(mcpconfig.References(template), func(r mcpconfig.Reference) bool { return !strings.Contains(template, r.String()) }) {
			t.Errorf("%q has a reference that is not in it", template)
		}
	})
}
