package install

import (
	"cmp"
	"io"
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
	seen, err := outlineOf(dir)
	edits, scanErr := seen.edits(dir, receipt.Files)
	return edits, cmp.Or(err, scanErr)
}

func (seen outline) edits(dir string, base fileSet) (Edits, error) {
	local, err := seen.scan(dir, base, nil)
	return editsBetween(base, local), err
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

// scan returns the files of dir's outline as they are now, given those that were
// installed and those that are about to be. Droppings read as they were installed.
func (seen outline) scan(dir string, base, next fileSet) (fileSet, error) {
	local := make(fileSet, len(base))
	for name, state := range base {
		if isDropping(name) {
			local[name] = state
		}
	}
	var toHash []string
	for name, entry := range seen {
		switch {
		case entry.mode.IsDir() || name == ReceiptFile:
		case path.Ext(name) == ".pyc" && base[strings.TrimSuffix(name, "c")] != "":
			// Older Pythons compile beside the source.
			if base[name] != "" {
				local[name] = base[name]
			}
		case rootfs.IsLink(entry.mode):
			target, err := os.Readlink(filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
			local[name] = fileState(linkPrefix + filepath.ToSlash(target))
		case !entry.mode.IsRegular():
			// A server's socket holds nothing to keep.
		case base[name] == "" && next[name] == "":
			local[name] = unread
		default:
			toHash = append(toHash, name)
		}
	}
	hashes, errs := make([]string, len(toHash)), make([]error, len(toHash))
	eachFile(len(toHash), func(i int) { hashes[i], errs[i] = hashOf(filepath.Join(dir, toHash[i])) })
	for i, name := range toHash {
		local[name] = regularState(hashes[i], seen[name].mode&0o100 != 0)
	}
	return local, cmp.Or(errs...)
}

func hashOf(name string) (string, error) {
	file, err := rootfs.OpenPath(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	read, err := pump(io.Discard, file, func(int) error { return nil })
	return read.hash, err
}
