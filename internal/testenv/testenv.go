// Package testenv finds what some tests need from outside the repository, and
// skips them with a reason when it is absent.
package testenv

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Root returns the repository's top folder: the nearest above the test's own that has go.mod.
func Root() string {
	dir := startDir
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// startDir is read before any test can change the working folder.
var startDir, _ = os.Getwd()

// Shared returns a path in ../shared, which holds other people's data.
func Shared(t testing.TB, elements ...string) string {
	t.Helper()
	name := filepath.Join(Root(), "..", "shared", filepath.Join(elements...))
	if _, err := os.Stat(name); err != nil {
		t.Skipf("needs ../shared/%s, which is absent", filepath.Join(elements...))
	}
	return name
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	program, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "the program `"+name+"`")
	}
	return program
}

// Missing skips a test for want of something. It fails the test instead when
// AGENTPKG_TEST_NO_SKIP is set, as it is where everything should be installed.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("AGENTPKG_TEST_NO_SKIP") != "" {
		t.Fatalf("needs %s, which is absent", what)
	}
	t.Skipf("needs %s, which is absent", what)
}

// WriteFiles creates files under dir from slash paths. Content that starts with
// "-> " makes a link, and content that starts with "#!" is executable.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		var err error
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			err = os.Symlink(strings.TrimSpace(target), name)
		} else if strings.HasPrefix(content, "#!") {
			err = os.WriteFile(name, []byte(content), 0o755)
		} else {
			err = os.WriteFile(name, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// Corpus unpacks one archive of ../shared/corpus, named without its extension,
// with the system's tar, and returns the repository's folder.
func Corpus(t testing.TB, name string) string {
	t.Helper()
	archive, dir := Shared(t, "corpus", name+".tar.xz"), t.TempDir()
	if out, err := exec.Command(Program(t, "tar"), "-xf", archive, "--strip-components=1", "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v\n%s", err, out)
	}
	return dir
}

// CorpusNames lists the archives of ../shared/corpus.
func CorpusNames() []string {
	return []string{
		"anthropics-claude-plugins-official", "anthropics-skills", "github-awesome-copilot",
		"obra-superpowers", "openai-plugins", "wshobson-agents",
	}
}

// ReadFiles is the reverse of WriteFiles. A folder that is absent has no files.
func ReadFiles(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		key := filepath.ToSlash(name[len(dir)+1:])
		if target, err := os.Readlink(name); err == nil {
			files[key] = "-> " + filepath.ToSlash(target)
			return nil
		}
		data, err := os.ReadFile(name)
		files[key] = string(data)
		return err
	})
	if err != nil && (len(files) > 0 || !errors.Is(err, fs.ErrNotExist)) {
		t.Fatal(err)
	}
	return files
}
