package install

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/agentpkg/agentpkg/internal/disk"
)

// A Policy says what becomes of local edits when a package is installed over
// itself. Under every policy, added files stay unless upstream needs their path,
// and whatever is discarded goes to the backup folder first.
type Policy int

// The policies, from the one that changes least to the one that changes most.
const (
	// StopOnConflict keeps edits to files that upstream did not change, and leaves
	// the plugin as it is when both sides changed one.
	StopOnConflict Policy = iota
	// KeepEdits lets every edited file win, and restores deleted ones.
	KeepEdits
	// TakeUpstream is StopOnConflict, except that upstream wins a conflict.
	TakeUpstream
	// Reset restores every file that upstream has.
	Reset
)

// A merge is the verdict on each path that was changed locally.
type merge struct {
	kept      []string // These stay as they are locally, which may be deleted.
	modes     []string // So do these, which differ only by the execute bit.
	restored  []string // These had been deleted, and come back.
	discarded []string // These lose to upstream.
	conflicts []string // These would, and so nothing is done.
}

func mergeFiles(base, local, next fileSet, policy Policy) merge {
	var m merge
	taken := make(fileSet, len(next))
	var keep []string
	for _, name := range pathsOf(base, local, next) {
		was, is, will := base[name].content(), local[name].content(), next[name].content()
		switch {
		case is == was || is == will:
			if is != "" && base[name] == next[name] && local[name] != base[name] && policy != Reset {
				m.modes = append(m.modes, name)
			}
		case is == "" && (policy == Reset || policy == KeepEdits):
			m.restored = append(m.restored, name)
		case was == "" && will == "", policy == KeepEdits, was == will && policy != Reset:
			keep = append(keep, name)
			continue
		default:
			m.lose(name, policy)
		}
		if will != "" {
			taken[name] = will
		}
	}

	// A path cannot be both the user's file and upstream's folder, or the reverse.
	folders := taken.folders()
	for _, name := range keep {
		if local[name] != "" && (folders[name] || taken.blocks(path.Dir(name))) {
			m.lose(name, policy)
		} else {
			m.kept = append(m.kept, name)
		}
	}
	slices.Sort(m.conflicts)
	return m
}

// folders returns every folder that holds one of the files.
func (files fileSet) folders() map[string]bool {
	folders := map[string]bool{}
	for name := range files {
		for dir := path.Dir(name); dir != "." && !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return folders
}

// blocks reports whether one of the files is at a folder's path, or on the way to it.
func (files fileSet) blocks(dir string) bool {
	return dir != "." && (files[dir] != "" || files.blocks(path.Dir(dir)))
}

func (m *merge) lose(name string, policy Policy) {
	if policy == StopOnConflict {
		m.conflicts = append(m.conflicts, name)
	} else {
		m.discarded = append(m.discarded, name)
	}
}

// carry makes the kept paths of a staged package what they are in the installed one.
func (m merge) carry(installed, staged string, local, next fileSet) error {
	names := slices.Concat(m.kept, m.modes)
	// All of upstream's go first: one may be a link on the way to another.
	for _, name := range names {
		if next[name] == "" {
			continue
		}
		if err := os.Remove(filepath.Join(staged, name)); err != nil {
			return err
		}
		// So do the folders that this leaves empty.
		for dir := path.Dir(name); dir != "." && os.Remove(filepath.Join(staged, dir)) == nil; {
			dir = path.Dir(dir)
		}
	}
	for _, name := range names {
		if local[name] == "" {
			continue
		}
		from, to := filepath.Join(installed, name), filepath.Join(staged, name)
		if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
			return err
		}
		// A hard link costs nothing, and keeps a save that is made during the update.
		if isLink(from) || os.Link(from, to) != nil {
			if err := disk.CopyTree(from, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// carryFolders gives a staged package the folders that the user made, even empty
// ones, without which a .git is no repository, and keeps private folders private.
func carryFolders(seen outline, staged string, base, next fileSet) error {
	upstreams := base.folders()
	// Children come first, since a parent may turn out to be read-only.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(seen))) {
		mode, dir := seen[name].mode, filepath.Join(staged, name)
		if !mode.IsDir() || next.blocks(name) || upstreams[name] && (mode&0o077 != 0 || !disk.Exists(dir)) {
			continue
		}
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		_ = os.Chmod(dir, mode.Perm()) // Some file systems have no modes.
	}
	return nil
}
