package source

import (
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/fault"
)

const skillText = "---\nname: greet\ndescription: Greets.\n---\nHello.\n"

// newFetcher sees an empty home, and nothing of the process's environment but PATH.
func newFetcher(t testing.TB, env ...string) *Fetcher {
	t.Helper()
	base := []string{"HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	return closing(t, &Fetcher{CacheDir: t.TempDir(), Env: append(base, env...)})
}

// again is the Fetcher of a later command on the same machine.
func again(t testing.TB, f *Fetcher, offline bool) *Fetcher {
	t.Helper()
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	return closing(t, &Fetcher{CacheDir: f.CacheDir, CacheBytes: f.CacheBytes, Env: f.Env, Offline: offline})
}

func closing(t testing.TB, f *Fetcher) *Fetcher {
	t.Cleanup(func() {
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	})
	return f
}

func parse(t testing.TB, typed string) Spec {
	t.Helper()
	spec, err := Parse(typed, "/nonexistent")
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func open(t testing.TB, f *Fetcher, typed string) *Tree {
	t.Helper()
	return openSpec(t, f, parse(t, typed))
}

func openSpec(t testing.TB, f *Fetcher, spec Spec) *Tree {
	t.Helper()
	tree, err := f.Open(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func prefetch(t testing.TB, tree *Tree, names ...string) {
	t.Helper()
	if err := tree.FS.(interface{ Prefetch([]string) error }).Prefetch(names); err != nil {
		t.Fatal(err)
	}
}

// contents reads the files below dir in the notation of testenv.WriteFiles, and
// checks that exactly the scripts are executable.
func contents(t testing.TB, fsys fs.FS, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(fsys, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if entry.Type() == fs.ModeSymlink {
			target, err := fs.ReadLink(fsys, name)
			files[name] = "-> " + target
			return err
		}
		data, err := fs.ReadFile(fsys, name)
		files[name] = string(data)
		if info, _ := entry.Info(); err == nil && (info.Mode()&0o100 != 0) != strings.HasPrefix(files[name], "#!") {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func wantFiles(t testing.TB, tree *Tree, want map[string]string) {
	t.Helper()
	if got := contents(t, tree.FS, "."); !maps.Equal(got, want) {
		t.Errorf("got files %.200q\nwant %.200q", got, want)
	}
}

func wantFile(t testing.TB, tree *Tree, name, want string) {
	t.Helper()
	if got, err := fs.ReadFile(tree.FS, name); err != nil || string(got) != want {
		t.Errorf("%s = %q, %v; want %q", name, got, err, want)
	}
}

// wantError checks that each part is in the error or its hint.
func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want %q", parts)
	}
	message := err.Error() + "\nhint: " + fault.Hint(err)
	for _, part := range parts {
		if !strings.Contains(message, part) {
			t.Errorf("got %s\nwant %q in it", message, part)
		}
	}
}

func wantOpenError(t testing.TB, f *Fetcher, typed string, parts ...string) {
	t.Helper()
	wantError(t, openError(t, f, typed), parts...)
}

func openError(t testing.TB, f *Fetcher, typed string) error {
	t.Helper()
	_, err := f.Open(t.Context(), parse(t, typed))
	return err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
