package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrLocked is TryLock's answer when another process holds the lock.
var ErrLocked = errors.New("locked by another process")

// Lock waits for an exclusive lock between processes. The lock file exists only
// while it is held, or after its holder was killed, so it leaves no litter.
func Lock(ctx context.Context, name string) (unlock func(), err error) {
	for wait := time.Millisecond; ; wait = min(2*wait, 20*time.Millisecond) {
		if unlock, err := TryLock(name); !errors.Is(err, ErrLocked) {
			return unlock, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for `%s`: %w", name, context.Cause(ctx))
		case <-time.After(wait):
		}
	}
}

// TryLock is Lock without the wait.
func TryLock(name string) (unlock func(), err error) {
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("`%s` should be a lock file, but is a link or a folder", name)
	}
	lock := flock.New(name)
	var locked bool
	// The last holder may be removing the folder as it leaves.
	for range 5 {
		if err = os.MkdirAll(filepath.Dir(name), 0o755); err == nil {
			locked, err = lock.TryLock()
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, ErrLocked
	}
	// The last holder may have removed the file between our open and our lock.
	held, heldErr := lock.Stat()
	named, namedErr := os.Stat(name)
	if heldErr != nil || namedErr != nil || !os.SameFile(held, named) {
		_ = lock.Close()
		return nil, ErrLocked
	}
	return func() {
		err := os.Remove(name)
		_ = lock.Close()
		if err != nil {
			// Windows removes only files that nobody has open, which is as safe.
			_ = os.Remove(name)
		}
	}, nil
}
