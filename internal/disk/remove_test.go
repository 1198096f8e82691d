package disk

import (
	"fmt"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

func TestRemoveTreeFollowsNoLink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	dir, files := t.TempDir(), map[string]string{"kept/file": "mine", "link": "-> kept", "tree/deep/link": "-> ../../kept"}
	for i := range 10 * Removers {
		files[fmt.Sprintf("tree/%d/%d/file", i%7, i)] = ""
	}
	testenv.WriteFiles(t, dir, files)
	for _, name := range []string{"link", "tree", "absent"} {
		if err := RemoveTree(filepath.Join(dir, name)); err != nil || Exists(filepath.Join(dir, name)) {
			t.Errorf("%s is still there: %v", name, err)
		}
	}
	if left := testenv.ReadFiles(t, dir); len(left) != 1 || left["kept/file"] != "mine" {
		t.Errorf("what is left is %v", left)
	}
}
