package install

import (
	"cmp"
	"io/fs"
	"maps"
	"path/filepath"
)

// An outline is a package's files and folders by what stat says of them: enough
// to notice a save, and to put the user's folders back.
type outline map[string]outlineEntry

type outlineEntry struct {
	mode           fs.FileMode
	size, modified int64
}

// outlineOf passes over droppings. With an error, it returns all that it could see.
func outlineOf(dir string) (outline, error) {
	seen := outline{}
	var failure error
	_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error { // The visitor never fails.
		var info fs.FileInfo
		if name := filepath.ToSlash(file[min(len(dir)+1, len(file)):]); err == nil && name != "" && !isDropping(name) {
			if info, err = entry.Info(); err == nil {
				this := outlineEntry{mode: info.Mode()}
				if !info.IsDir() {
					this.size, this.modified = info.Size(), info.ModTime().UnixNano()
				}
				seen[name] = this
			}
		}
		failure = cmp.Or(failure, err)
		return nil
	})
	return seen, failure
}

// stillFits reports whether nothing that can be seen of dir has changed.
func (seen outline) stillFits(dir string) bool {
	now, _ := outlineOf(dir)
	return maps.Equal(seen, now)
}
