package install

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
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
	// realDir is the store's folder, with no links in its path.
	realDir func() string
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
	// seen is the installed package's outline from before it was examined, and
	// unseen says why a part of it is missing.
	seen   outline
	unseen error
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
	t.realDir = sync.OnceValue(func() string { return realPath(s.Dir) })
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

// knownNames lists what is installed or locked, sorted.
func (t *transaction) knownNames() ([]string, error) {
	names, err := t.Names()
	if t.locked != nil {
		names = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(t.locked.Plugins)))))
	}
	return names, err
}

func (t *transaction) lockEntry(name string) (lockEntry, bool) {
	if t.locked == nil {
		return lockEntry{}, false
	}
	entry, listed := t.locked.Plugins[name]
	return entry, listed
}
