package install

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/schemas"
)

type files = map[string]string

// plugin returns a native package's files.
func plugin(name string, more files) files {
	all := files{"plugin.json": `{"$schema": "` + schemas.PluginID + `", "name": "` + name + `"}`}
	maps.Copy(all, more)
	return all
}

// projectStore is the store of a project in dir.
func projectStore(dir string) *Store {
	return &Store{
		Dir: filepath.Join(dir, ".agentpkg", "plugins"), BackupDir: filepath.Join(dir, "backup"),
		Lockfile: filepath.Join(dir, "agentpkg.lock"),
	}
}

// replaceFiles makes dir hold exactly these files, with any receipt that it had.
func replaceFiles(t *testing.T, dir string, content files) {
	t.Helper()
	content = maps.Clone(content)
	if receipt, ok := testenv.ReadFiles(t, dir)[ReceiptFile]; ok {
		content[ReceiptFile] = receipt
	}
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	testenv.WriteFiles(t, dir, content)
}

// packageFiles reads a package, less its receipt.
func packageFiles(t *testing.T, dir string) files {
	t.Helper()
	content := testenv.ReadFiles(t, dir)
	delete(content, ReceiptFile)
	return content
}

// installFolder installs everything that a folder offers.
func installFolder(ctx context.Context, store *Store, dir string, options Options) ([]Result, error) {
	fetcher := &source.Fetcher{Env: []string{}}
	defer fetcher.Close()
	offer, err := Browse(ctx, fetcher, source.Spec{Kind: source.Folder, Location: dir})
	if err != nil {
		return nil, err
	}
	return store.Install(ctx, offer.Plan(ctx, offer.Candidates, ""), options)
}

// anyFailure joins a batch's error with those of its results.
func anyFailure(results []Result, err error) error {
	for _, r := range results {
		err = errors.Join(err, r.Err)
	}
	return err
}

func mustInstall(t *testing.T, store *Store, dir string) {
	t.Helper()
	if err := anyFailure(installFolder(t.Context(), store, dir, Options{})); err != nil {
		t.Fatal(err)
	}
}
