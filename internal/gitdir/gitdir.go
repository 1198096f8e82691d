// Package gitdir finds where a git repository keeps its own files.
package gitdir

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/agentpkg/agentpkg/internal/disk"
)

// IsBare reports whether dir is a repository without a work tree.
func IsBare(dir string) bool {
	return disk.Exists(filepath.Join(dir, "HEAD")) && disk.Exists(filepath.Join(dir, "objects")) && disk.Exists(filepath.Join(dir, "refs"))
}

// WorkTree finds the repository that dir lies in, and the slash path to dir from there.
func WorkTree(dir string) (top, within string, ok bool) {
	for top = dir; !disk.Exists(filepath.Join(top, ".git")); top = filepath.Dir(top) {
		if top == filepath.Dir(top) {
			return "", "", false
		}
	}
	within, err := filepath.Rel(top, dir)
	if within == "." {
		within = ""
	}
	return top, filepath.ToSlash(within), err == nil
}

// Of returns the folder with a repository's HEAD, and the one with its refs
// and objects. They differ in a linked worktree.
func Of(top string) (own, common string) {
	follow := func(dir, file, prefix, otherwise string) string {
		data, err := os.ReadFile(filepath.Join(dir, file))
		target := filepath.FromSlash(strings.TrimSpace(strings.TrimPrefix(string(data), prefix)))
		if err != nil {
			return otherwise
		} else if filepath.IsAbs(target) {
			return target
		}
		return filepath.Join(dir, target)
	}
	own = top
	if disk.Exists(filepath.Join(top, ".git")) {
		own = follow(top, ".git", "gitdir:", filepath.Join(top, ".git"))
	}
	return own, follow(own, "commondir", "", own)
}
