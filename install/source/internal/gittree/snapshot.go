// Package gittree presents a commit as a file system, with no checkout. Objects
// that its store lacks are fetched when they are needed, or ahead, in batches.
package gittree

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/agentpkg/agentpkg/install/source/internal/objects"
	"github.com/agentpkg/agentpkg/install/source/internal/treefs"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
)

// maxListing bounds a commit, tag or tree. The entries of a whole source fit in it.
const maxListing = 32 << 20

// maxTagChain ends a loop of tags, which forged files in a local repository could make.
const maxTagChain = 32

// A Supplier adds objects to a store.
type Supplier interface {
	// Trees gets a commit and all its trees.
	Trees(ctx context.Context, commit string) error
	// Blobs gets those of a commit's blobs that the store lacks.
	Blobs(ctx context.Context, commit string, ids []string) error
}

// A Snapshot is one commit of a repository.
type Snapshot struct {
	Store objects.Store
	// Supplier is nil when the store is all there is.
	Supplier Supplier
	// Submodule opens the commit of the submodule with this name and URL.
	Submodule func(ctx context.Context, name, url, commit string) (*Snapshot, error)

	commit    string
	root      *node
	nodes     atomic.Int64
	listed    atomic.Int64 // bytes of names
	manyLinks sync.Once
}

// Load reads a commit, or a tag of one, and its top folder.
func (s *Snapshot) Load(ctx context.Context, commit string) error {
	s.commit = commit
	_, tree, err := s.Peel(ctx, commit)
	if err != nil {
		return err
	}
	s.root = &node{snapshot: s, name: ".", mode: treefs.Dir, id: tree}
	_, err = s.root.Children(ctx)
	return err
}

// Peel follows tags to a commit, and returns it and its tree.
func (s *Snapshot) Peel(ctx context.Context, id string) (commit, tree string, err error) {
	for range maxTagChain {
		kind, data, err := s.read(ctx, id)
		if err != nil {
			return "", "", err
		}
		firstLine, _, _ := bytes.Cut(data, []byte("\n"))
		_, next, _ := strings.Cut(string(firstLine), " ")
		if _, err := hex.DecodeString(next); err != nil || len(next) != len(id) || kind != plumbing.CommitObject && kind != plumbing.TagObject {
			return "", "", fmt.Errorf("%s is not a commit", id)
		}
		if kind == plumbing.CommitObject {
			return id, next, nil
		}
		id = next
	}
	return "", "", fmt.Errorf("%s is a tag that leads to no commit", id)
}

// read returns a commit, tag or tree.
func (s *Snapshot) read(ctx context.Context, id string) (plumbing.ObjectType, []byte, error) {
	object, err := supplied(s, id, s.Store.Open, func() error { return s.Supplier.Trees(ctx, s.commit) })
	if err != nil {
		return 0, nil, err
	}
	defer object.Close()
	if object.Size > maxListing {
		return 0, nil, fmt.Errorf("git object %s is %w of 32 MiB for a folder's listing", id, limits.ErrExceeded)
	}
	data := make([]byte, object.Size)
	_, err = io.ReadFull(object, data)
	return object.Type, data, err
}

// supplied looks an object up, and again after a fetch if it was missing.
func supplied[T any](s *Snapshot, id string, lookUp func(string) (T, error), fetch func() error) (T, error) {
	result, err := lookUp(id)
	// The fetch may count on a cached copy that then proves damaged, hence two.
	for attempt := 0; attempt < 2 && errors.Is(err, objects.ErrMissing) && s.Supplier != nil; attempt++ {
		if err = fetch(); err == nil {
			result, err = lookUp(id)
		}
	}
	if errors.Is(err, objects.ErrMissing) && id != s.commit {
		err = fault.WithHint(fmt.Errorf("the repository lacks git object %s", id), "a partial clone does not hold every file; use the URL that it was cloned from")
	}
	return result, err
}

// The kinds of tree entry, in the top bits of its mode.
const (
	kindMask      = 0o170000
	kindTree      = 0o040000
	kindLink      = 0o120000
	kindSubmodule = 0o160000
)

// admit counts entries and the bytes of their names, since a few trees that hold
// each other many times can stand for billions of files.
func (s *Snapshot) admit(entries, size int) error {
	if err := cmp.Or(limits.SourceEntries.Check(s.nodes.Add(int64(entries))), limits.SourceListing.Check(s.listed.Add(int64(size)))); err != nil {
		return fmt.Errorf("the repository is %w", err)
	}
	return nil
}

// list reads the entries of a tree.
func (s *Snapshot) list(ctx context.Context, parent *node) ([]treefs.Node, error) {
	if err := s.admit(0, 0); err != nil {
		return nil, err
	}
	kind, data, err := s.read(ctx, parent.id)
	if err != nil {
		return nil, err
	}
	var children []treefs.Node
	for idSize := len(parent.id) / 2; len(data) > 0; {
		entry, rest, _ := bytes.Cut(data, []byte{0})
		octal, name, _ := strings.Cut(string(entry), " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		if err != nil || len(rest) < idSize || kind != plumbing.TreeObject {
			return nil, fmt.Errorf("git tree %s is malformed", parent.id)
		}
		if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return nil, fmt.Errorf("the name %q leads outside its folder", name)
		}
		if err := s.admit(1, len(entry)); err != nil {
			return nil, err
		}
		child := &node{snapshot: s, parent: parent, name: name, mode: treefs.Regular, id: hex.EncodeToString(rest[:idSize])}
		switch kind := mode & kindMask; {
		case kind == kindTree || kind == kindSubmodule:
			child.mode, child.isSubmodule = treefs.Dir, kind == kindSubmodule
		case kind == kindLink:
			child.mode = treefs.Link
		case mode&0o100 != 0:
			child.mode = treefs.Executable
		}
		data = rest[idSize:]
		if !strings.EqualFold(name, ".git") {
			children = append(children, child)
		}
	}
	treefs.Sort(children)
	for i := 1; i < len(children); i++ {
		if name := children[i].Name(); name == children[i-1].Name() {
			return nil, fmt.Errorf("the name %q appears twice in one folder", name)
		}
	}
	return children, nil
}
