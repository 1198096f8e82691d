package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentpkg/agentpkg/install/source/internal/cache"
	"github.com/agentpkg/agentpkg/install/source/internal/gittree"
	"github.com/agentpkg/agentpkg/install/source/internal/gitwire"
	"github.com/agentpkg/agentpkg/install/source/internal/objects"
	"github.com/agentpkg/agentpkg/install/source/internal/web"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/text"
)

// maxWants keeps a request within what hosts will buffer.
const maxWants = 50_000

// wireBackend reads a repository through git's protocol, into the cache.
type wireBackend struct {
	fetcher *Fetcher
	spec    Spec
	offline bool
	store   func() *objects.Cached

	mu     sync.Mutex      // held for each conversation with the host
	remote *gitwire.Remote // nil if only the git program can reach it

	queueMu sync.Mutex
	queue   map[string]bool // blobs that are wanted from the next request
}

// remoteBackend reaches a URL where the user's insteadOf rules send it.
func (f *Fetcher) remoteBackend(spec Spec) (backend, error) {
	client, err := f.network()
	if err != nil {
		return nil, err
	}
	location := client.Config.Rewrite(spec.typedURL())
	if dir, isFileURL := strings.CutPrefix(location, "file://"); isFileURL {
		return f.localBackend(spec, filePath(dir))
	} else if !gitwire.IsURL(location) {
		return f.localBackend(spec, location)
	}
	var remote *gitwire.Remote
	switch address, err := gitwire.ParseURL(location); {
	case err != nil: // The user's rule names a remote helper.
	case address.IsHTTP():
		remote = gitwire.NewHTTP(client, address)
	case address.Scheme == "ssh":
		remote = gitwire.NewSSH(client.Config, address, client.Stall)
	default:
		remote = gitwire.NewDaemon(address, client.Stall)
	}
	return f.newWireBackend(spec, remote, f.Offline), nil
}

func (f *Fetcher) newWireBackend(spec Spec, remote *gitwire.Remote, offline bool) *wireBackend {
	if remote != nil {
		f.onClose(remote.Close)
	}
	return &wireBackend{fetcher: f, spec: spec, remote: remote, offline: offline, store: sync.OnceValue(func() *objects.Cached {
		return objects.OpenCached(f.cache, "git-"+cache.Key(spec.Repository()))
	})}
}

// ask talks to the host, or to a mirror of it if it speaks no protocol of ours.
// The caller holds w.mu.
func (w *wireBackend) ask(ctx context.Context, conversation func(*gitwire.Remote) error) (err error) {
	if w.offline {
		return offlineError()
	}
	if w.remote != nil {
		if err := conversation(w.remote); !errors.Is(err, gitwire.ErrDumbHost) {
			return err
		}
	}
	if w.remote, err = w.mirror(ctx); err != nil {
		return err
	}
	return conversation(w.remote)
}

// mirror has the git program clone the repository.
func (w *wireBackend) mirror(ctx context.Context) (*gitwire.Remote, error) {
	client, err := w.fetcher.network()
	if err != nil {
		return nil, err
	}
	temporary, err := w.fetcher.cache.TempDir()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(temporary, "")
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	remote := gitwire.NewProgram(client.Config.Env, dir, client.Stall)
	w.fetcher.onClose(remote.Close)
	command, err := client.Config.Env.Command(ctx, "git", "-c", "http.lowSpeedLimit=1", "-c", fmt.Sprintf("http.lowSpeedTime=%.0f", client.Stall.Seconds()+1),
		"clone", "--quiet", "--bare", "--template=", "--", w.spec.Location, dir)
	if err != nil {
		return nil, fault.WithHint(err, "only the git program can read from this host; install it")
	}
	if output, err := command.CombinedOutput(); err != nil {
		return nil, errors.Join(ctx.Err(), fmt.Errorf("git clone failed: %q", text.OneLine(string(output))))
	}
	return remote, nil
}

