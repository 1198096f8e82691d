package rootfs

import (
	"io/fs"
	"os"
	"path/filepath"
)

// diskFS is what os.DirFS implements.
type diskFS interface {
	fs.ReadDirFS
	fs.StatFS
	fs.ReadLinkFS
}

type dirFS struct {
	diskFS
	root string
}

// Dir is os.DirFS, except that an absolute link to somewhere inside the folder
// reads as the equivalent relative link, so that Resolve accepts it.
func Dir(root string) fs.FS { return dirFS{os.DirFS(root).(diskFS), root} }

func (d dirFS) Open(name string) (fs.File, error) {
	local, err := filepath.Localize(name)
	if err != nil || d.root == "" {
		return d.diskFS.Open(name) // It says what is wrong.
	}
	file, err := OpenPath(d.root + string(filepath.Separator) + local)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: Cause(err)}
	}
	return file, nil
}

func (d dirFS) ReadLink(name string) (string, error) {
	target, err := d.diskFS.ReadLink(name)
	if err != nil || !filepath.IsAbs(target) {
		return target, err
	}
	if relative, ok := d.relativeTarget(name, target); ok {
		return relative, nil
	}
	return target, nil
}

func (d dirFS) relativeTarget(link, target string) (string, bool) {
	root, err := RealPath(d.root)
	if err != nil {
		return "", false
	}
	resolved, err := filepath.EvalSymlinks(target)
	if err != nil || !Contains(root, resolved) {
		return "", false
	}
	relative, err := filepath.Rel(filepath.Dir(filepath.Join(root, link)), resolved)
	return filepath.ToSlash(relative), err == nil
}

// RealPath returns the absolute, link-free form of an existing path on disk.
func RealPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// Contains reports whether name is dir or lies below it, by spelling alone.
func Contains(dir, name string) bool {
	relative, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(relative)
}
