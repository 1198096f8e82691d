package unpack

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/agentpkg/agentpkg/install/source/internal/treefs"
	"github.com/agentpkg/agentpkg/internal/limits"
)

// cleanName gives an entry's path from the root, which is ".".
func cleanName(name string) (clean string, isFolder bool, err error) {
	if !utf8.ValidString(name) { // Explorer writes names in the DOS code page.
		name, _ = charmap.CodePage437.NewDecoder().String(name) // Every byte has a meaning there.
	}
	name = strings.ReplaceAll(name, `\`, "/")
	switch {
	case name == "/":
	case strings.HasPrefix(name, "/") || strings.Index(name, ":") == 1:
		return "", false, errors.New("an absolute path leads outside the archive")
	case slices.Contains(strings.Split(name, "/"), ".."):
		return "", false, errors.New("the path escapes: it leads outside the archive")
	case strings.Contains(name, "\x00"):
		return "", false, errors.New("the name holds a NUL byte")
	}
	clean = path.Clean("./" + name)
	return clean, strings.HasSuffix(name, "/"), limits.CheckPath(clean)
}

// isLitter reports whether a path is git's or was added by Finder.
func isLitter(name string) bool {
	for element := range strings.SplitSeq(name, "/") {
		if element == "__MACOSX" || element == ".DS_Store" || strings.HasPrefix(element, "._") || strings.EqualFold(element, ".git") {
			return true
		}
	}
	return false
}

// An index collects entries by path.
type index struct {
	entries map[string]*treefs.Entry
	seen    int64 // entries, with implied folders and those left out
	listed  int64 // bytes of paths and link targets
}

func newIndex() *index {
	return &index{entries: map[string]*treefs.Entry{".": {Base: ".", Type: treefs.Dir}}}
}

// add reports whether the entry is part of the tree. A later file replaces an
// earlier one of the same name, as in `tar --append`.
func (x *index) add(name string, entry *treefs.Entry) (bool, error) {
	x.seen, x.listed = x.seen+1, x.listed+int64(len(name))
	if err := cmp.Or(limits.SourceEntries.Check(x.seen), limits.SourceListing.Check(x.listed)); err != nil || isLitter(name) {
		return false, err
	}
	switch earlier := x.entries[name]; {
	case earlier != nil && earlier.Type.Type() != entry.Type.Type():
		return false, errors.New("the name is also that of another kind of entry, such as a link or a folder")
	case name != ".":
		parent := x.entries[path.Dir(name)]
		if parent == nil {
			if _, err := x.add(path.Dir(name), &treefs.Entry{Type: treefs.Dir}); err != nil {
				return false, err
			}
		} else if parent.Type != treefs.Dir {
			return false, fmt.Errorf("it lies beneath %q, which is a link or a file", path.Dir(name))
		}
	}
	entry.Base = path.Base(name)
	x.entries[name] = entry
	return true, nil
}

// copyOf returns the entry for a hard link.
func (x *index) copyOf(target string) (*treefs.Entry, error) {
	name, _, err := cleanName(target)
	original := x.entries[name]
	if err != nil || original == nil || original.Type == treefs.Dir {
		return nil, fmt.Errorf("the hard link to %q leads outside the archive", target)
	}
	entry := *original
	return &entry, nil
}

func (x *index) tree() *treefs.Entry {
	// Growing a huge folder's list step by step would take five times its size.
	sizes := map[string]int{}
	for name := range x.entries {
		sizes[path.Dir(name)]++
	}
	for name, size := range sizes {
		x.entries[name].Entries = make([]treefs.Node, 0, size)
	}
	for name, entry := range x.entries {
		if name != "." {
			parent := x.entries[path.Dir(name)]
			parent.Entries = append(parent.Entries, entry)
		}
	}
	for _, entry := range x.entries {
		treefs.Sort(entry.Entries)
	}
	return x.entries["."]
}

// Wrapper returns the one folder that holds everything in an archive, or nil. A
// folder that a plugin has at its own top, such as skills, is not a wrapper,
// unless its content shows that it is a plugin or repository of that name.
func Wrapper(root *treefs.Entry) *treefs.Entry {
	if len(root.Entries) != 1 || !root.Entries[0].Mode().IsDir() {
		return nil
	}
	only := root.Entries[0].(*treefs.Entry)
	if strings.HasPrefix(only.Base, ".") {
		return nil
	}
	if !slices.Contains([]string{"skills", "commands", "agents", "hooks", "rules", "plugins"}, only.Base) ||
		slices.ContainsFunc(only.Entries, marksRoot) {
		return only
	}
	return nil
}

func marksRoot(node treefs.Node) bool {
	name := node.Name()
	return name == "plugin.json" || name == "marketplace.json" || name == "gemini-extension.json" || name == ".agents" ||
		strings.HasPrefix(name, ".") && strings.HasSuffix(name, "-plugin") ||
		name == "skills" && treefs.Child(node.(*treefs.Entry).Entries, "SKILL.md") == nil
}