func (w *wireBackend) fetch(ctx context.Context, want gitwire.Want) error {
	return w.ask(ctx, func(remote *gitwire.Remote) error {
		return remote.Fetch(ctx, want, func(pack io.Reader) error {
			return w.store().Add(w.fetcher.counted(pack, w.spec, 0), want.IDs[0])
		})
	})
}

// refs remembers where the named refs were, which is the answer when offline.
func (w *wireBackend) refs(ctx context.Context, names []string) (refs gitwire.Refs, err error) {
	key := "ref " + w.spec.Repository() + " "
	if w.offline {
		refs.Commits = map[string]string{}
		for _, name := range names {
			if strings.HasSuffix(name, "/") {
				return refs, offlineError()
			}
			if commit, head, _ := strings.Cut(w.fetcher.cache.Recall(key+name), " "); isCommit(commit) {
				refs.Commits[name], refs.Head = commit, head
			}
		}
		return refs, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	err = w.ask(ctx, func(remote *gitwire.Remote) error {
		refs, err = remote.Refs(ctx, names)
		return err
	})
	if err != nil {
		return gitwire.Refs{}, err
	}
	for _, name := range names {
		if commit := refs.Commits[name]; commit != "" {
			w.fetcher.cache.Remember(key+name, commit+" "+refs.Head)
		} else {
			w.fetcher.cache.Remember(key+name, "")
		}
	}
	return refs, nil
}

func (w *wireBackend) peel(_ context.Context, id string) (string, error) { return id, nil }

// commits looks among the tips, then in the history: the protocol has no abbreviations.
func (w *wireBackend) commits(ctx context.Context, prefix string) ([]string, error) {
	if cached := w.store().Commits(prefix); len(cached) > 0 {
		return cached, nil
	}
	refs, err := w.refs(ctx, []string{branchPrefix, tagPrefix})
	tips := refs.Published()
	if err != nil || len(tips) == 0 {
		return nil, err
	}
	if matches := slices.DeleteFunc(slices.Clone(tips), func(id string) bool { return !strings.HasPrefix(id, prefix) }); len(matches) > 0 {
		return matches, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	err = w.fetch(ctx, gitwire.Want{IDs: tips, Filter: "tree:0"})
	return w.store().Commits(prefix), err
}

func (w *wireBackend) snapshot() *gittree.Snapshot {
	return &gittree.Snapshot{Store: w.store(), Supplier: w}
}

// Trees implements gittree.Supplier.
func (w *wireBackend) Trees(ctx context.Context, commit string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.fetch(ctx, gitwire.Want{IDs: []string{commit}, Shallow: true, Filter: "blob:none"})
}

// Blobs implements gittree.Supplier. Callers that arrive during a request share the next.
func (w *wireBackend) Blobs(ctx context.Context, commit string, ids []string) error {
	ids = w.missing(ids)
	if len(ids) == 0 {
		return nil
	}
	w.queueMu.Lock()
	if w.queue == nil {
		w.queue = map[string]bool{}
	}
	for _, id := range ids {
		w.queue[id] = true
	}
	w.queueMu.Unlock()

	w.mu.Lock()
	defer w.mu.Unlock()
	ids = w.missing(ids)
	if len(ids) == 0 {
		return nil
	}
	w.queueMu.Lock()
	ids, w.queue = w.missing(slices.AppendSeq(ids, maps.Keys(w.queue))), nil
	w.queueMu.Unlock()
	for batch := range slices.Chunk(ids, maxWants) {
		err := w.fetch(ctx, gitwire.Want{IDs: batch})
		if _, refused := errors.AsType[*gitwire.RefusalError](err); refused || web.Status(err) == http.StatusBadRequest {
			// The host filters, but does not give single files.
			return w.fetch(ctx, gitwire.Want{IDs: []string{commit}, Shallow: true})
		} else if err != nil {
			return err
		}
	}
	return nil
}

// missing returns the ids that the store lacks, each once.
func (w *wireBackend) missing(ids []string) []string {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, err := w.store().Size(id)
		return err == nil
	})
	slices.Sort(ids)
	return slices.Compact(ids)
}
