package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// ErrNoLockfile is Restore's answer when the lockfile does not exist.
var ErrNoLockfile = errors.New("there is no lockfile to restore")

// Restore makes the store hold what its lockfile pins: the same bytes, however
// upstream has moved. It prunes what left the lockfile, refuses a source whose
// digest differs, and never writes the lockfile. What is already in place costs
// no request. Local edits stay, and are named; deleted files come back.
func (s *Store) Restore(ctx context.Context, fetcher *source.Fetcher, options Options) ([]Result, error) {
	if !disk.Exists(s.Lockfile) {
		return nil, ErrNoLockfile
	}
	return s.run(ctx, options, func(t *transaction) ([]change, error) {
		names, err := t.knownNames()
		if err != nil {
			return nil, err
		}
		changes, jobs := make([]change, len(names)), make([]*job, len(names))
		parallel.Each(len(names), func(i int) {
			changes[i].Name = names[i]
			jobs[i] = t.restoreJob(&changes[i])
		})
		t.refetch(ctx, fetcher, slices.DeleteFunc(jobs, func(j *job) bool { return j == nil }))
		return slices.DeleteFunc(changes, func(c change) bool { return c.Outcome == Skipped }), nil
	})
}

// restoreJob returns nil when the change's outcome is already settled.
func (t *transaction) restoreJob(c *change) *job {
	receipt, err := ReadReceipt(t.Path(c.Name))
	c.Receipt = receipt
	entry, listed := t.lockEntry(c.Name)
	j := &job{change: c, terms: terms{fromLockfile: true, digest: entry.Digest}}
	switch {
	case !listed && receipt != nil && receipt.Locked:
		t.stageRemoval(c)
		return nil
	case !listed:
		c.Outcome = Skipped
		return nil
	case err != nil:
		c.fail(Failed, err)
		return nil
	case entry.matches(receipt, t.project()):
		// The pin is right, so edits cannot conflict; only missing files need fetching.
		j.edits = KeepEdits
		edits, err := LocalEdits(t.Path(c.Name))
		if err == nil && len(edits.Deleted) == 0 && t.Edits != Reset && t.wrote(c.Name) {
			c.Outcome, c.Kept = Current, edits.All()
			return nil
		}
	}
	if j.origin, err = entry.origin(t.project()); err != nil {
		c.fail(Failed, fmt.Errorf("its entry in the lockfile cannot be used: %w", err))
		return nil
	}
	return j
}
