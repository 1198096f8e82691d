package install

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
)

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
