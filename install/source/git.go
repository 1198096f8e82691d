package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/agentpkg/agentpkg/install/source/internal/gittree"
	"github.com/agentpkg/agentpkg/install/source/internal/gitwire"
	"github.com/agentpkg/agentpkg/install/source/internal/objects"
	"github.com/agentpkg/agentpkg/install/source/internal/web"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/gitdir"
	"github.com/agentpkg/agentpkg/internal/rootfs"
)

// A backend is one way to read a repository.
type backend interface {
	// refs lists at least the refs with these names or, if they end in a slash, prefixes.
	refs(ctx context.Context, names []string) (gitwire.Refs, error)
	// peel turns the id of one of those refs into a commit.
	peel(ctx context.Context, id string) (string, error)
	// commits returns the commits that an abbreviation could mean.
	commits(ctx context.Context, prefix string) ([]string, error)
	snapshot() *gittree.Snapshot
}

// A repository is a backend and what has been asked of it.
type repository struct {
	backend
	fetcher   *Fetcher
	spec      Spec // with no ref, path or pin
	revisions memo[Spec, revision]
	snapshots memo[string, *gittree.Snapshot]
}

// openGitOrDownload settles what a URL with no telling name is by asking git first.
func (f *Fetcher) openGitOrDownload(ctx context.Context, spec Spec, needFS bool) (*Tree, error) {
	undecided := spec.maybeDownload && spec.Ref == "" && spec.Pin == ""
	spec.maybeDownload = false
	tree, err := f.openGit(ctx, spec, needFS)
	if !undecided || web.Status(err) == 0 && !errors.Is(err, gitwire.ErrNotRepository) && !errors.Is(err, ErrOffline) {
		return tree, err
	}
	spec.Kind = Download
	tree, downloadErr := f.openFile(ctx, spec, true)
	if downloadErr != nil && (web.Status(downloadErr) != 0 || web.NeedsLogin(err)) {
		return nil, err
	}
	return tree, downloadErr
}

func (f *Fetcher) openGit(ctx context.Context, spec Spec, needFS bool) (*Tree, error) {
	if spec.Local() && !gitdir.IsBare(spec.Location) {
		if _, err := os.Stat(spec.Location); err != nil {
			return nil, rootfs.Cause(err)
		}
		top, within, ok := gitdir.WorkTree(spec.Location)
		if !ok {
			return nil, fault.WithHint(errors.New("it is not a git repository, so it has no branches, tags or commits"),
				"leave the ref out to use the folder as it stands")
		}
		spec.Location, spec.Path = top, path.Join(within, spec.Path)
	}
	repo, err := f.repository(ctx, spec)
	if err != nil {
		return nil, err
	}
	tree := &Tree{Name: spec.Name()}
	if tree.Spec, tree.Branch, err = repo.resolve(ctx, spec); err != nil || !needFS {
		return tree, err
	}
	snapshot, err := repo.load(ctx, tree.Spec.Pin)
	if err != nil {
		return nil, err
	}
	tree.FS = snapshot.FS(ctx)
	return tree, nil
}

func (f *Fetcher) repository(ctx context.Context, spec Spec) (*repository, error) {
	spec = Spec{Kind: Git, Location: spec.Location, userinfo: spec.userinfo}
	return f.repositories.get(ctx, spec.typedURL(), func() (_ *repository, err error) {
		repo := &repository{fetcher: f, spec: spec}
		if spec.Local() {
			repo.backend, err = f.localBackend(spec, spec.Location)
		} else {
			repo.backend, err = f.remoteBackend(spec)
		}
		return repo, err
	})
}

func (r *repository) load(ctx context.Context, commit string) (*gittree.Snapshot, error) {
	return r.snapshots.get(ctx, commit, func() (*gittree.Snapshot, error) {
		snapshot := r.snapshot()
		snapshot.Submodule = r.submodule
		err := snapshot.Load(ctx, commit)
		refusal, refused := errors.AsType[*gitwire.RefusalError](err)
		if errors.Is(err, objects.ErrMissing) || refused && strings.Contains(refusal.Message, commit) {
			return nil, noSuchCommit(commit)
		}
		return snapshot, err
	})
}

func noSuchCommit(commit string) error {
	return fault.WithHint(fmt.Errorf("the commit `%s` was not found", commit), "it may never have been pushed, or have been lost in a force-push")
}

// submodule opens a commit of the repository that .gitmodules names.
func (r *repository) submodule(ctx context.Context, name, address, commit string) (*gittree.Snapshot, error) {
	spec, err := r.submoduleSpec(name, address)
	if err != nil {
		return nil, err
	}
	inner, err := r.fetcher.repository(ctx, spec)
	if err != nil {
		return nil, about(spec, err)
	}
	snapshot, err := inner.load(ctx, commit)
	return snapshot, about(spec, err)
}

func (r *repository) submoduleSpec(name, address string) (Spec, error) {
	spec := r.spec
	isRelative := strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../")
	switch {
	case spec.Local():
		_, common := gitdir.Of(spec.Location)
		if clone := filepath.Join(common, "modules", name); fs.ValidPath(name) && filepath.IsLocal(name) && gitdir.IsBare(clone) {
			return Spec{Kind: Git, Location: clone}, nil
		}
		if isRelative || filepath.IsAbs(address) || strings.HasPrefix(address, "file:") {
			return Parse(address, spec.Location)
		}
	case isRelative: // It can move within the host, and no further.
		remote, err := gitwire.ParseURL(spec.Location)
		if err != nil {
			return Spec{}, err
		}
		host, _ := strings.CutSuffix(spec.Location, remote.Path)
		if strings.Contains(spec.Location, "://") {
			host = remote.Scheme + "://" + remote.Destination() + prefixed(":", remote.Port())
		}
		joined := path.Join("/", remote.Path, address)
		if !strings.HasPrefix(remote.Path, "/") {
			joined = joined[1:]
		}
		spec.Location = host + joined
		if strings.HasPrefix(spec.Location, githubURL) {
			spec.Location = strings.TrimSuffix(spec.Location, ".git")
		}
		return spec, spec.Check()
	}
	if !gitwire.IsURL(address) {
		return Spec{}, fmt.Errorf("%q is a local path, not the address of a remote repository", address)
	}
	return ParseRemote(address)
}
