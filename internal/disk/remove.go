package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Removers is how many paths are worth removing at once. It mostly waits for the disk.
const Removers = 16

// RemoveTree is os.RemoveAll, but quicker, and it also gets through folders that
// were made read-only.
func RemoveTree(name string) error {
	if info, err := os.Lstat(name); err == nil && info.Mode().Type() == fs.ModeDir {
		if root, err := os.OpenRoot(name); err == nil {
			clearOut(root, make(chan struct{}, Removers))
			_ = root.Close() // Nothing was written.
		}
	}
	err := os.RemoveAll(name)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(name, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // If this fails, so does the removal, and says why.
		}
		return nil
	})
	return os.RemoveAll(name)
}

// clearOut removes what it can of a folder's content, on another goroutine whenever
// there is a place among the busy ones. What stays, os.RemoveAll reports.
func clearOut(dir *os.Root, busy chan struct{}) {
	entries, _ := fs.ReadDir(dir.FS(), ".")
	var helpers sync.WaitGroup
	defer helpers.Wait()
	for _, entry := range entries {
		remove := func() {
			if entry.Type() == fs.ModeDir {
				if below, err := dir.OpenRoot(entry.Name()); err == nil {
					clearOut(below, busy)
					_ = below.Close()
				}
			}
			_ = dir.Remove(entry.Name())
		}
		select {
		case busy <- struct{}{}:
			helpers.Go(func() {
				remove()
				<-busy
			})
		default:
			remove()
		}
	}
}
