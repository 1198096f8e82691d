package install

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
)

// commit fails as a whole only before the first package is touched. From there
// on it is not interrupted, and a plugin that cannot be swapped fails alone.
func (t *transaction) commit(ctx context.Context, changes []change) error {
	if !slices.ContainsFunc(changes, func(c change) bool { return c.action != leave || c.relock }) {
		return nil
	}
	reached("staged")
	t.hideFromGit()
	files := 0
	for i := range changes {
		c := &changes[i]
		files += c.files
		if c.backUp && c.action != leave {
			var err error
			if c.Backup, err = t.backUp(c.Name); err != nil {
				c.fail(Failed, fmt.Errorf("backing it up: %w", err))
			}
		}
	}
	if err := t.writeJournal(changes); err != nil {
		return err
	}
	if disk.Exists(t.work) {
		if err := errors.Join(disk.SyncTree(t.work, files), t.ahead.Wait()); err != nil {
			return err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	reached("synced")
	for i := range changes {
		if c := &changes[i]; c.action != leave {
			if err := t.apply(c); err != nil {
				c.fail(Failed, explainRename(err))
			}
			reached("applied")
		}
	}
	return nil
}

// hideFromGit keeps a project's plugins, which its lockfile restores, out of its commits.
func (t *transaction) hideFromGit() {
	holder := filepath.Dir(t.Dir)
	if name := filepath.Join(holder, ".gitignore"); t.Lockfile != "" && holder != t.project() && !disk.Exists(name) {
		_ = disk.WriteFile(name, []byte("*\n"), 0o644) // A courtesy, not worth failing for.
	}
}

func (t *transaction) apply(c *change) error {
	installed := t.Path(c.Name)
	// Staging and syncing take time, in which someone may have saved a file.
	if c.seen != nil && !c.seen.stillFits(installed) {
		var err error
		if c.Backup, err = t.backUp(c.Name); err != nil {
			return fmt.Errorf("backing it up: %w", err)
		}
	}
	switch c.action {
	case repin:
		return disk.Rename(filepath.Join(t.work, pinsDir, c.Name), filepath.Join(installed, ReceiptFile))
	case takeOut:
		return t.moveTo(goneDir, c.Name)
	default:
		staged := filepath.Join(t.work, newDir, c.Name)
		if c.Outcome != Installed {
			if exchange(staged, installed) {
				return nil
			}
			// If the second rename never happens, settle puts the old package back.
			if err := t.moveTo(asideDir, c.Name); err != nil {
				return err
			}
			reached("set aside")
		}
		return disk.Rename(staged, installed)
	}
}

func (t *transaction) moveTo(folder, name string) error {
	to, err := t.place(folder, name)
	if err != nil {
		return err
	}
	return disk.Rename(t.Path(name), to)
}

func explainRename(err error) error {
	if runtime.GOOS == "windows" {
		return fault.WithHint(err, "close whatever has its folder open, most likely an agent that runs its MCP server, and try again")
	}
	return err
}
