package install

import (
	"io/fs"
	"path/filepath"
)

// An outline is a package's files and folders by what stat says of them: enough
// to notice a save, and to put the user's folders back.
type outline map[string]outlineEntry

type outlineEntry struct {
	mode           fs.FileMode
	size, modified int64
}

func outlineOf(dir string) outline {
	seen := outline{}
	// What cannot be read is left out here, and reported by the scan.
	_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == dir {
			return nil
		}
		name := filepath.ToSlash(file[len(dir)+1:])
		if info, err := entry.Info(); err == nil && !isDropping(name) {
			this := outlineEntry{mode: info.Mode()}
			if !info.IsDir() {
				this.size, this.modified = info.Size(), info.ModTime().UnixNano()
			}
			seen[name] = this
		}
		return nil
	})
	return seen
}
