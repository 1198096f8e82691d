package prefault

import (
	"runtime"
	"syscall"
	"unsafe"
)

const (
	// populateWrite is MADV_POPULATE_WRITE. Package unix would be initialised too late.
	populateWrite = 23
	// A step is short, so that the pages that are needed first come first.
	step, ahead = 128 << 10, 3 << 20
)

// frontier is large enough to get pages of its own, at the end of the heap so far.
var frontier []byte

func init() {
	if runtime.GOMAXPROCS(0) == 1 {
		return
	}
	frontier = make([]byte, 40<<10)
	start := uintptr(unsafe.Pointer(unsafe.SliceData(frontier)))
	go func() {
		for at := start; at < start+ahead; at += step {
			// It fails where the heap's mapping ends, and before Linux 5.14.
			if _, _, err := syscall.RawSyscall(syscall.SYS_MADVISE, at, step, populateWrite); err != 0 {
				return
			}
		}
	}()
}
