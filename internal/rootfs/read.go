package rootfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/agentpkg/agentpkg/internal/limits"
)

// ReadFile reads the regular file that name resolves to from dir. A file over
// the limit is refused by its size, before it is read.
func ReadFile(fsys fs.FS, dir, name string, limit limits.Limit) ([]byte, error) {
	resolved, info, err := Resolve(fsys, dir, name)
	if err != nil {
		return nil, err
	}
	if err := checkReadable(info, limit); err != nil {
		return nil, &fs.PathError{Op: "read", Path: path.Join(dir, name), Err: err}
	}
	file, err := fsys.Open(resolved)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readSized(file, info.Size())
}

// ReadPath is ReadFile for a path on disk, which may lead anywhere. It refuses
// with a bare ErrNotRegular or limits.ErrExceeded.
func ReadPath(name string, limit limits.Limit) ([]byte, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if err := checkReadable(info, limit); err != nil {
		return nil, err
	}
	file, err := OpenPath(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Another file may have been renamed over the one that was measured.
	if info, err = file.Stat(); err == nil {
		err = checkReadable(info, limit)
	}
	if err != nil {
		return nil, err
	}
	return readSized(file, info.Size())
}

// OpenPath is os.Open with O_NONBLOCK, so that it never waits for the other end of
// a pipe. That also spares package os four system calls for each file.
func OpenPath(name string) (*os.File, error) {
	return os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func checkReadable(info fs.FileInfo, limit limits.Limit) error {
	if !info.Mode().IsRegular() {
		return ErrNotRegular
	}
	return limit.Check(info.Size())
}

func readSized(file io.Reader, size int64) ([]byte, error) {
	data := make([]byte, size)
	n, err := io.ReadFull(file, data)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = nil // The file was shortened since it was measured.
	}
	return data[:n], err
}
