package install

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/rootfs"
)

// Edits is how a package differs from what was installed. Paths are sorted.
type Edits struct {
	Changed []string `json:"changed,omitempty"`
	Added   []string `json:"added,omitempty"`
	Deleted []string `json:"deleted,omitempty"`
}

// All returns every path that differs, sorted.
func (e Edits) All() []string {
	return slices.Sorted(slices.Values(slices.Concat(e.Changed, e.Added, e.Deleted)))
}

// LocalEdits compares the package in dir with its receipt. A hand-made package
// has none. What interpreters and file managers leave behind does not count.
func LocalEdits(dir string) (Edits, error) {
	receipt, err := readReceipt[receiptFile](dir)
	if receipt == nil {
		return Edits{}, err
	}
	local, err := scan(dir, receipt.Files, nil)
	return editsBetween(receipt.Files, local), err
}

func editsBetween(base, local fileSet) Edits {
	var edits Edits
	for _, name := range pathsOf(base, local) {
		switch {
		case base[name].content() == local[name].content():
		case base[name] == "":
			edits.Added = append(edits.Added, name)
		case local[name] == "":
			edits.Deleted = append(edits.Deleted, name)
		default:
			edits.Changed = append(edits.Changed, name)
		}
	}
	return edits
}

func pathsOf(sets ...fileSet) []string {
	var names []string
	for _, set := range sets {
		names = slices.AppendSeq(names, maps.Keys(set))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// isDropping reports whether a file appears without anyone meaning it to.
func isDropping(name string) bool {
	for element := range strings.SplitSeq(name, "/") {
		switch element {
		case "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store", "Thumbs.db":
			return true
		}
	}
	return false
}

// unread is the state of an added file, which there is nothing to compare with.
// A node_modules folder would otherwise be hashed at every update.
const unread fileState = "unread"

// scan returns the files that are in dir now, given those that were installed
// and those that are about to be. Droppings read as they were installed.
func scan(dir string, base, next fileSet) (fileSet, error) {
	local := make(fileSet, len(base))
	for name, state := range base {
		if isDropping(name) {
			local[name] = state
		}
	}
	err := filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || file == dir {
			return err
		}
		name := filepath.ToSlash(file[len(dir)+1:])
		switch {
		case name == ReceiptFile || isDropping(name):
		case path.Ext(name) == ".pyc" && base[strings.TrimSuffix(name, "c")] != "":
			// Older Pythons compile beside the source.
			if base[name] != "" {
				local[name] = base[name]
			}
		case rootfs.IsLink(entry.Type()):
			var target string
			target, err = os.Readlink(file)
			local[name] = fileState(linkPrefix + filepath.ToSlash(target))
		case !entry.Type().IsRegular():
			// A server's socket holds nothing to keep.
		case base[name] == "" && next[name] == "":
			local[name] = unread
		default:
			local[name], err = stateOnDisk(file)
		}
		return err
	})
	return local, err
}

func stateOnDisk(name string) (fileState, error) {
	file, err := rootfs.OpenPath(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	read, err := pump(io.Discard, file, func(int) error { return nil })
	return regularState(read.hash, info.Mode()&0o100 != 0), err
}
