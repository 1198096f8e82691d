package source

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"github.com/agentpkg/agentpkg/install/source/internal/gitconf"
	"github.com/agentpkg/agentpkg/install/source/internal/gittree"
	"github.com/agentpkg/agentpkg/install/source/internal/gitwire"
	"github.com/agentpkg/agentpkg/install/source/internal/objects"
	"github.com/agentpkg/agentpkg/internal/gitdir"
)

// localBackend reads a repository on this machine in place.
type localBackend struct {
	store *objects.Local
	list  func() (gitwire.Refs, error)
}

// localBackend finds the repository as git does, with or without .git on its name.
func (f *Fetcher) localBackend(spec Spec, dir string) (backend, error) {
	for _, top := range []string{dir, dir + ".git", strings.TrimSuffix(dir, ".git")} {
		own, common := gitdir.Of(top)
		if !gitdir.IsBare(common) {
			continue
		}
		var config gitconf.Config
		_ = config.Include(filepath.Join(common, "config")) // Only an unusual format matters, and shows later.
		if config.Get("extensions", "objectformat") == "sha256" || config.Get("extensions", "refstorage") == "reftable" {
			client, err := f.network()
			if err != nil {
				return nil, err
			}
			return f.newWireBackend(spec, gitwire.NewProgram(client.Config.Env, own, client.Stall), false), nil
		}
		store := objects.OpenLocal(own, common, f.cache)
		f.onClose(store.Close)
		return localBackend{store, sync.OnceValues(func() (refs gitwire.Refs, err error) {
			refs.Commits, refs.Head, err = store.Refs()
			return refs, err
		})}, nil
	}
	return nil, errors.New("repository not found at " + dir)
}

func (l localBackend) refs(context.Context, []string) (gitwire.Refs, error) { return l.list() }

func (l localBackend) peel(ctx context.Context, id string) (string, error) {
	commit, _, err := l.snapshot().Peel(ctx, id)
	return commit, err
}

func (l localBackend) commits(_ context.Context, prefix string) ([]string, error) {
	return l.store.Commits(prefix), nil
}

func (l localBackend) snapshot() *gittree.Snapshot { return &gittree.Snapshot{Store: l.store} }
