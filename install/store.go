// Package install keeps a plugins folder: it puts plugins in, updates and removes
// them, and records a project's set in a lockfile.
//
//	offer, _ := install.Browse(ctx, fetcher, spec)      // what the source holds
//	plans := offer.Plan(ctx, offer.Candidates, "")      // fetched and converted
//	results, _ := store.Install(ctx, plans, install.Options{})
//
// The folder is the truth. Each package carries its own [Receipt], so one rename
// commits both; a package without one was made by hand, and is never updated or
// pruned.
//
// Every write takes the folder's lock, stages beside the packages, loads what it
// staged, syncs, and swaps. Whenever the process stops, each plugin is wholly old
// or wholly new, and [Store.Recover] or the next write clears what is left.
//
// Nothing that a person wrote is lost. An update keeps added files, and edits to
// files that upstream did not change; it stops where both sides changed a file.
// Edited or hand-made content that has to go is first copied to the backup folder.
//
// One plugin's failure never touches another's: it is reported in its [Result],
// and the rest of the batch goes on. Installing never runs anything.
package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
)

// A Store is one plugins folder.
type Store struct {
	// Dir holds the packages, each in a folder of its name.
	Dir string
	// BackupDir receives edited and hand-made content before it is replaced or removed.
	BackupDir string
	// Lockfile, if set, is kept in step with the folder, and makes the folder that
	// it lies in a project: something cloned, which is not trusted to lead elsewhere.
	Lockfile string
	// VouchDir, outside the project, remembers which of its receipts were written
	// here. Without it, one that came with a clone is believed.
	VouchDir string
	// Waiting, if set, is called when another process holds the lock.
	Waiting func()
}

// ErrNotInstalled is in the chain of the error for a name that the store lacks.
var ErrNotInstalled = errors.New("is not installed")

// Path returns the folder of a plugin. It stays the same across updates.
func (s *Store) Path(name string) string { return filepath.Join(s.Dir, name) }

// Names lists the packages, sorted. Files and dot-folders are not packages.
func (s *Store) Names() ([]string, error) {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && (entry.IsDir() || rootfs.IsLink(entry.Type())) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// NotInstalled returns the error for a name that is not among those installed.
func NotInstalled(name string, installed []string) error {
	return fault.WithHint(fmt.Errorf("`%s` %w", name, ErrNotInstalled), "%s", text.DidYouMean(name, installed, "`agentpkg list` shows what is"))
}

// project returns the folder of the lockfile, or "".
func (s *Store) project() string {
	if s.Lockfile == "" {
		return ""
	}
	return filepath.Dir(s.Lockfile)
}

// checkProject refuses a project whose links would send our writes elsewhere.
func (s *Store) checkProject() error {
	project := s.project()
	if project == "" {
		return nil
	}
	names := []string{s.Lockfile}
	for dir := s.Dir; dir != project && rootfs.Contains(project, dir); dir = filepath.Dir(dir) {
		names = append(names, dir)
	}
	for _, name := range names {
		if isLink(name) {
			return fault.WithHint(fmt.Errorf("`%s` is a link, and a project's plugins must stay inside it", name), "remove the link")
		}
	}
	return nil
}

func isLink(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && rootfs.IsLink(info.Mode())
}
