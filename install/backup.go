package install

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/text"
)

// partialBackup is where a backup is put together. It is this store's alone,
// since stores with locks of their own share the backup folder.
func (s *Store) partialBackup() string {
	return filepath.Join(s.BackupDir, ".partial-"+text.Hash(s.Dir, 12))
}

// backUp copies a package to <backup>/<name>-<time>. It copies, before the swap,
// because the backup folder may be on another file system.
func (t *transaction) backUp(name string) (string, error) {
	if t.BackupDir == "" {
		return "", errors.New("the store has no backup folder")
	}
	// The work folder tells recovery to look for a partial backup. Backups may hold secrets.
	if err := errors.Join(os.MkdirAll(t.work, 0o755), os.MkdirAll(t.BackupDir, 0o700)); err != nil {
		return "", err
	}
	partial := t.partialBackup()
	if err := disk.RemoveTree(partial); err != nil {
		return "", err
	}
	if err := disk.CopyTree(t.Path(name), partial); err != nil {
		return "", err
	}
	if err := disk.SyncTree(partial, 0); err != nil {
		return "", err
	}
	reached("copied")
	backup := disk.BackupName(t.BackupDir, name)
	if err := disk.Rename(partial, backup); err != nil {
		return "", err
	}
	reached("backed up")
	return backup, disk.SyncDir(t.BackupDir)
}
