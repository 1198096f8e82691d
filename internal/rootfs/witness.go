package rootfs

import "io/fs"

// Witnessed returns a file system that reports each path just before it is first looked
// at, and whether a link there is followed. So a cache needs to know nothing about what
// a reader depends on. It is for one goroutine.
func Witnessed(fsys fs.FS, report func(name string, follow bool)) fs.FS {
	return &witness{fsys, report, map[look]bool{}}
}

type witness struct {
	fs.FS
	report func(name string, follow bool)
	seen   map[look]bool
}

type look struct {
	name   string
	follow bool
}

func (w *witness) note(name string, follow bool) {
	if l := (look{name, follow}); !w.seen[l] {
		w.seen[l] = true
		w.report(name, follow)
	}
}

// noteTarget skips the second look at a path that is known not to be a link:
// [Resolve] follows links itself before anything is opened.
func (w *witness) noteTarget(name string) {
	if !w.seen[look{name: name}] {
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
