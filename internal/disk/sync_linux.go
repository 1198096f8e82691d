package disk

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// syncKiB is roughly how much can be written out in the time that one file's sync takes.
const syncKiB = 512

// syncAtOnce flushes dir's whole file system, if that is cheaper than syncing so
// many files. It is several times cheaper, unless much else waits to be written.
func syncAtOnce(dir string, files int) (tried bool, err error) {
	// A FUSE file system is told of each file's sync, but not of this one.
	var system unix.Statfs_t
	if unix.Statfs(dir, &system) != nil || system.Type == unix.FUSE_SUPER_MAGIC {
		return false, nil
	}
	memory, _ := os.ReadFile("/proc/meminfo") // Without it, nothing is known to wait.
	if unwrittenKiB(string(memory)) > files*syncKiB {
		return false, nil
	}
	file, err := os.Open(dir)
	if err != nil {
		return true, err
	}
	defer file.Close()
	err = unix.Syncfs(int(file.Fd()))
	return !errors.Is(err, errors.ErrUnsupported), err
}

func unwrittenKiB(meminfo string) (total int) {
	for _, field := range []string{"\nDirty:", "\nWriteback:"} {
		var size int
		_, rest, _ := strings.Cut(meminfo, field)
		_, _ = fmt.Sscan(rest, &size)
		total += size
	}
	return total
}

// release starts writing a file out, and frees the pages that have been. It is only
// advice: a failure to write shows at the sync.
func release(file *os.File) { _ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) }
