package convert

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
)

// A tree is a source seen through one listing of each folder. That saves a system
// call for each name looked up, and makes names exact on every file system.
type tree struct {
	fs.FS
	listings map[string][]*node
	// eager fetches the whole of each submodule that is entered, for work that copies it.
	eager bool
	// parsed and described bound what many manifests, or many ways to one, can cost
	// in time and in memory.
	parsed, described int64
	// folders counts those that have been listed in another.
	folders int64
	// err is the first failure of the source itself. Lookups answer "absent" after
	// one, so whoever owns the tree must check it.
	err error
}

func newTree(fsys fs.FS) *tree { return &tree{FS: fsys, listings: map[string][]*node{}} }

// A node is a folder entry that serves as an fs.FileInfo. Its Mode is only the type.
type node struct {
	fs.DirEntry
	info fs.FileInfo
}

func (n *node) stat() (fs.FileInfo, error) {
	var err error
	if n.info == nil {
		n.info, err = n.Info()
	}
	return n.info, err
}

func (n *node) Size() int64 {
	if info, err := n.stat(); err == nil {
		return info.Size()
	}
	return 0 // Opening it will say why.
}

func (n *node) Mode() fs.FileMode  { return n.Type() }
func (n *node) ModTime() time.Time { return time.Time{} }
func (n *node) Sys() any           { return nil }

// list returns the entries of a link-free folder, sorted by name.
func (t *tree) list(dir string) ([]*node, error) {
	if nodes, ok := t.listings[dir]; ok {
		return nodes, nil
	}
	if t.eager && t.unfetched(dir) {
		if err := prefetch(t.FS, []string{dir}); err != nil {
			return nil, err
		}
	}
	entries, err := fs.ReadDir(t.FS, dir)
	if err != nil {
		return nil, err
	}
	nodes := make([]*node, len(entries))
	for i, entry := range entries {
		nodes[i] = &node{DirEntry: entry}
		if entry.IsDir() {
			t.folders++
		}
	}
	if err := limits.SourceFolders.Check(t.folders); err != nil {
		return nil, fault.WithHint(fmt.Errorf("the source is %w", err), "name the plugin's folder with `--path`")
	}
	t.listings[dir] = nodes
	return nodes, nil
}

func (t *tree) Lstat(name string) (fs.FileInfo, error) {
	if name == "." {
		return fs.Lstat(t.FS, name)
	}
	nodes, err := t.list(path.Dir(name))
	if err != nil {
		return nil, err
	}
	i, found := slices.BinarySearchFunc(nodes, path.Base(name), func(n *node, base string) int { return strings.Compare(n.Name(), base) })
	if !found {
		return nil, fs.ErrNotExist
	}
	return nodes[i], nil
}

func (t *tree) Stat(name string) (fs.FileInfo, error) { return fs.Stat(t.FS, name) }
func (t *tree) ReadLink(name string) (string, error)  { return fs.ReadLink(t.FS, name) }

// find returns the link-free path that name leads to from dir, or a nil FileInfo.
func (t *tree) find(dir, name string) (string, fs.FileInfo) {
	found, info, err := rootfs.Resolve(t, dir, name)
	if err != nil {
		t.note(err)
		return "", nil
	}
	return found, info
}

func (t *tree) isFile(dir, name string) bool {
	_, info := t.find(dir, name)
	return info != nil && info.Mode().IsRegular()
}

// folder returns the link-free path of a folder, or "".
func (t *tree) folder(dir, name string) string {
	if found, info := t.find(dir, name); info != nil && info.IsDir() {
		return found
	}
	return ""
}

// children is list for a search, which passes over what it may not read.
func (t *tree) children(dir string) []*node {
	if t.err != nil {
		return nil
	}
	nodes, err := t.list(dir)
	t.note(err)
	return nodes
}

func (t *tree) note(err error) {
	if t.err == nil && err != nil && !leadsNowhere(err) && !errors.Is(err, rootfs.ErrEscapes) && !errors.Is(err, fs.ErrPermission) {
		t.err = err
	}
}

func leadsNowhere(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, rootfs.ErrLinkLoop) || errors.Is(err, fs.ErrInvalid)
}

// unfetched reports a submodule that has not been entered.
func (t *tree) unfetched(dir string) bool {
	lazy, ok := t.FS.(interface{ Unfetched(name string) bool })
	_, entered := t.listings[dir]
	return ok && !entered && lazy.Unfetched(dir)
}

// inSubmodule reports a path that cannot be looked at without entering a submodule.
func (t *tree) inSubmodule(name string) bool {
	for end := 1; end <= len(name); end++ {
		if (end == len(name) || name[end] == '/') && t.unfetched(name[:end]) {
			return true
		}
	}
	return false
}

// readObject reads a JSON file leniently.
func (t *tree) readObject(dir, name string, values limits.Limit) (object, error) {
	if err := limits.SourceBytes.Check(t.parsed); err != nil {
		t.note(fmt.Errorf("the source's manifests are %w", err))
		return nil, err
	}
	data, err := rootfs.ReadFile(t, dir, name, limits.JSONFile)
	t.parsed += int64(len(data))
	if err != nil {
		return nil, rootfs.Cause(err)
	}
	return parseObject(data, values)
}
