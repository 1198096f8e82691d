package install

import (
	"maps"
	"slices"
)

// Unrestored returns the plugins that the lockfile pins and the folder does not
// hold as pinned, or the reason why the lockfile cannot be read.
func (s *Store) Unrestored() ([]string, error) {
	if s.Lockfile == "" {
		return nil, nil
	}
	locked, err := readLockfile(s.Lockfile)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(locked.Plugins)), func(name string) bool {
		receipt, _ := ReadReceipt(s.Path(name)) // One that cannot be read matches nothing.
		return locked.Plugins[name].matches(receipt, s.project())
	}), nil
}
