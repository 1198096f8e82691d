package install

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testgit"
)

// TestCraftedProjects clones what an attacker might commit. Nothing outside the
// project may be read into it or changed.
func TestCraftedProjects(t *testing.T) {
	t.Parallel()
	lock := func(name, fields string) string {
		return "version = 1\n[plugins." + name + "]\nentry = 'private'\ndigest = 'sha256:0'\n" + fields + "\n"
	}
	good := lock("good", "kind = 'folder'\nsource = './good'")
	for name, test := range map[string]struct {
		files files
		want  string
	}{
		"parent path":     {files{"agentpkg.lock": lock("p", "kind = 'folder'\nsource = '../outside/private'")}, "outside the project"},
		"absolute path":   {files{"agentpkg.lock": lock("p", "kind = 'git'\nsource = 'OUTSIDE/private'")}, "outside the project"},
		"file URL":        {files{"agentpkg.lock": lock("p", "kind = 'git'\nsource = 'file://OUTSIDE/private'")}, "cannot be used"},
		"linked source":   {files{"agentpkg.lock": lock("p", "kind = 'folder'\nsource = './link'"), "link": "-> ../outside/private"}, "outside the project"},
		"escaping path":   {files{"agentpkg.lock": lock("p", "kind = 'folder'\nsource = '.'\npath = '../outside/private'")}, "inside the source"},
		"option as ref":   {files{"agentpkg.lock": lock("p", "kind = 'git'\nsource = 'https://127.0.0.1:1/r'\nref = '--upload-pack=x'")}, "not a valid branch"},
		"escaping name":   {files{"agentpkg.lock": lock("'../../../outside/x'", "kind = 'folder'\nsource = './good'")}, "not a valid plugin name"},
		"linked store":    {files{"agentpkg.lock": good, ".agentpkg": "-> ../outside"}, "is a link"},
		"linked plugins":  {files{"agentpkg.lock": good, ".agentpkg/plugins": "-> ../../outside"}, "is a link"},
		"linked lockfile": {files{"agentpkg.lock": "-> ../outside/private/plugin.json"}, "is a link"},
		"linked lock":     {files{"agentpkg.lock": good, ".agentpkg/plugins/" + lockName: "-> ../../../outside/new"}, "is a link"},
		"linked work":     {files{"agentpkg.lock": good, ".agentpkg/plugins/" + workName: "-> ../../../outside"}, "digest"},
		"linked aside":    {files{"agentpkg.lock": good, ".agentpkg/plugins/" + workName + "/" + asideDir: "-> ../../../../outside"}, "digest"},
		"linked package":  {files{"agentpkg.lock": good, ".agentpkg/plugins/good": "-> ../../../outside/private"}, "already there"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			outside, project := filepath.Join(dir, "outside"), filepath.Join(dir, "project")
			testenv.WriteFiles(t, filepath.Join(outside, "private"), plugin("private", files{"key": "top secret"}))
			testenv.WriteFiles(t, filepath.Join(project, "good"), plugin("private", nil))
			for name, content := range test.files {
				testenv.WriteFiles(t, project, files{name: strings.ReplaceAll(content, "OUTSIDE", filepath.ToSlash(outside))})
			}
			before, store := testenv.ReadFiles(t, outside), projectStore(project)
			_ = store.Recover() // It may refuse too; what it must not do is checked below.
			err := anyFailure(store.Restore(t.Context(), &source.Fetcher{Env: []string{}, Offline: true}, Options{}))
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error with %q", err, test.want)
			}
			if !maps.Equal(before, testenv.ReadFiles(t, outside)) {
				t.Error("something outside the project changed")
			}
			for name, content := range testenv.ReadFiles(t, project) {
				if content == "top secret" {
					t.Errorf("%s was read from outside", name)
				}
			}
		})
	}
}

func TestLockfileAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	store := projectStore(dir)
	testenv.WriteFiles(t, filepath.Join(dir, "mes modèles"), plugin("a.b", nil))
	mustInstall(t, store, filepath.Join(dir, "mes modèles"))
	clean := testenv.ReadFiles(t, dir)["agentpkg.lock"]
	for name, save := range testenv.Savings() {
		testenv.WriteFiles(t, dir, files{"agentpkg.lock": save(clean)})
		if err := os.RemoveAll(store.Dir); err != nil {
			t.Fatal(err)
		}
		results, err := store.Restore(t.Context(), &source.Fetcher{Env: []string{}}, Options{})
		if err := anyFailure(results, err); err != nil || len(results) != 1 || results[0].Outcome != Installed {
			t.Errorf("%s: %v, %v", name, results, err)
		}
		if testenv.ReadFiles(t, dir)["agentpkg.lock"] != save(clean) {
			t.Errorf("%s: restoring rewrote the lockfile", name)
		}
	}
}

func TestBranchesMergeTheirLockfiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	store := projectStore(dir)
	install := func(name, content string) {
		testenv.WriteFiles(t, filepath.Join(dir, "src", name), plugin(name, files{"f": content}))
		mustInstall(t, store, filepath.Join(dir, "src", name))
	}
	repo := testgit.Empty(t, dir)
	commit := func() {
		repo.Git("add", "--all")
		repo.Git("commit", "--message", "Change plugins")
	}
	install("b", "1")
	install("c", "1")
	commit()
	repo.Git("checkout", "-b", "side")
	install("a", "1")
	install("b", "2")
	commit()
	repo.Git("checkout", "main")
	install("c", "2")
	install("d", "1")
	commit()
	repo.Git("merge", "--no-edit", "side")

	if tracked := repo.Git("ls-files", ".agentpkg"); tracked != "" {
		t.Errorf("git tracks installed files: %s", tracked)
	}
	if err := os.RemoveAll(store.Dir); err != nil {
		t.Fatal(err)
	}
	results, err := store.Restore(t.Context(), &source.Fetcher{Env: []string{}}, Options{})
	if err := anyFailure(results, err); err != nil || len(results) != 4 {
		t.Errorf("%d plugins restored: %v", len(results), err)
	}
}
