package gittree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"sync"

	"github.com/agentpkg/agentpkg/install/source/internal/gitconf"
	"github.com/agentpkg/agentpkg/install/source/internal/treefs"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
)

// A node is an entry of a tree.
type node struct {
	snapshot    *Snapshot
	parent      *node
	name, id    string
	mode        fs.FileMode
	isSubmodule bool

	mu       sync.Mutex
	listed   bool
	children []treefs.Node
}

func (n *node) Name() string      { return n.name }
func (n *node) Mode() fs.FileMode { return n.mode }

// path is relative to the node's own repository.
func (n *node) path() string {
	if n.parent == nil {
		return "."
	}
	return path.Join(n.parent.path(), n.name)
}

func (n *node) Children(ctx context.Context) (_ []treefs.Node, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.listed:
	case n.isSubmodule:
		if n.children, err = n.enterSubmodule(ctx); err != nil {
			err = fmt.Errorf("submodule `%s`: %w", n.path(), err)
		}
	default:
		n.children, err = n.snapshot.list(ctx, n)
	}
	n.listed = err == nil
	return n.children, err
}

func (n *node) enterSubmodule(ctx context.Context) ([]treefs.Node, error) {
	data, err := rootfs.ReadFile(n.snapshot.FS(ctx), ".", ".gitmodules", limits.JSONFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	settings, err := gitconf.Parse(data)
	if err != nil {
		return nil, fmt.Errorf(".gitmodules: %w", err)
	}
	name, urls, place := "", map[string]string{}, n.path()
	for _, setting := range settings {
		if setting.Key == "url" {
			urls[setting.Subsection] = setting.Value
		} else if setting.Key == "path" && path.Clean(setting.Value) == place {
			name = setting.Subsection
		}
	}
	if urls[name] == "" {
		return nil, fault.WithHint(errors.New(".gitmodules gives no URL for it"), "the repository's owner must add it there, or remove it")
	}
	inner, err := n.snapshot.Submodule(ctx, name, urls[name], n.id)
	if errors.Is(err, fs.ErrNotExist) { // To callers, that would mean a folder that they can pass over.
		return nil, errors.New(err.Error())
	} else if err != nil {
		return nil, err
	}
	return inner.root.Children(ctx)
}

func (n *node) Size(ctx context.Context) (int64, error) {
	return supplied(n.snapshot, n.id, n.snapshot.Store.Size, func() error { return n.fetch(ctx) })
}

func (n *node) Open(ctx context.Context) (io.ReadCloser, error) {
	return supplied(n.snapshot, n.id, n.snapshot.Store.Open, func() error { return n.fetch(ctx) })
}

// fetch gets one blob. Links are tiny and come in crowds, so the first that is
// missing brings all the others.
func (n *node) fetch(ctx context.Context) error {
	s, ids := n.snapshot, []string{n.id}
	if n.mode == treefs.Link {
		s.manyLinks.Do(func() {
			_ = walk(ctx, ".", s.root, new(int64), func(_ string, other *node) bool { // This link is enough.
				if other.mode == treefs.Link {
					ids = append(ids, other.id)
				}
				return !other.isSubmodule
			})
		})
	}
	return s.Supplier.Blobs(ctx, s.commit, ids)
}

// walk visits n and, where visit says so, what lies below it. A submodule that
// cannot be entered is passed over; whoever needs it meets the error again.
func walk(ctx context.Context, name string, n *node, visited *int64, visit func(string, *node) bool) error {
	*visited++
	if err := limits.SourceEntries.Check(*visited); err != nil {
		return fmt.Errorf("the repository is %w", err)
	}
	if limits.CheckPath(name) != nil || !visit(name, n) || !n.mode.IsDir() {
		return nil //nolint:nilerr // Whoever reads so long a path refuses it.
	}
	children, err := n.Children(ctx)
	if err != nil && !n.isSubmodule {
		return err
	}
	for _, child := range children {
		if err := walk(ctx, path.Join(name, child.Name()), child.(*node), visited, visit); err != nil {
			return err
		}
	}
	return nil
}
