package install

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/testenv"
)

func TestLocalEditsAcrossAnUpdate(t *testing.T) {
	t.Parallel()
	base := files{"a": "1", "b": "1"}
	for name, test := range map[string]struct {
		base, local, next, want files
		policy                  Policy
		outcome                 Outcome
		backup                  bool
	}{
		"no edits":                     {local: base, next: files{"a": "2", "c": "2"}, want: files{"a": "2", "c": "2"}},
		"nothing new":                  {local: files{"a": "mine"}, next: base, want: files{"a": "mine"}, outcome: Current},
		"edit to an unchanged file":    {local: files{"a": "mine", "b": "1"}, next: files{"a": "1", "b": "2"}, want: files{"a": "mine", "b": "2"}},
		"deletion of an unchanged":     {local: files{"b": "1"}, next: files{"a": "1", "b": "2"}, want: files{"b": "2"}},
		"added files and links":        {local: files{"a": "1", "b": "1", "x/y": "mine", "l": "-> /nowhere"}, next: files{"a": "2"}, want: files{"a": "2", "x/y": "mine", "l": "-> /nowhere"}},
		"the same change on both":      {local: files{"a": "2", "b": "1"}, next: files{"a": "2", "b": "2"}, want: files{"a": "2", "b": "2"}},
		"both changed":                 {local: files{"a": "mine", "b": "1"}, next: files{"a": "2", "b": "2"}, outcome: Conflict},
		"both added":                   {local: files{"a": "1", "b": "1", "c": "mine"}, next: files{"a": "1", "b": "1", "c": "2"}, outcome: Conflict},
		"edited, deleted upstream":     {local: files{"a": "mine", "b": "1"}, next: files{"b": "1"}, outcome: Conflict},
		"deleted, changed upstream":    {local: files{"b": "1"}, next: files{"a": "2", "b": "1"}, outcome: Conflict},
		"my file, upstream's folder":   {local: files{"a": "1", "b": "1", "c": "mine"}, next: files{"c/d": "2"}, outcome: Conflict},
		"my folder, upstream's link":   {local: files{"a": "1", "b": "1", "c/d": "mine"}, next: files{"a": "1", "c": "-> a"}, outcome: Conflict},
		"folder replaced by my link":   {base: files{"d/a": "1", "b": "1"}, local: files{"d": "-> /nowhere", "b": "1"}, next: files{"d/a": "1", "b": "2"}, want: files{"d": "-> /nowhere", "b": "2"}},
		"link replaced by my folder":   {base: files{"d": "-> e", "e/a": "1"}, local: files{"d/a": "mine", "e/a": "1"}, next: files{"d": "-> e", "e/a": "2"}, want: files{"d/a": "mine", "e/a": "2"}},
		"droppings":                    {local: files{"a": "1", "b": "1", "__pycache__/a.pyc": "x", ".DS_Store": "x"}, next: files{"a": "2", "__pycache__/a.pyc": "y"}, want: files{"a": "2"}},
		"compiled beside the source":   {base: files{"a.py": "1"}, local: files{"a.py": "1", "a.pyc": "x", "tool.pyc": "mine"}, next: files{"a.py": "2"}, want: files{"a.py": "2", "tool.pyc": "mine"}},
		"upstream taken":               {policy: TakeUpstream, local: files{"a": "mine", "b": "mine", "c": "mine"}, next: files{"a": "2", "b": "1"}, want: files{"a": "2", "b": "mine", "c": "mine"}, backup: true},
		"upstream's folder taken":      {policy: TakeUpstream, local: files{"a": "1", "b": "1", "c": "mine"}, next: files{"c/d": "2"}, want: files{"c/d": "2"}, backup: true},
		"reset":                        {policy: Reset, local: files{"a": "mine", "c": "mine"}, next: base, want: files{"a": "1", "b": "1", "c": "mine"}, backup: true},
		"edits kept, missing put back": {policy: KeepEdits, local: files{"a": "mine"}, next: files{"a": "2", "b": "1"}, want: files{"a": "mine", "b": "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			store, upstream := &Store{Dir: filepath.Join(dir, "plugins"), BackupDir: filepath.Join(dir, "backup")}, filepath.Join(dir, "upstream")
			if test.base == nil {
				test.base = base
			}
			if test.outcome == Conflict {
				test.want = test.local
			}
			replaceFiles(t, upstream, plugin("p", test.base))
			mustInstall(t, store, upstream)
			replaceFiles(t, store.Path("p"), plugin("p", test.local))
			replaceFiles(t, upstream, plugin("p", test.next))

			results, err := installFolder(t.Context(), store, upstream, Options{Edits: test.policy})
			if err != nil {
				t.Fatal(err)
			}
			result := results[0]
			if want := cmp.Or(test.outcome, Updated); result.Outcome != want {
				t.Errorf("outcome %s (%v), want %s", result.Outcome, result.Err, want)
			}
			if got := packageFiles(t, store.Path("p")); !maps.Equal(got, plugin("p", test.want)) {
				t.Errorf("files %v, want %v", got, test.want)
			}
			if (result.Backup != "") != test.backup || test.backup && !maps.Equal(packageFiles(t, result.Backup), plugin("p", test.local)) {
				t.Errorf("backup %q; one is wanted: %t", result.Backup, test.backup)
			}
		})
	}
}

