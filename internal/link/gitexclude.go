package link

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/gitdir"
	"github.com/agentpkg/agentpkg/internal/link/ledger"
	"github.com/agentpkg/agentpkg/internal/rootfs"
)

// hide notes an entry of a client's folder, if there is one, for HideFromGit.
func (l *linker) hide(entry string) {
	if l.Project != "" && entry != "" {
		l.entries = append(l.entries, entry)
	}
}

// HideFromGit lists what a change leaves of ours in a project in the repository's
// info/exclude, which is never committed: these name paths on this machine alone.
// With nothing of ours left, the file has its former bytes.
func (p *Plan) HideFromGit(project string, change *ledger.Change) error {
	top, file := findExclude(project)
	if p.listed = append(p.listed, cmp.Or(file, filepath.Join(project, ".git"))); file == "" {
		return nil
	}
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var patterns []string
	for _, name := range slices.Concat(p.entries, change.Created()) {
		if within, err := filepath.Rel(top, resolve(filepath.Dir(name))); err == nil && rootfs.Contains(project, name) {
			patterns = append(patterns, literalPattern(filepath.Join(within, filepath.Base(name))))
		}
	}
	slices.Sort(patterns)
	switch edited := withBlock(string(data), Tag(project), slices.Compact(patterns)); edited {
	case string(data):
		return nil
	case "":
		defer os.Remove(filepath.Dir(file)) // Only if it is empty.
		return os.Remove(file)
	default:
		return disk.WriteFile(file, []byte(edited), 0o644)
	}
}

// findExclude returns the work tree that a folder lies in and its exclude file, or
// no file. Linked work trees share that of the main one.
func findExclude(dir string) (top, file string) {
	top, _, ok := gitdir.WorkTree(dir)
	if !ok {
		return "", ""
	}
	_, repository := gitdir.Of(top)
	// A project may be a stranger's, whose pointers and links lead to any file of the user's.
	file = filepath.Join(resolve(repository), "info", "exclude")
	if _, err := os.Readlink(file); err == nil || resolve(file) != file || !disk.Exists(filepath.Join(repository, "HEAD")) {
		return "", ""
	}
	return top, file
}

// literalPattern returns the pattern for one path from the top of a work tree.
func literalPattern(name string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?", "\r", "?").Replace(filepath.ToSlash(name))
}

// withBlock replaces one project's patterns. A new block goes first, where the
// user's own lines overrule it and a last line with no end is not disturbed.
func withBlock(text, tag string, patterns []string) string {
	first, last := "# agentpkg link "+tag+": start", "# agentpkg link "+tag+": end"
	after := strings.TrimPrefix(text, "\ufeff")
	before := text[:len(text)-len(after)]
	if head, block, found := strings.Cut(text, first); found {
		if _, tail, closed := strings.Cut(block, last); closed {
			before, after = head, strings.TrimPrefix(strings.TrimPrefix(tail, "\r"), "\n")
		}
	}
	if len(patterns) == 0 {
		return before + after
	}
	return before + first + "\n" + strings.Join(patterns, "\n") + "\n" + last + "\n" + after
}
