// Package source turns the text that names a plugin's origin into a read-only
// file tree and a pin.
//
// [Parse] reads a GitHub shorthand, a URL or a path into a [Spec]. A [Fetcher]
// opens it as a [Tree], whose FS behaves the same for a repository, an archive
// and a folder:
//
//   - It implements fs.ReadDirFS, fs.StatFS and fs.ReadLinkFS, and is safe for
//     concurrent use. Links appear as links; callers decide where they may lead.
//   - It never holds .git. A folder's git-ignored .env files are hidden, and its
//     git-ignored links to elsewhere are not listed.
//   - In repositories and archives the only modes are 0644, 0755, folder and link.
//   - A remote repository's folders arrive at once and its files on demand, so
//     only FileInfo.Size, Open and ReadLink can cost a request. Its FS has the
//     method Prefetch(names []string) error, which gets many files or whole
//     folders in one. A submodule is a folder that is fetched when first entered;
//     the method Unfetched(name string) bool tells a scanner which those are.
//
// Sizes are bounded, and memory does not grow with an archive or a pack. Nothing
// is written outside the cache, and nothing in a source is run. The user's git
// configuration applies, but public and local repositories need no git program.
package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentpkg/agentpkg/install/source/internal/cache"
	"github.com/agentpkg/agentpkg/install/source/internal/gitconf"
	"github.com/agentpkg/agentpkg/install/source/internal/web"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
)

const (
	defaultCacheBytes = 1 << 30
	defaultTimeout    = 30 * time.Second
)

// ErrOffline is in the chain of the error for something that is not in the cache.
var ErrOffline = errors.New("not in the cache, and the network is off")

func offlineError() error { return fault.WithHint(ErrOffline, "run it once without `--offline`") }

// A Fetcher opens sources for one operation, such as an install or an update. It
// asks about each ref or URL once and keeps the answer, so a later operation
// needs a new Fetcher. It is safe for concurrent use, and the zero value works.
type Fetcher struct {
	// CacheDir keeps what was fetched, in a subfolder. If empty, nothing is kept.
	CacheDir string
	// CacheBytes bounds the cache. Zero means 1 GiB.
	CacheBytes int64
	// Offline answers from the cache alone, with each ref where it was last seen.
	Offline bool
	// Timeout is how long a host may send nothing. Zero means AGENTPKG_TIMEOUT or
	// GIT_HTTP_LOW_SPEED_TIME, in seconds, or else 30 seconds.
	Timeout time.Duration
	// Env supplies the home folder, git settings, tokens, proxies and PATH. Nil
	// means the process's environment.
	Env []string
	// Progress, if set, is called as bytes arrive, from any goroutine.
	Progress func(Progress)

	once  sync.Once
	cache *cache.Cache
	// network reads the user's git configuration when it is first needed.
	network func() (*web.Client, error)

	mu      sync.Mutex
	closers []func()

	files        memo[string, *pinnedFile]
	contents     memo[*pinnedFile, content]
	folders      memo[string, *folderFS]
	repositories memo[string, *repository]
}

// Progress reports on one transfer.
type Progress struct {
	Source string // as Spec.String has it
	Bytes  int64  // received so far
	Total  int64  // zero if unknown
}

// A Tree is an open source. It is usable until its Fetcher is closed.
type Tree struct {
	// FS is the whole repository, folder or archive, less a wrapping folder. For a
	// manifest or catalogue on disk it is the folder that its paths start from.
	FS fs.FS
	// Spec opens the same content again. Its Path exists in FS, and is "" for the
	// root. Its Pin is empty only for what is read from a folder.
	Spec Spec
	// Name is a name for a plugin at the root of FS that gives itself none.
	Name string
	// Branch is the default branch, when Spec has no Ref and the host told us.
	Branch string
}

func (f *Fetcher) start() {
	f.once.Do(func() {
		f.cache = cache.New(f.CacheDir, cmp.Or(f.CacheBytes, defaultCacheBytes))
		f.network = sync.OnceValues(func() (*web.Client, error) {
			env := gitconf.Env(f.Env)
			if env == nil {
				env = os.Environ()
			}
			config, err := gitconf.Load(env)
			if err != nil {
				return nil, err
			}
			client := &web.Client{Config: config, Stall: cmp.Or(f.Timeout, timeoutFrom(config))}
			f.onClose(client.Close)
			return client, nil
		})
	})
}

