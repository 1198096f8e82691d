//go:build unix

package stamp

import (
	"errors"

	"golang.org/x/sys/unix"
)

// A Folder stamps the paths under it, without looking up its own path each time.
type Folder struct {
	descriptor int
	// prefix is the folder's path, when it could not be opened.
	prefix string
}

// Open returns the folder that dir leads to. Close it afterwards.
func Open(dir string) Folder {
	descriptor, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return Folder{unix.AT_FDCWD, dir + "/"}
	}
	return Folder{descriptor: descriptor}
}

// Close releases the folder.
func (f Folder) Close() {
	if f.prefix == "" {
		_ = unix.Close(f.descriptor) // Nothing was written.
	}
}

// Of returns the stamp of a slash path under the folder. Follow says whether to
// follow a final link.
func (f Folder) Of(name string, follow bool) Stamp { return take(f.descriptor, f.prefix+name, follow) }

// Of returns the stamp of the file that name leads to.
func Of(name string) Stamp { return take(unix.AT_FDCWD, name, true) }

// OfLink is Of, but does not follow a final link.
func OfLink(name string) Stamp { return take(unix.AT_FDCWD, name, false) }

func take(folder int, name string, follow bool) Stamp {
	flags := unix.AT_SYMLINK_NOFOLLOW
	if follow {
		flags = 0
	}
	var info unix.Stat_t
	err := unix.Fstatat(folder, name, &info, flags)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(folder, name, &info, flags)
	}
	if err != nil {
		return Stamp{}
	}
	return Stamp{info.Size, info.Mtim.Nano(), info.Ctim.Nano(), info.Ino}
}
