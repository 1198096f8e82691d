package registry

import (
	"io/fs"

	"github.com/agentpkg/agentpkg/internal/stamp"
)

// A witness is a folder that notes what the loader looks at, just before it
// does. So the cache needs to know nothing about what makes up a package.
type witness struct {
	fs.FS
	folder stamp.Folder
	looks  []look
	seen   map[look]bool
}

func (w *witness) note(name string, follow bool) {
	if l := (look{Path: name, Follow: follow}); !w.seen[l] {
		w.seen[l] = true
		l.Stamp = w.folder.Of(name, follow)
		w.looks = append(w.looks, l)
	}
}

// noteTarget skips the second look at a path that is known not to be a link:
// the loader resolves links itself before it opens anything.
func (w *witness) noteTarget(name string) {
	if !w.seen[look{Path: name}] {
		w.note(name, true)
	}
}

func (w *witness) Open(name string) (fs.File, error) {
	w.noteTarget(name)
	return w.FS.Open(name)
}

func (w *witness) Stat(name string) (fs.FileInfo, error) {
	w.noteTarget(name)
	return fs.Stat(w.FS, name)
}

func (w *witness) ReadDir(name string) ([]fs.DirEntry, error) {
	w.noteTarget(name)
	return fs.ReadDir(w.FS, name)
}

func (w *witness) Lstat(name string) (fs.FileInfo, error) {
	w.note(name, false)
	return fs.Lstat(w.FS, name)
}

func (w *witness) ReadLink(name string) (string, error) {
	w.note(name, false)
	w.note(name, true)
	return fs.ReadLink(w.FS, name)
}
