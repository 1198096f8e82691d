package install

import (
	"context"
	"errors"
	"slices"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// Remove takes the named plugins out of the store and the lockfile. One that
// holds edits or was made by hand is backed up first. Of a package that is a
// link, only the link goes.
func (s *Store) Remove(ctx context.Context, names []string, options Options) ([]Result, error) {
	remove := func(t *transaction) ([]change, error) {
		known, err := t.knownNames()
		if err != nil {
			return nil, err
		}
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		changes := make([]change, len(names))
		parallel.Each(len(names), func(i int) {
			c := &changes[i]
			c.Name = names[i]
			if _, found := slices.BinarySearch(known, c.Name); !found {
				c.fail(Failed, NotInstalled(c.Name, known))
				return
			}
			t.stageRemoval(c)
			_, c.relock = t.lockEntry(c.Name)
		})
		return changes, nil
	}
	if s.Lockfile == "" {
		return s.run(ctx, options, remove)
	}
	// A lockfile that cannot be read is left as it is, and does not stop a removal.
	_, lockErr := readLockfile(s.Lockfile)
	if lockErr != nil {
		if err := s.checkProject(); err != nil {
			return nil, err
		}
		s = &Store{Dir: s.Dir, BackupDir: s.BackupDir, Waiting: s.Waiting}
	}
	results, err := s.run(ctx, options, remove)
	return results, errors.Join(err, lockErr)
}

func (t *transaction) stageRemoval(c *change) {
	c.Outcome = Removed
	if installed := t.Path(c.Name); disk.Exists(installed) {
		receipt, _ := readReceipt[receiptFile](installed) // A damaged receipt must not block its own cure.
		if receipt != nil {
			c.Receipt = &receipt.Receipt
		}
		c.seen, c.unseen = outlineOf(installed)
		c.action, c.backUp = takeOut, !isLink(installed) && c.holdsWork(installed, receipt)
	}
}
