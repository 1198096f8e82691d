package disk

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// BackupName returns a path in dir, not yet taken, for a backup of name made now.
func BackupName(dir, name string) string {
	stem := filepath.Join(dir, name+time.Now().Format("-20060102-150405"))
	backup := stem
	for n := 2; Exists(backup); n++ {
		backup = fmt.Sprintf("%s-%d", stem, n)
	}
	return backup
}

// MoveAside moves a file, link or folder into a backup folder, which may be on
// another file system, and returns where it went.
func MoveAside(name, backupDir string) (string, error) {
	if err := os.MkdirAll(backupDir, 0o700); err != nil { // Backups may hold secrets.
		return "", err
	}
	backup := BackupName(backupDir, filepath.Base(name))
	if Rename(name, backup) == nil {
		return backup, SyncDir(backupDir)
	}
	if err := CopyTree(name, backup); err != nil {
		return "", err
	}
	if err := SyncTree(backup, 0); err != nil {
		return "", err
	}
	return backup, RemoveTree(name)
}