func timeoutFrom(config *gitconf.Config) time.Duration {
	value := cmp.Or(config.Env.Get("AGENTPKG_TIMEOUT", "GIT_HTTP_LOW_SPEED_TIME"), config.Get("http", "lowspeedtime"))
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		value += "s"
	}
	if timeout, err := time.ParseDuration(value); err == nil && timeout > 0 {
		return timeout
	}
	return defaultTimeout
}

func (f *Fetcher) onClose(release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closers = append(f.closers, release)
}

// Close releases connections and temporary files, and trims the cache.
func (f *Fetcher) Close() error {
	f.start()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, release := range f.closers {
		release()
	}
	f.closers = nil
	return f.cache.Close()
}

// Resolve returns the pin that Open would use, as cheaply as it can be known: the
// Spec's own pin if it has one, else a commit or a file's digest. What is read
// from a folder has none.
func (f *Fetcher) Resolve(ctx context.Context, spec Spec) (string, error) {
	spec, err := f.prepare(spec)
	if err != nil {
		return "", err
	}
	if isCommit(strings.TrimPrefix(spec.Pin, digestPrefix)) {
		return spec.Pin, nil
	}
	tree, err := f.open(ctx, spec, false)
	if err != nil {
		return "", about(spec, err)
	}
	return tree.Spec.Pin, nil
}

// Open fetches a source. The tree fetches the rest on demand for as long as ctx
// lasts, so ctx must outlive its use.
func (f *Fetcher) Open(ctx context.Context, spec Spec) (*Tree, error) {
	spec, err := f.prepare(spec)
	if err != nil {
		return nil, err
	}
	tree, err := f.open(ctx, spec, true)
	if err == nil {
		err = tree.findPath()
	}
	if err != nil {
		return nil, about(spec, err)
	}
	return tree, nil
}

// about names the source that an error is about.
func about(spec Spec, err error) error {
	if err == nil {
		return nil
	}
	spec.Ref, spec.Path, spec.refAndPath = "", "", ""
	if spec.Local() {
		return fmt.Errorf("%s: %w", spec.Location, err)
	}
	return fmt.Errorf("%s: %w", spec, err)
}

func (f *Fetcher) prepare(spec Spec) (Spec, error) {
	f.start()
	spec.Path, spec.Pin = cleanPath(spec.Path), strings.ToLower(spec.Pin)
	if spec.Kind == Folder && (spec.Ref != "" || spec.Pin != "") {
		spec.Kind = Git
	}
	return spec, spec.Check()
}

// open stops at the pin, and may leave the tree without an FS, unless one is needed.
func (f *Fetcher) open(ctx context.Context, spec Spec, needFS bool) (*Tree, error) {
	switch spec.Kind {
	case Folder:
		return f.openFolder(ctx, spec, spec.Location)
	case Git:
		return f.openGitOrDownload(ctx, spec, needFS)
	default:
		return f.openFile(ctx, spec, needFS)
	}
}

// findPath checks that the subpath exists, and suggests the nearest that does.
func (t *Tree) findPath() error {
	if t.Spec.Path == "" {
		return nil
	}
	_, _, err := rootfs.Resolve(t.FS, ".", t.Spec.Path)
	if !errors.Is(err, fs.ErrNotExist) {
		if err != nil {
			return fmt.Errorf("`%s`: %w", t.Spec.Path, rootfs.Cause(err))
		}
		return nil
	}
	missing := t.Spec.Path
	for ; path.Dir(missing) != "."; missing = path.Dir(missing) {
		if _, _, err := rootfs.Resolve(t.FS, ".", path.Dir(missing)); err == nil {
			break
		}
	}
	hint := "leave the path out to see what the source holds"
	if near := text.Closest(path.Base(missing), namesIn(t.FS, path.Dir(missing))); near != "" {
		hint = "did you mean `" + path.Join(path.Dir(missing), near, t.Spec.Path[len(missing):]) + "`?"
	}
	return fault.WithHint(fmt.Errorf("the path `%s` does not exist%s", t.Spec.Path, prefixed(" at ", cmp.Or(t.Spec.Ref, t.Branch))), "%s", hint)
}

// IsLFSPointer reports whether a file that starts with head is a Git LFS pointer,
// which stands in for content that the repository does not hold.
func IsLFSPointer(head []byte) bool {
	return bytes.HasPrefix(head, []byte("version https://git-lfs.github.com/spec/v1"))
}
