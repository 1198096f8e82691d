package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Exchange swaps two paths in one step, so that a reader never finds either
// missing. It reports false, having changed nothing, where that cannot be done.
func Exchange(a, b string) bool { return exchange(a, b) == nil }

// SyncTree makes everything under dir durable. Files is roughly how many there are.
func SyncTree(dir string, files int) error {
	if tried, err := syncAtOnce(dir, files); tried {
		return err
	}
	// Syncs that wait together share one commit of the journal.
	var group errgroup.Group
	group.SetLimit(32)
	err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir():
			group.Go(func() error { return SyncDir(name) })
		case entry.Type().IsRegular():
			group.Go(func() error { return syncFile(name) })
		}
		return err
	})
	return errors.Join(err, group.Wait())
}

func syncFile(name string) error {
	if runtime.GOOS != "windows" {
		return syncPath(name, os.O_RDONLY)
	}
	// Windows flushes only what it may write; a read-only file is not one we wrote.
	if err := syncPath(name, os.O_WRONLY); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

// CopyTree copies a file, a link or a folder to a new path, with permissions.
// Links are copied as links. Sockets, pipes and devices hold no data, and are left.
func CopyTree(from, to string) error {
	return filepath.WalkDir(from, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := to + name[len(from):]
		switch {
		case entry.IsDir():
			return os.Mkdir(target, 0o777)
		case entry.Type()&fs.ModeSymlink != 0:
			link, err := os.Readlink(name)
			if err != nil {
				return err
			}
			return os.Symlink(link, target)
		case entry.Type().IsRegular():
			return copyFile(name, target)
		}
		return nil
	})
}

func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := Create(to, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// Create opens a new file for writing. It fails rather than replace anything, or
// write through a link.
func Create(name string, perm fs.FileMode) (*os.File, error) {
	// O_NONBLOCK means nothing to a file, and spares package os four system calls.
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, perm)
}
