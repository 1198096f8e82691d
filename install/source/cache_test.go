package source

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testgit"
)

func cachedFiles(t testing.TB, f *Fetcher) []string {
	t.Helper()
	return must(filepath.Glob(filepath.Join(f.CacheDir, "*", "*", "*")))
}

func TestOffline(t *testing.T) {
	t.Parallel()
	repo, server, f := hosted(t, sample(), testgit.Options{})
	repo.Git("branch", "fix/a")
	sources := []string{"o/r/x", "https://github.com/o/r/tree/fix/a/x", "o/r/x@" + repo.Head()[:7]}
	for _, typed := range sources {
		prefetch(t, open(t, f, typed), "x")
	}
	server.Requests.Store(0)
	f = again(t, f, true)
	for _, typed := range sources {
		wantFile(t, open(t, f, typed), "x/y/SKILL.md", skillText)
	}
	_, unreadErr := fs.ReadFile(open(t, f, "o/r").FS, "long/a")
	for _, err := range []error{unreadErr, openError(t, f, "o/other"), openError(t, f, "o/r@v1"), openError(t, f, server.URL+"/p.zip")} {
		if !errors.Is(err, ErrOffline) {
			t.Errorf("got %v", err)
		}
	}
	if server.Requests.Load() != 0 {
		t.Error("the network was used")
	}
}

func TestADamagedCacheIsFetchedAgain(t *testing.T) {
	t.Parallel()
	_, server, _ := hosted(t, sample(), testgit.Options{})
	download := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", `"1"`)
		must(w.Write(tarOf(sample())))
	})
	for name, damage := range map[string]func([]byte) []byte{
		"emptied":  func([]byte) []byte { return nil },
		"cut":      func(data []byte) []byte { return data[:len(data)/2] },
		"tampered": func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("Hello"), []byte("Jello")) },
		"renamed":  func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("run.sh"), []byte("fun.sh")) },
		"flipped":  func(data []byte) []byte { return append(data[:len(data)-12], "abcdefghijkl"...) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			readAll := func(f *Fetcher) {
				tree := open(t, f, "o/r")
				prefetch(t, tree, ".")
				wantFiles(t, tree, sample())
				wantFiles(t, open(t, f, download+"/p.tar"), sample())
				check(t, f.Close())
			}
			f := newFetcher(t, server.AsGitHub()...)
			readAll(f)
			for _, file := range cachedFiles(t, f) {
				check(t, os.WriteFile(file, damage(must(os.ReadFile(file))), 0o600))
			}
			readAll(again(t, f, false))
			readAll(again(t, f, true))
		})
	}
}

func TestTheCacheIsBoundedAndSwept(t *testing.T) {
	t.Parallel()
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		must(w.Write(zipOf(map[string]string{r.URL.Path[1:]: string(make([]byte, 10_000))})))
	})
	f := newFetcher(t)
	f.CacheBytes = 25_000
	open(t, f, address+"/old.zip")
	testenv.WriteFiles(t, f.CacheDir, map[string]string{"sources-1/tmp/killed/part": "", "sources-1/tmp/killed.lock": ""})
	check(t, (&Fetcher{CacheDir: f.CacheDir}).Close()) // It must leave alone the folder that f is working in.
	for _, file := range cachedFiles(t, f) {
		check(t, os.Chtimes(file, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	open(t, f, address+"/a.zip")
	open(t, f, address+"/b.zip")
	f = again(t, f, true)
	open(t, f, address+"/a.zip")
	open(t, f, address+"/b.zip")
	wantOpenError(t, f, address+"/old.zip", "not in the cache")
	if left := must(os.ReadDir(filepath.Join(f.CacheDir, "sources-1", "tmp"))); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestFetchersShareACacheOrDoWithout(t *testing.T) {
	t.Parallel()
	_, _, first := hosted(t, sample(), testgit.Options{})
	var all sync.WaitGroup
	for _, dir := range []string{first.CacheDir, first.CacheDir, first.CacheDir, "", saved(t, "not a folder", nil)} {
		f := closing(t, &Fetcher{CacheDir: dir, Env: first.Env})
		for _, name := range []string{"long/a", "long/b", "x/y/SKILL.md"} {
			all.Go(func() {
				if tree, err := f.Open(t.Context(), Spec{Kind: Git, Location: someRepo}); err != nil {
					t.Error(err)
				} else {
					wantFile(t, tree, name, sample()[name])
				}
			})
		}
	}
	all.Wait()
}
