//go:build unix

package stamp

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Of returns the stamp of the file that name leads to.
func Of(name string) Stamp { return take(name, 0) }

// OfLink is Of, except that it does not follow a final link.
func OfLink(name string) Stamp { return take(name, unix.AT_SYMLINK_NOFOLLOW) }

func take(name string, flags int) Stamp {
	var info unix.Stat_t
	err := unix.Fstatat(unix.AT_FDCWD, name, &info, flags)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(unix.AT_FDCWD, name, &info, flags)
	}
	if err != nil {
		return Stamp{}
	}
	return Stamp{info.Size, info.Mtim.Nano(), info.Ctim.Nano(), info.Ino}
}
