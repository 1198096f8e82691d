//go:build amd64 || arm64

package sandbox

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// outwardCalls reach the network or other processes, by ways that Landlock leaves
// open on some kernels or all.
var outwardCalls = []uint32{
	unix.SYS_SOCKET, unix.SYS_IO_URING_SETUP,
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
	unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
	unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
}

// metadataCalls change a file's mode, owner, times or attributes.
var metadataCalls = []uint32{
	unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT,
	unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
	unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
}

// restrictCalls installs a seccomp filter. Unless the mounts are read-only, it has
// to refuse changes of metadata everywhere, since a filter cannot read a path.
func restrictCalls(readOnly bool) error {
	const (
		// These are offsets in the kernel's seccomp_data.
		number, architecture, firstArgument, secondArgument = 0, 4, 16, 24
		// x32 marks the calls of a second table, with other numbers.
		x32        = 0x40000000
		socketType = 0xf
	)
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	skip := func(test uint16, value uint32, ifSo, ifNot uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifSo, Jf: ifNot}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	refuse := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}

	filter := []unix.SockFilter{
		load(architecture), skip(unix.BPF_JEQ, auditArch, 1, 0), refuse,
		load(number), skip(unix.BPF_JGE, x32, 0, 1), refuse,
	}
	refused := outwardCalls
	if !readOnly {
		refused = slices.Concat(outwardCalls, metadataCalls, oldMetadataCalls)
	}
	for _, call := range refused {
		filter = append(filter, skip(unix.BPF_JEQ, call, 0, 1), refuse)
	}
	// Runtimes talk to their children over pairs of Unix stream sockets. One of a
	// datagram pair could also send to any other address.
	filter = append(filter,
		skip(unix.BPF_JEQ, unix.SYS_SOCKETPAIR, 1, 0), allow,
		load(firstArgument), skip(unix.BPF_JEQ, unix.AF_UNIX, 1, 0), refuse,
		load(secondArgument), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: socketType},
		skip(unix.BPF_JEQ, unix.SOCK_STREAM, 2, 0), skip(unix.BPF_JEQ, unix.SOCK_SEQPACKET, 1, 0), refuse, allow,
	)
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