func TestExecuteBitsAcrossAnUpdate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	store, upstream := &Store{Dir: filepath.Join(dir, "plugins")}, filepath.Join(dir, "upstream")
	testenv.WriteFiles(t, upstream, plugin("p", files{"theirs": "x", "mine": "x", "both": "1"}))
	mustInstall(t, store, upstream)
	testenv.WriteFiles(t, upstream, files{"both": "2"})
	for _, name := range []string{filepath.Join(upstream, "theirs"), filepath.Join(store.Path("p"), "mine"), filepath.Join(store.Path("p"), "both")} {
		if err := os.Chmod(name, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	mustInstall(t, store, upstream)
	for _, name := range []string{"theirs", "mine"} {
		if info, err := os.Stat(filepath.Join(store.Path("p"), name)); err != nil || runtime.GOOS != "windows" && info.Mode()&0o100 == 0 {
			t.Errorf("%s is not executable: %v", name, err)
		}
	}
}

func TestFoldersAcrossAnUpdate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	store, upstream := &Store{Dir: filepath.Join(dir, "plugins")}, filepath.Join(dir, "upstream")
	replaceFiles(t, upstream, plugin("p", files{"old/a": "1"}))
	mustInstall(t, store, upstream)
	private := filepath.Join(store.Path("p"), ".git", "refs")
	if err := os.MkdirAll(private, 0o700); err != nil {
		t.Fatal(err)
	}
	replaceFiles(t, upstream, plugin("p", files{"new/a": "2"}))
	mustInstall(t, store, upstream)
	if info, err := os.Stat(private); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("the user's empty, private folder is now %v, %v", info, err)
	}
	if disk.Exists(filepath.Join(store.Path("p"), "old")) {
		t.Error("a folder that upstream removed is still there")
	}
}

// It sets the package's hook, and so cannot run beside the others.
func TestASaveDuringAWriteIsBackedUp(t *testing.T) {
	t.Cleanup(func() { reached = func(string) {} })
	for _, operation := range []string{"install", "update", "remove"} {
		dir := editedProject(t)
		reached = func(step string) {
			if step == "synced" {
				testenv.WriteFiles(t, projectStore(dir).Path("clash"), files{"late": "saved late"})
			}
		}
		err := anyFailure(operations[operation](t.Context(), dir))
		reached = func(string) {}
		if err != nil || !slices.Contains(slices.Collect(maps.Values(testenv.ReadFiles(t, dir))), "saved late") {
			t.Errorf("%s lost the save: %v", operation, err)
		}
	}
}
