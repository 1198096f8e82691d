// Package rootfs reads from a file tree without leaving it. Links are followed
// here, one at a time, so the rule is the same for a folder, an archive and a
// git tree, and does not depend on the fs.FS being careful.
package rootfs

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

// The ways in which a path that exists can fail to resolve.
var (
	ErrEscapes    = errors.New("leads outside the root")
	ErrLinkLoop   = errors.New("is a loop of links")
	ErrNotRegular = errors.New("is not a regular file")
)

// maxLinks is Linux's bound on the links in one path.
const maxLinks = 40

// maxTargets bounds the bytes of those links' targets together, and so the time
// that one path can take.
const maxTargets = 4096

// IsLink reports whether mode is that of a symbolic link or a Windows junction.
func IsLink(mode fs.FileMode) bool { return mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 }

// Resolve follows name from dir, which must itself be free of links, and returns
// the link-free path that it leads to. Name may hold "." and ".." elements.
func Resolve(fsys fs.FS, dir, name string) (string, fs.FileInfo, error) {
	fail := func(err error) (string, fs.FileInfo, error) {
		return "", nil, &fs.PathError{Op: "resolve", Path: path.Join(dir, name), Err: err}
	}
	if IsAbsolute(name) {
		return fail(ErrEscapes)
	}
	var info fs.FileInfo // of current; nil for a folder that needed no look
	current, rest, links, followed := dir, name, 0, 0
	for rest != "" {
		var element string
		element, rest, _ = strings.Cut(rest, "/")
		switch {
		case element == "" || element == ".":
			continue
		case info != nil && !info.IsDir():
			return fail(fs.ErrNotExist)
		case element == ".." && current == ".":
			return fail(ErrEscapes)
		case element == "..":
			current, info = path.Dir(current), nil
			continue
		}
		next := path.Join(current, element)
		nextInfo, err := fs.Lstat(fsys, next)
		if err != nil {
			if beyond := path.Join(next, rest); beyond == ".." || strings.HasPrefix(beyond, "../") {
				return fail(ErrEscapes)
			}
			return "", nil, err
		}
		if !IsLink(nextInfo.Mode()) {
			current, info = next, nextInfo
			continue
		}
		links++
		if links > maxLinks {
			return fail(ErrLinkLoop)
		}
		target, err := fs.ReadLink(fsys, next)
		if err != nil {
			return "", nil, err
		}
		if IsAbsolute(target) {
			return fail(ErrEscapes)
		}
		followed += len(target)
		if followed > maxTargets {
			return fail(ErrLinkLoop)
		}
		rest = filepath.ToSlash(target) + "/" + rest
	}
	if info == nil {
		info, err := fs.Stat(fsys, current)
		return current, info, err
	}
	return current, info, nil
}

// IsAbsolute recognises every platform's form, since packages travel between them.
func IsAbsolute(name string) bool {
	return strings.HasPrefix(name, "/") || strings.HasPrefix(name, `\`) ||
		len(name) > 2 && name[1] == ':' && (name[2] == '/' || name[2] == '\\')
}

// Cause strips the operation and path from a file error, for a message that
// names the file already.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
