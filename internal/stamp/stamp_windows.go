package stamp

import (
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A Folder stamps the paths under it.
type Folder struct{ dir string }

// Open returns the folder that dir leads to. Close it afterwards.
func Open(dir string) Folder { return Folder{dir} }

// Close releases the folder.
func (Folder) Close() {}

// Of returns the stamp of a slash path under the folder. Follow says whether to
// follow a final link.
func (f Folder) Of(name string, follow bool) Stamp {
	if follow {
		return Of(filepath.Join(f.dir, name))
	}
	return OfLink(filepath.Join(f.dir, name))
}

// Of returns the stamp of the file that name leads to.
func Of(name string) Stamp { return take(name, 0) }

// OfLink is Of, but does not follow a final link.
func OfLink(name string) Stamp { return take(name, windows.FILE_FLAG_OPEN_REPARSE_POINT) }

// basicInfo is FILE_BASIC_INFO, the only source of a file's change time.
type basicInfo struct {
	_, _             windows.Filetime
	written, changed windows.Filetime
	_                uint64
}

func take(name string, flags uint32) Stamp {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return Stamp{}
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	file, err := windows.CreateFile(wide, windows.FILE_READ_ATTRIBUTES, share, nil, windows.OPEN_EXISTING, flags|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return Stamp{}
	}
	defer windows.CloseHandle(file)
	var info windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(file, &info) != nil {
		return Stamp{}
	}
	s := Stamp{
		Size:     int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		Modified: info.LastWriteTime.Nanoseconds(),
		Changed:  info.LastWriteTime.Nanoseconds(),
		Inode:    uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
	}
	var basic basicInfo
	err = windows.GetFileInformationByHandleEx(file, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	if err == nil && basic.changed != (windows.Filetime{}) {
		s.Changed = basic.changed.Nanoseconds()
	}
	return s
}
