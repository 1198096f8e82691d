package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
)

// While a write lasts, the plugins folder also holds:
//
//	.agentpkg-lock
//	.agentpkg-work/new/<name>     staged; after an exchange, the old package
//	.agentpkg-work/aside/<name>   the old package, between two renames
//	.agentpkg-work/gone/<name>    a removed package
//	.agentpkg-work/pins/<name>    a new receipt for unchanged files
//	.agentpkg-work/journal.json   what the lockfile is to say
const (
	lockName    = ".agentpkg-lock"
	workName    = ".agentpkg-work"
	newDir      = "new"
	asideDir    = "aside"
	goneDir     = "gone"
	pinsDir     = "pins"
	journalName = "journal.json"
)

// reached is called between the steps of a write. Tests stop the process in it.
var reached = func(string) {}

// exchange is a variable so that tests can take the path of systems without it.
var exchange = disk.Exchange

// A transaction is one batch of changes under the store's lock.
type transaction struct {
	*Store
	Options
	work   string
	unlock func()
	// locked is the lockfile as it was at the start; nil for a store without one.
	locked *lockfile
	ahead  disk.Ahead
}

// An action is how a change is committed.
type action int

const (
	leave action = iota
	swapIn
	repin
	takeOut
)

// A change is one plugin's part of a transaction, staged but not yet committed.
type change struct {
	Result
	action action
	backUp bool
	// seen is the installed package's outline from before it was examined.
	seen outline
	// checked says that the receipt was made from, or compared with, the source.
	checked bool
	// files is how many were staged.
	files int
	// relock says that the lockfile is to hold entry, or nothing if that is nil.
	relock bool
	entry  *lockEntry
}

func (c *change) fail(outcome Outcome, err error) {
	if errors.Is(err, syscall.ENOSPC) {
		err = fault.WithHint(err, "free some disk space, and run the command again")
	}
	c.Outcome, c.Err, c.action, c.relock = outcome, err, leave, false
}

// begin takes the lock and clears what a crash left. A dry run takes no lock,
// and stages in the system's temporary folder.
func (s *Store) begin(ctx context.Context, options Options) (t *transaction, err error) {
	if err := s.checkProject(); err != nil {
		return nil, err
	}
	t = &transaction{Store: s, Options: options, work: filepath.Join(s.Dir, workName), unlock: func() {}}
	if options.DryRun {
		t.work, err = os.MkdirTemp("", "agentpkg-")
	} else if t.unlock, err = s.lock(ctx); err == nil {
		reached("locked")
		if err = s.settle(); err != nil {
			t.unlock()
		}
	}
	if err != nil {
		return nil, err
	}
	if s.Lockfile != "" {
		if t.locked, err = readLockfile(s.Lockfile); err != nil {
			return nil, errors.Join(err, t.end())
		}
	}
	return t, nil
}

func (s *Store) lock(ctx context.Context) (unlock func(), err error) {
	var missing []string
	for dir := s.Dir; !disk.Exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		missing = append(missing, dir)
	}
	name := filepath.Join(s.Dir, lockName)
	release, err := disk.TryLock(name)
	if errors.Is(err, disk.ErrLocked) {
		if s.Waiting != nil {
			s.Waiting()
		}
		release, err = disk.Lock(ctx, name)
	}
	return func() {
		release()
		// Folders that were made only to hold the lock go with it.
		for _, dir := range missing {
			_ = os.Remove(dir) // It fails for one that has come to hold something.
		}
	}, err
}

// end finishes exactly as recovery from a crash would, so that path is always in use.
func (t *transaction) end() error {
	defer t.unlock()
	_ = t.ahead.Wait() // It matters only to a commit.
	if t.DryRun {
		return disk.RemoveTree(t.work)
	}
	return t.settle()
}

// place returns the path for a plugin in one of the work folders, which it makes.
func (t *transaction) place(folder, name string) (string, error) {
	return filepath.Join(t.work, folder, name), os.MkdirAll(filepath.Join(t.work, folder), 0o755)
}

// run carries out one batch: prepare stages the changes, and they are committed.
func (s *Store) run(ctx context.Context, options Options, prepare func(*transaction) ([]change, error)) ([]Result, error) {
	t, err := s.begin(ctx, options)
	if err != nil {
		return nil, err
	}
	changes, err := prepare(t)
	if err == nil {
		err = context.Cause(ctx)
	}
	if err == nil && !t.DryRun {
		err = t.commit(ctx, changes)
	}
	if err != nil {
		return nil, errors.Join(err, t.end())
	}
	results := make([]Result, len(changes))
	for i, c := range changes {
		results[i] = c.Result
		if c.checked && c.Err == nil && !t.DryRun {
			t.vouch(c.Name)
		}
	}
	return results, t.end()
}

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
	if c.seen != nil && c.action != repin && !maps.Equal(c.seen, outlineOf(installed)) {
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
