// Package disk holds the file operations that have to survive a crash or a
// second process: atomic writes, folder swaps, locks and syncs.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// WriteFile replaces a file durably and atomically, creating its folder. It
// writes through a link instead of replacing it, and an existing file keeps its
// permissions. The caller holds whatever lock guards the file: the temporary
// name is fixed, so that the next write clears what a crash left.
func WriteFile(name string, data []byte, perm fs.FileMode) error {
	return WriteWith(name, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteWith is WriteFile for content that is produced as it is written.
func WriteWith(name string, perm fs.FileMode, write func(io.Writer) error) error {
	name = linkTarget(name)
	info, statErr := os.Stat(name)
	if statErr == nil {
		perm = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	temporary := TemporaryName(name)
	_ = os.Remove(temporary) // Absent, unless a crash left it.
	file, err := Create(temporary, perm)
	if err != nil {
		return err
	}
	err = write(file)
	if err == nil && statErr == nil {
		err = file.Chmod(perm) // The umask may have narrowed it.
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = Rename(temporary, name)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return err
	}
	return SyncDir(filepath.Dir(name))
}

// TemporaryName is where WriteFile prepares name.
func TemporaryName(name string) string {
	return filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+".agentpkg-new")
}

// RemoveTemporary clears what a WriteFile of name left, if it was killed.
func RemoveTemporary(name string) { _ = os.Remove(TemporaryName(linkTarget(name))) }

// linkTarget follows links to the file that they name, which need not exist yet.
func linkTarget(name string) string {
	for range 40 {
		target, err := os.Readlink(name)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(name)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		name = target
	}
	return name
}

// Rename is os.Rename, retried briefly on Windows, where a virus scanner or a
// watcher that has a file open makes it fail for a moment.
func Rename(from, to string) error {
	err := os.Rename(from, to)
	for wait := time.Millisecond; runtime.GOOS == "windows" && wait < time.Second; wait *= 2 {
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			break
		}
		time.Sleep(wait)
		err = os.Rename(from, to)
	}
	return err
}

// SyncDir makes the renames in a folder durable. Windows has no such call.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	return syncPath(dir, os.O_RDONLY)
}

func syncPath(name string, flag int) error {
	file, err := os.OpenFile(name, flag, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Sync(); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
