package app

import (
	"testing"

	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/secrets"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

// A running server starts again, and its tools are listed again, at each new edition.
func TestOnlyAServersOwnValuesChangeItsEdition(t *testing.T) {
	t.Setenv(secrets.KeyringVariable, "off")
	a := appIn(t, nil)
	for _, name := range []string{"own", "other"} {
		server := mcpconfig.Server{Key: name, Transport: mcpconfig.Stdio, Command: "run", Env: map[string]string{"TOKEN": "first"}}
		if _, _, err := a.AddServer(t.Context(), paths.User, server, false); err != nil {
			t.Fatal(err)
		}
	}
	editionAfterSetting := func(plugin string) string {
		settable, err := a.FindSettable("", plugin+"/"+plugin)
		if err == nil {
			err = settable.Store(t.Context(), "TOKEN", "next")
		}
		server, findErr := a.FindServer("", "", "own")
		if err != nil || findErr != nil {
			t.Fatal(err, findErr)
		}
		return server.edition()
	}
	first := editionAfterSetting("other")
	if editionAfterSetting("other") != first {
		t.Error("another server's value changed it")
	}
	if editionAfterSetting("own") == first {
		t.Error("its own value did not change it")
	}
}
