package source

import (
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testgit"
)

// readAll reads a source's subpath as an install would.
func readAll(t testing.TB, f *Fetcher, spec Spec) {
	tree := openSpec(t, f, spec)
	dir := filepath.ToSlash(filepath.Clean(spec.Path))
	if tree.Spec.Kind == Git {
		prefetch(t, tree, dir)
	}
	check(t, fs.WalkDir(tree.FS, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file := must(tree.FS.Open(name))
		defer file.Close()
		_, err = io.Copy(io.Discard, file)
		return err
	}))
	check(t, f.Close())
}

// BenchmarkOnePlugin reads about 40 files of a large repository. Compare with the clone.
func BenchmarkOnePlugin(b *testing.B) {
	const plugin = "plugins/game-studio"
	repo := testgit.New(b, testenv.Corpus(b, "openai-plugins"), nil)
	repo.Git("gc", "--quiet")
	env := newFetcher(b).Env
	for _, latency := range []time.Duration{0, 50 * time.Millisecond} {
		server := testgit.Serve(b, repo.Dir, testgit.Options{Latency: latency})
		spec := Spec{Kind: Git, Location: server.URL + "/.git", Path: plugin}
		run := func(name string, work func(dir string)) {
			b.Run(fmt.Sprint(name, "/", latency), func(b *testing.B) {
				server.Bytes.Store(0)
				server.Requests.Store(0)
				for b.Loop() {
					work(b.TempDir())
				}
				b.ReportMetric(float64(server.Bytes.Load())/float64(b.N), "wire-B/op")
				b.ReportMetric(float64(server.Requests.Load())/float64(b.N), "requests/op")
			})
		}
		warm := b.TempDir()
		readAll(b, &Fetcher{CacheDir: warm, Env: env}, spec)
		run("clone", func(dir string) { repo.Git("clone", "--quiet", "--depth=1", spec.Location, dir) })
		run("cold", func(dir string) { readAll(b, &Fetcher{CacheDir: dir, Env: env}, spec) })
		run("warm", func(string) { readAll(b, &Fetcher{CacheDir: warm, Env: env}, spec) })
	}
	for name, spec := range map[string]Spec{
		"local":   {Kind: Git, Location: repo.Dir, Path: plugin},
		"folder":  {Kind: Folder, Location: repo.Dir, Path: plugin},
		"archive": {Kind: File, Location: testenv.Shared(b, "corpus", "openai-plugins.tar.xz"), Path: plugin},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				readAll(b, &Fetcher{CacheDir: b.TempDir(), Env: env}, spec)
			}
		})
	}
}
