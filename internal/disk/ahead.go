package disk

import (
	"sync"

	"golang.org/x/sync/errgroup"
)

// aheadFiles is how many files are worth a sync of their own.
const aheadFiles = 200

// An Ahead keeps the disk busy while a large tree is being written, so that
// [SyncTree] has less to wait for. It is safe for concurrent use.
type Ahead struct {
	mu      sync.Mutex
	files   int
	running bool
	syncs   errgroup.Group
}

// Wrote counts files under dir, and now and then starts a sync in the background.
func (a *Ahead) Wrote(dir string, files int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.files += files
	if a.files < aheadFiles || a.running {
		return
	}
	files, a.files, a.running = a.files, 0, true
	a.syncs.Go(func() error {
		_, err := syncAtOnce(dir, files)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.running = false
		return err
	})
}

// Wait returns the first failure of those syncs, which no later sync would report.
func (a *Ahead) Wait() error { return a.syncs.Wait() }
