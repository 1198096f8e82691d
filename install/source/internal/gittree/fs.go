package gittree

import (
	"context"
	"path"
	"strings"

	"github.com/agentpkg/agentpkg/install/source/internal/treefs"
	"github.com/agentpkg/agentpkg/internal/rootfs"
)

// FS is the file system of a commit.
type FS struct {
	*treefs.FS
	ctx context.Context
}

// FS returns the loaded commit's files. Fetching stops when ctx is done.
func (s *Snapshot) FS(ctx context.Context) FS { return FS{treefs.New(ctx, s.root), ctx} }

// Unfetched reports whether name is a submodule, which costs a fetch to enter.
// The answer is the same once it has been entered, so that scans are repeatable.
func (f FS) Unfetched(name string) bool {
	found, err := f.Find(name, false)
	return err == nil && found.(*node).isSubmodule
}

// Prefetch gets files and whole folders in one request, and in a second what the
// links among them lead to. Names that do not exist are passed over, and so are
// submodules, which may be large or private, unless they are named themselves.
func (f FS) Prefetch(names []string) error {
	seen := map[string]bool{}
	for len(names) > 0 {
		links, err := f.fetchAll(names, seen)
		if err != nil {
			return err
		}
		names = nil
		for _, link := range links {
			// A link to a folder above it is a loop, and no reason to fetch that folder.
			target, _, err := rootfs.Resolve(f, ".", link)
			if err == nil && target != "." && !strings.HasPrefix(link, target+"/") {
				names = append(names, target)
			}
		}
	}
	return nil
}

// fetchAll makes one request of each repository, and returns the links that it met.
func (f FS) fetchAll(names []string, seen map[string]bool) (links []string, err error) {
	wanted := map[*Snapshot][]string{}
	var visited int64
	for _, name := range names {
		found, err := f.Find(path.Clean(name), false)
		if err != nil || found.(*node).snapshot.Supplier == nil && !found.(*node).isSubmodule {
			continue
		}
		err = walk(f.ctx, path.Clean(name), found.(*node), &visited, func(name string, n *node) bool {
			if seen[name] || n.isSubmodule && n != found {
				return false
			}
			seen[name] = true
			if !n.mode.IsDir() && n.snapshot.Supplier != nil {
				wanted[n.snapshot] = append(wanted[n.snapshot], n.id)
			}
			if n.mode == treefs.Link {
				links = append(links, name)
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	for snapshot, ids := range wanted {
		if err := snapshot.Supplier.Blobs(f.ctx, snapshot.commit, ids); err != nil {
			return nil, err
		}
	}
	return links, nil
}
