package disk

import (
	"os"
	"path/filepath"
)

// Exists reports whether anything has the name, even a link to nothing.
func Exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// Resolved follows the links in name, or returns name when it leads nowhere.
func Resolved(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}
