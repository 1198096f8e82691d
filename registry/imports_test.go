package registry

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

func TestAHostLinksNoInstaller(t *testing.T) {
	t.Parallel()
	imports := string(must(exec.CommandContext(t.Context(), testenv.Program(t, "go"), "list", "-deps", ".").Output()))
	holds(t, imports, "agentpkg/manifest\n")
	for _, unwanted := range []string{"agentpkg/install", "agentpkg/convert", "go-git", "go-sdk"} {
		if strings.Contains(imports, unwanted) {
			t.Errorf("the registry depends on %s", unwanted)
		}
	}
}
