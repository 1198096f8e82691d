package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/parallel"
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
	// Deleting costs more than writing did, so the old packages go side by side.
	var old []string
	for _, folder := range []string{newDir, asideDir, goneDir} {
		for _, name := range children(filepath.Join(work, folder)) {
			old = append(old, filepath.Join(work, folder, name))
		}
	}
	parallel.Each(len(old), func(i int) { _ = os.RemoveAll(old[i]) }) // What stays is reported below.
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

const journalVersion = 1

// A journal holds the lockfile entries that a write intends. Each takes effect
// only if its package did, so the lockfile follows the folder through any crash.
type journal struct {
	jsondoc.Format
	// Entries maps a name to its new entry, or to null to drop it.
	Entries map[string]*lockEntry `json:"entries"`
}

func (t *transaction) writeJournal(changes []change) error {
	j := journal{jsondoc.Format{Version: journalVersion}, map[string]*lockEntry{}}
	for _, c := range changes {
		if c.relock {
			j.Entries[c.Name] = c.entry
		}
	}
	if len(j.Entries) == 0 {
		return nil
	}
	data, err := jsondoc.Marshal(j)
	if err != nil {
		return err
	}
	return disk.WriteFile(filepath.Join(t.work, journalName), data, 0o644)
}

func (s *Store) replayJournal() error {
	if s.Lockfile == "" {
		return nil
	}
	name := filepath.Join(s.Dir, workName, journalName)
	var j journal
	if err := jsondoc.ReadStored(name, journalVersion, &j, "delete the folder that holds it"); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	locked, err := readLockfile(s.Lockfile)
	if err != nil {
		return err
	}
	for name, entry := range j.Entries {
		receipt, _ := ReadReceipt(s.Path(name)) // One that cannot be read is not the one we wrote.
		switch {
		case entry == nil && (receipt == nil || !receipt.Locked):
			delete(locked.Plugins, name)
		case entry != nil && entry.matches(receipt, s.project()):
			locked.Plugins[name] = *entry
		}
	}
	return locked.write(s.Lockfile)
}
