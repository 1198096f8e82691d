package treefs

import (
	"errors"
	"io"
	"io/fs"
	"time"
)

// listed is the fs.DirEntry of a node. It is small, since a folder may hold 500,000.
type listed struct {
	fsys *FS
	Node
}

func (l listed) Type() fs.FileMode          { return l.Mode().Type() }
func (l listed) IsDir() bool                { return l.Mode().IsDir() }
func (l listed) Info() (fs.FileInfo, error) { return info{l.fsys, l.Node, l.Name()}, nil }

// info is the fs.FileInfo of a node.
type info struct {
	fsys *FS
	node Node
	name string
}

func (i info) Name() string               { return i.name }
func (i info) Mode() fs.FileMode          { return i.node.Mode() }
func (i info) IsDir() bool                { return i.node.Mode().IsDir() }
func (i info) ModTime() time.Time         { return time.Time{} }
func (i info) Sys() any                   { return nil }
func (i info) Stat() (fs.FileInfo, error) { return i, nil }

func (i info) Size() int64 {
	if i.IsDir() {
		return 0
	}
	size, err := i.node.Size(i.fsys.ctx)
	if err != nil {
		i.fsys.sizeErrors.Store(i.node, err)
	}
	return size
}

type file struct {
	info
	io.ReadCloser
}

type folder struct {
	info
	unread []fs.DirEntry
}

func (d *folder) Close() error { return nil }

func (d *folder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.name, Err: errors.New("is a directory")}
}

func (d *folder) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	entries := d.unread[:n:n]
	d.unread = d.unread[n:]
	return entries, nil
}
