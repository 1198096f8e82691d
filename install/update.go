package install

import (
	"context"
	"errors"
	"slices"

	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// Update brings the named plugins, or all that have a source, to what their
// sources hold now. Content decides what is new, never a version. Each
// repository is asked once, and different ones at the same time.
func (s *Store) Update(ctx context.Context, fetcher *source.Fetcher, names []string, options Options) ([]Result, error) {
	if fetcher.Offline {
		return nil, errors.New("an offline fetcher cannot tell what is current")
	}
	return s.run(ctx, options, func(t *transaction) ([]change, error) {
		known, err := t.knownNames()
		if err != nil {
			return nil, err
		}
		named := len(names) > 0
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		if !named {
			names = known
		}
		changes, jobs := make([]change, len(names)), make([]*job, len(names))
		parallel.Each(len(names), func(i int) {
			changes[i].Name = names[i]
			if _, found := slices.BinarySearch(known, names[i]); !found {
				changes[i].fail(Failed, NotInstalled(names[i], known))
				return
			}
			jobs[i] = t.updateJob(&changes[i])
		})
		t.refetch(ctx, fetcher, slices.DeleteFunc(jobs, func(j *job) bool { return j == nil }))
		return slices.DeleteFunc(changes, func(c change) bool {
			return c.Outcome == Skipped && !named && (c.Receipt == nil || c.Receipt.Embedded())
		}), nil
	})
}

// updateJob returns nil when the change's outcome is already settled.
func (t *transaction) updateJob(c *change) *job {
	receipt, err := ReadReceipt(t.Path(c.Name))
	if err != nil {
		c.fail(Failed, err)
		return nil
	}
	c.Receipt = receipt
	entry, listed := t.lockEntry(c.Name)
	j := &job{change: c, terms: terms{installed: receipt, fromLockfile: listed}}
	switch {
	case receipt == nil && disk.Exists(t.Path(c.Name)), receipt != nil && receipt.Embedded():
		c.Outcome = Skipped
		return nil
	case listed:
		// In a project the lockfile is the authority: a teammate may have changed it.
		if j.origin, err = entry.origin(t.project()); err != nil {
			c.fail(Unreachable, err)
			return nil
		}
		if !entry.matches(receipt, t.project()) || !t.wrote(c.Name) {
			j.installed = nil
		}
	case t.locked != nil:
		// A receipt that the lockfile does not vouch for may have come with the clone.
		c.Outcome = Skipped
		return nil
	default:
		j.origin = receipt.Origin
	}
	j.origin.Source.Pin, j.origin.Remote.Pin = "", ""
	return j
}
