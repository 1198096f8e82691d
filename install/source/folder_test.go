package source

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testgit"
)

func TestFolderHidesGitAndIgnoredSecrets(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	kept := map[string]string{
		".env.example": "", ".envoy/a": "", "ignored.log": "", "run.sh": "#!", "link": "-> run.sh", "a/.gitignore": "\ufeff.env.a\r\n", "b/.env.a": "",
	}
	omitted := []string{".env", ".env.excluded", ".env.global", "a/.env.a", "build/.env.example"}
	plugin := filepath.Join(root, "repo", "plugins", "p")
	testenv.WriteFiles(t, root, map[string]string{
		".gitignore": ".envoy\n", "home/.config/git/ignore": "*.global\n",
		"repo/.gitignore": "# secrets\n.env\n.env.e*\n!.env.example\n*.log\nbuild/\n", "repo/.git/info/exclude": ".env.excluded\n",
		"repo/plugins/p/vendored/.git/config": "",
	})
	testenv.WriteFiles(t, plugin, kept)
	for _, name := range omitted {
		testenv.WriteFiles(t, plugin, map[string]string{name: "TOKEN=1"})
	}
	tree := open(t, newFetcher(t, "HOME="+filepath.Join(root, "home")), plugin)
	wantFiles(t, tree, kept)
	check(t, fstest.TestFS(tree.FS, "run.sh"))
	if got := tree.Omitted("."); !slices.Equal(got, omitted) || !slices.Equal(tree.Omitted("a"), []string{"a/.env.a"}) {
		t.Errorf("omitted %q", got)
	}
	for _, name := range []string{".env", "vendored/.git/config"} {
		if _, err := fs.ReadFile(tree.FS, name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnIgnoredLinkThatLeavesTheFolderIsOmitted(t *testing.T) {
	t.Parallel()
	kept := map[string]string{".gitignore": ".venv/\n", "tracked": "-> /usr/bin/env", ".venv/cfg": "", ".venv/same": "-> cfg"}
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, kept)
	testenv.WriteFiles(t, dir, map[string]string{".venv/python": "-> /usr/bin/python3", ".venv/python3": "-> python"})
	tree := open(t, newFetcher(t), dir)
	wantFiles(t, tree, kept)
	if got := tree.Omitted("."); !slices.Equal(got, []string{".venv/python", ".venv/python3"}) {
		t.Errorf("omitted %q", got)
	}
}

func TestATrackedEnvFileIsNotIgnored(t *testing.T) {
	t.Parallel()
	files := map[string]string{".gitignore": ".env*", "a/.env.example": "TOKEN="}
	repo := testgit.New(t, t.TempDir(), files)
	testenv.WriteFiles(t, repo.Dir, map[string]string{"a/.env": "TOKEN=1"})
	wantFiles(t, open(t, newFetcher(t), repo.Dir), files)
}

func TestALocalDocumentBringsTheFolderItDescribes(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	f := newFetcher(t)
	for _, test := range []struct {
		dir, document string
		alone         bool
	}{
		{"a", ".claude-plugin/marketplace.json", false},
		{"b", ".agents/plugins/marketplace.json", false},
		{"c", ".github/plugin/plugin.json", false},
		{"d", "gemini-extension.json", false},
		{"e", "team.json", false},
		{"greet", skillFile, false},
		{"skills/other", skillFile, false},
		{"Downloads", skillFile, true},
	} {
		dir, files := filepath.Join(root, test.dir), map[string]string{test.document: skillText + `"plugins"`, "neighbour": ""}
		testenv.WriteFiles(t, dir, files)
		if test.alone {
			delete(files, "neighbour")
		}
		tree := open(t, f, filepath.Join(dir, test.document))
		wantFiles(t, tree, files)
		wantFiles(t, openSpec(t, f, tree.Spec), files)
		if tree.Spec.Path != test.document || tree.Name != filepath.Base(dir) || (tree.Spec.Pin != "") != test.alone {
			t.Errorf("%s: got %#v with path %q and name %q", test.dir, tree.Spec, tree.Spec.Path, tree.Name)
		}
	}
}
