//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// leastLandlock is the first version that can stop a file from being truncated.
const leastLandlock = 3

// become confines this process and replaces it with the program. With no program
// it only proves that it could.
func become(argv []string, rules policy, mayMount bool) error {
	// The filter and the capabilities belong to the thread that calls exec.
	runtime.LockOSThread()
	unix.CloseOnExec(failureFD)
	switch version, err := ll.LandlockGetABIVersion(); {
	case err != nil:
		return fmt.Errorf("the kernel offers no Landlock: %w", err)
	case version < leastLandlock:
		return fmt.Errorf("the kernel has version %d of Landlock, and the sandbox needs %d, which came with Linux 6.2", version, leastLandlock)
	}
	readOnly := mayMount && mountReadOnly(rules.Write) == nil
	if err := os.Chdir(rules.Write[0]); err != nil { // It may be on a new mount.
		return err
	}
	if err := restrictFiles(rules); err != nil {
		return fmt.Errorf("cannot restrict files: %w", err)
	}
	if err := restrictCalls(readOnly); err != nil {
		return fmt.Errorf("cannot shut off the network with seccomp: %w", err)
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("cannot drop capabilities: %w", err)
	}
	if len(argv) == 0 {
		return nil
	}
	program, err := exec.LookPath(argv[0])
	if failure, ok := errors.AsType[*exec.Error](err); ok {
		err = failure.Err
	} else {
		err = unix.Exec(program, argv, os.Environ())
	}
	return fmt.Errorf("cannot run `%s`: %w", argv[0], err)
}

// mountReadOnly makes every mount read-only but those of the writable folders.
// Landlock guards what a file holds, but not its mode, owner or times.
func mountReadOnly(writable []string) error {
	everywhere := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Propagation: unix.MS_PRIVATE}); err != nil {
		return err
	}
	for _, dir := range writable {
		if err := unix.Mount(dir, dir, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, everywhere)
	for _, dir := range writable {
		err = errors.Join(err, unix.MountSetattr(unix.AT_FDCWD, dir, 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}))
	}
	return err
}

// restrictFiles also shuts off signals to other processes, from Linux 6.12.
func restrictFiles(rules policy) error {
	granted := []landlock.Rule{
		landlock.RWDirs(rules.Write...).WithRefer(),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full").IgnoreIfMissing(),
	}
	// The rest of /proc would show other programs' command lines.
	facts := []string{"/dev/random", "/dev/urandom", "/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu"}
	for _, name := range append(facts, rules.Read...) {
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			granted = append(granted, landlock.RODirs(name).IgnoreIfMissing())
		} else if err == nil {
			granted = append(granted, landlock.ROFiles(name).IgnoreIfMissing())
		}
	}
	return landlock.V9.BestEffort().Restrict(granted...)
}
