package install

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/agentpkg/agentpkg/internal/disk"
)

// Recover finishes or undoes a write that was cut short. It costs two stats when
// there was none, and does nothing while another process is writing.
func (s *Store) Recover() error {
	lock := filepath.Join(s.Dir, lockName)
	if !disk.Exists(lock) && !disk.Exists(filepath.Join(s.Dir, workName)) {
		return nil
	}
	if err := s.checkProject(); err != nil {
		return err
	}
	unlock, err := disk.TryLock(lock)
	if errors.Is(err, disk.ErrLocked) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	return s.settle()
}

// settle brings the store to rest from any point of a write. The caller holds
// the lock. Each step can itself be cut short and run again.
func (s *Store) settle() error {
	work := filepath.Join(s.Dir, workName)
	if !disk.Exists(work) {
		return nil
	}
	// A cloned project can ship a work folder, so links in it are never followed.
	if isLink(work) {
		return os.Remove(work)
	}
	for _, name := range children(filepath.Join(work, asideDir)) {
		if !disk.Exists(s.Path(name)) {
			if err := disk.Rename(filepath.Join(work, asideDir, name), s.Path(name)); err != nil {
				return err
			}
		}
	}
	if err := disk.SyncDir(s.Dir); err != nil {
		return err
	}
	reached("settled")
	if err := s.replayJournal(); err != nil {
		return err
	}
	reached("relocked")
	if err := disk.RemoveTree(s.partialBackup()); err != nil {
		return err
	}
	return disk.RemoveTree(work)
}

func children(dir string) []string {
	if isLink(dir) {
		return nil
	}
	entries, _ := os.ReadDir(dir) // Most often it was never made.
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}
