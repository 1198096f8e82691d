package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentpkg/agentpkg/internal/rootfs"
)

func (f *Fetcher) openFolder(ctx context.Context, spec Spec, dir string) (*Tree, error) {
	folder, err := f.folders.get(ctx, dir, func() (*folderFS, error) {
		if info, err := os.Stat(dir); err != nil {
			return nil, rootfs.Cause(err)
		} else if !info.IsDir() {
			return nil, errors.New("it is not a folder")
		}
		return &folderFS{disk: rootfs.Dir(dir), ignores: sync.OnceValue(func() *ignores { return f.newIgnores(dir) })}, nil
	})
	if err != nil {
		return nil, err
	}
	return &Tree{FS: folder, Spec: spec, Name: filepath.Base(dir)}, nil
}

// Omitted lists the git-ignored .env files and outward links below dir, by their
// paths in FS, that reading a folder source has passed over so far.
func (t *Tree) Omitted(dir string) []string {
	var names []string
	if folder, ok := t.FS.(*folderFS); ok {
		prefix := strings.TrimPrefix(cleanPath(dir)+"/", "/")
		folder.omitted.Range(func(key, _ any) bool {
			if name := key.(string); strings.HasPrefix(name, prefix) {
				names = append(names, name)
			}
			return true
		})
	}
	slices.Sort(names)
	return names
}

// folderFS is a folder without what must never be installed from it: git's own
// data, and the secrets and links to elsewhere that the author keeps out of git.
type folderFS struct {
	disk    fs.FS
	ignores func() *ignores
	omitted sync.Map // of paths
}

func (d *folderFS) hidden(name string) bool {
	end := -1
	for element := range strings.SplitSeq(name, "/") {
		end += 1 + len(element)
		if len(element) < 4 || element[0] != '.' {
			continue
		}
		if strings.EqualFold(element, ".git") {
			return true
		}
		if !strings.EqualFold(element[:4], ".env") {
			continue
		}
		if info, err := fs.Lstat(d.disk, name[:end]); err == nil && d.ignores().match(name[:end], info.IsDir()) {
			d.omitted.Store(name[:end], nil)
			return true
		}
	}
	return false
}

// unlessHidden runs one of the fs package's functions on a name that is visible.
func unlessHidden[T any](d *folderFS, name string, operation func(fs.FS, string) (T, error)) (T, error) {
	if d.hidden(name) {
		var none T
		return none, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return operation(d.disk, name)
}

func (d *folderFS) Stat(name string) (fs.FileInfo, error)  { return unlessHidden(d, name, fs.Stat) }
func (d *folderFS) Lstat(name string) (fs.FileInfo, error) { return unlessHidden(d, name, fs.Lstat) }
func (d *folderFS) ReadLink(name string) (string, error)   { return unlessHidden(d, name, fs.ReadLink) }

func (d *folderFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := unlessHidden(d, name, fs.ReadDir)
	return d.visible(name, entries), err
}

func (d *folderFS) visible(dir string, entries []fs.DirEntry) []fs.DirEntry {
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name()[0] == '.' && d.hidden(path.Join(dir, entry.Name())) || rootfs.IsLink(entry.Type()) && d.isStray(dir, entry.Name())
	})
}

// isStray reports a git-ignored link that leaves the folder, like a virtual
// environment's python. It is no part of the plugin, so no reason to refuse it.
func (d *folderFS) isStray(dir, link string) bool {
	name := path.Join(dir, link)
	if _, _, err := rootfs.Resolve(d.disk, ".", name); !errors.Is(err, rootfs.ErrEscapes) || !d.ignores().match(name, false) {
		return false
	}
	d.omitted.Store(name, nil)
	return true
}

func (d *folderFS) Open(name string) (fs.File, error) {
	file, err := unlessHidden(d, name, fs.FS.Open)
	if err != nil {
		return nil, err
	}
	return folderFile{file.(*os.File), d, name}, nil
}

// folderFile hides the same names when a folder is listed through Open.
type folderFile struct {
	*os.File
	folder *folderFS
	name   string
}

func (f folderFile) ReadDir(n int) ([]fs.DirEntry, error) {
	for {
		entries, err := f.File.ReadDir(n)
		entries = f.folder.visible(f.name, entries)
		if len(entries) > 0 || err != nil || n <= 0 {
			return entries, err
		}
	}
}
