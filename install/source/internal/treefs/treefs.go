// Package treefs presents a tree of nodes, which may load on demand, as an fs.FS.
package treefs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
)

// The only modes that a node has.
const (
	Regular    fs.FileMode = 0o644
	Executable fs.FileMode = 0o755
	Dir                    = fs.ModeDir | 0o755
	Link                   = fs.ModeSymlink | 0o777
)

// A Node is a folder, a file, or a link whose content is its target. Nodes are
// comparable, and safe for concurrent use.
type Node interface {
	Name() string
	Mode() fs.FileMode
	// Children returns a folder's entries, sorted by name.
	Children(ctx context.Context) ([]Node, error)
	Size(ctx context.Context) (int64, error)
	Open(ctx context.Context) (io.ReadCloser, error)
}

// FS is a read-only file system. Open, Stat and ReadDir follow links, but never
// out of the tree.
type FS struct {
	ctx  context.Context
	root Node
	// FileInfo.Size cannot fail, so its error waits here for Open. Otherwise a
	// caller could take a file whose fetch failed once for an empty one.
	sizeErrors sync.Map
}

// New returns the tree below root. Loading stops when ctx is done.
func New(ctx context.Context, root Node) *FS { return &FS{ctx: ctx, root: root} }

// Sort puts nodes in the order that Children promises.
func Sort(nodes []Node) {
	slices.SortStableFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name(), b.Name()) })
}

// Child finds a name among sorted nodes, or returns nil.
func Child(nodes []Node, name string) Node {
	if i, ok := slices.BinarySearchFunc(nodes, name, func(n Node, name string) int { return strings.Compare(n.Name(), name) }); ok {
		return nodes[i]
	}
	return nil
}

var errThroughLink = errors.New("passes through a link")

// walk finds the node with exactly this path.
func (f *FS) walk(name string) (Node, error) {
	node := f.root
	if name == "." {
		return node, nil
	}
	for element := range strings.SplitSeq(name, "/") {
		if node.Mode() == Link {
			return nil, errThroughLink
		}
		if !node.Mode().IsDir() {
			return nil, fs.ErrNotExist
		}
		children, err := node.Children(f.ctx)
		if err != nil {
			return nil, err
		}
		node = Child(children, element)
		if node == nil {
			return nil, fs.ErrNotExist
		}
	}
	return node, nil
}

// Find returns the node at name. With follow, that is never a link.
func (f *FS) Find(name string, follow bool) (Node, error) {
	// Git allows names that are not UTF-8, and what is listed must be readable.
	if !fs.ValidPath(strings.ToValidUTF8(name, "?")) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	node, err := f.walk(name)
	if errors.Is(err, errThroughLink) || err == nil && follow && node.Mode() == Link {
		linked, last := name, ""
		if !follow {
			linked, last = path.Split(name)
		}
		if linked, _, err = rootfs.Resolve(f, ".", linked); err == nil {
			node, err = f.walk(path.Join(linked, last))
		}
		err = rootfs.Cause(err)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return node, nil
}

// Open implements fs.FS.
func (f *FS) Open(name string) (fs.File, error) {
	node, err := f.Find(name, true)
	if err != nil {
		return nil, err
	}
	about := info{f, node, path.Base(name)}
	if node.Mode().IsDir() {
		entries, err := f.ReadDir(name)
		if err != nil {
			return nil, err
		}
		return &folder{about, entries}, nil
	}
	if failure, failed := f.sizeErrors.Load(node); failed {
		return nil, &fs.PathError{Op: "open", Path: name, Err: failure.(error)}
	}
	content, err := node.Open(f.ctx)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return file{about, content}, nil
}

// Stat implements fs.StatFS.
func (f *FS) Stat(name string) (fs.FileInfo, error) { return f.stat(name, true) }

// Lstat implements fs.ReadLinkFS.
func (f *FS) Lstat(name string) (fs.FileInfo, error) { return f.stat(name, false) }

func (f *FS) stat(name string, follow bool) (fs.FileInfo, error) {
	node, err := f.Find(name, follow)
	if err != nil {
		return nil, err
	}
	return info{f, node, path.Base(name)}, nil
}

// ReadDir implements fs.ReadDirFS.
func (f *FS) ReadDir(name string) ([]fs.DirEntry, error) {
	node, err := f.Find(name, true)
	if err != nil {
		return nil, err
	}
	if !node.Mode().IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: errors.New("not a directory")}
	}
	children, err := node.Children(f.ctx)
	if err != nil {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: err}
	}
	entries := make([]fs.DirEntry, len(children))
	for i, child := range children {
		entries[i] = listed{f, child}
	}
	return entries, nil
}

// ReadLink implements fs.ReadLinkFS.
func (f *FS) ReadLink(name string) (string, error) {
	node, err := f.Find(name, false)
	if err != nil {
		return "", err
	}
	target, err := f.target(node)
	if err != nil {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: err}
	}
	return target, nil
}

func (f *FS) target(node Node) (string, error) {
	if node.Mode() != Link {
		return "", fs.ErrInvalid
	}
	content, err := node.Open(f.ctx)
	if err != nil {
		return "", err
	}
	defer content.Close()
	target, err := io.ReadAll(io.LimitReader(content, limits.PathBytes.Max+1))
	if err != nil {
		return "", err
	}
	return string(target), limits.PathBytes.Check(int64(len(target)))
}
