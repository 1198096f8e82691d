package link

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/agentpkg/agentpkg/internal/link/ledger"
)

// A tree is a folder that is being put together, by slash paths within it.
type tree struct {
	files map[string]ledger.File
	// copies says that it may hold no links.
	copies bool
}

func newTree(copies bool) tree { return tree{map[string]ledger.File{}, copies} }

func (t tree) write(name string, data []byte) { t.files[name] = ledger.File{Data: data} }

// put adds a file or folder as it is, less any SKILL.md in it: some clients take
// every one that they can reach for a skill, even a test's fixture.
func (t tree) put(name string, n *node) {
	switch {
	case n == nil || n.path == "" || n.hazard && n.children == nil:
	case !t.copies && !n.hazard:
		t.files[name] = ledger.File{Link: n.path}
	case n.children == nil:
		t.files[name] = ledger.File{Copy: n.path}
	default:
		for child, below := range n.children {
			t.put(path.Join(name, child), below)
		}
	}
}

// collapse replaces a folder that only links every entry of a package's folder with
// one link to that.
func (t tree) collapse(name string, n *node) {
	if n == nil || len(n.children) == 0 {
		return
	}
	count := 0
	for file := range t.files {
		if strings.HasPrefix(file, name+"/") {
			count++
		}
	}
	for child, below := range n.children {
		if count != len(n.children) || below.path == "" || t.files[name+"/"+child].Link != below.path {
			return
		}
	}
	for child := range n.children {
		delete(t.files, name+"/"+child)
	}
	t.files[name] = ledger.File{Link: n.path}
}

// copyBelow turns the links to files in a folder into copies.
func (t tree) copyBelow(name string) {
	for below, file := range t.files {
		if file.Link != "" && strings.HasPrefix(below, name+"/") {
			t.files[below] = ledger.File{Copy: file.Link}
		}
	}
}

// plant wants the tree at a place.
func (c *parcel) plant(dir string, t tree) {
	for name, file := range t.files {
		if c.files[filepath.Join(dir, name)] = file; file.Copy != "" {
			c.dependOn(file.Copy)
		}
	}
}
