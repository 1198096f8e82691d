//go:build amd64 || arm64

package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// This executable runs twice on the way to the program, with the role and the
// policy as its first arguments. The supervisor stays outside the sandbox, where
// the program cannot trace it. Its child confines itself and becomes the program.
const (
	self           = "/proc/self/exe"
	roleSupervisor = "--sandbox-supervisor"
	roleConfined   = "--sandbox-confined"
	// roleMounting is roleConfined in a mount namespace of its own.
	roleMounting = "--sandbox-mounting"
)

const (
	// failureFD receives the reason why the program did not start.
	failureFD = 3
	// lifelineFD closes when the supervisor is to end the program.
	lifelineFD = 4
)

// Enter takes over the process if [Run] started it, and otherwise returns at once.
func Enter() {
	if len(os.Args) < 3 {
		return
	}
	var status int
	var err error
	switch role := os.Args[1]; role {
	case roleSupervisor:
		status, err = supervise()
	case roleConfined, roleMounting:
		var rules policy
		if err = json.Unmarshal([]byte(os.Args[2]), &rules); err == nil {
			err = become(os.Args[3:], rules, role == roleMounting)
		}
	default:
		return
	}
	if err != nil {
		_, _ = unix.Write(failureFD, []byte(err.Error())) // The status is all that is left to say it with.
		status = 127
	}
	os.Exit(status)
}

func run(ctx context.Context, command Command, rules policy, stdout, stderr io.Writer) (int, error) {
	encoded, err := json.Marshal(rules)
	if err != nil {
		return 0, err
	}
	failures, failuresEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer failures.Close()
	defer failuresEnd.Close()
	lifelineEnd, lifeline, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer lifeline.Close()
	defer lifelineEnd.Close()
	defer context.AfterFunc(ctx, func() { lifeline.Close() })()

	cmd := &exec.Cmd{
		Path: self, Args: append([]string{os.Args[0], roleSupervisor, string(encoded)}, command.Argv...),
		Env: command.Env, Dir: rules.Write[0], Stdin: command.Stdin, Stdout: stdout, Stderr: stderr,
		ExtraFiles: []*os.File{failuresEnd, lifelineEnd},
		// A session of its own has no terminal to type into.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, fmt.Errorf("cannot start the sandbox: %w", err)
	}
	failuresEnd.Close()
	if failure, _ := io.ReadAll(failures); len(failure) > 0 {
		return 0, errors.New(string(failure))
	}
	return cmd.ProcessState.ExitCode(), nil
}

// supervise runs the program, and leaves none of its descendants behind.
func supervise() (int, error) {
	unix.CloseOnExec(lifelineFD)
	// Orphans come to us, even those that left the process group.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("cannot keep track of a program's children: %w", err)
	}
	start := func(role string, attributes *syscall.SysProcAttr) (*os.Process, error) {
		attributes.Setpgid = true
		pid, err := syscall.ForkExec(self, append([]string{os.Args[0], role}, os.Args[2:]...),
			&syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2, failureFD}, Sys: attributes})
		if err != nil {
			return nil, err
		}
		return os.FindProcess(pid)
	}
	program, err := start(roleMounting, &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	})
	if err != nil { // Containers and some distributions allow no user namespace.
		program, err = start(roleConfined, &syscall.SysProcAttr{})
	}
	if err != nil {
		return 0, fmt.Errorf("cannot start the sandbox: %w", err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline")) // However it ends, it is time.
		_ = program.Kill()
	}()
	state, err := program.Wait()
	killChildren()
	if err != nil {
		return 0, err
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return state.ExitCode(), nil
}

// killChildren ends our children, and theirs as they become ours.
func killChildren() {
	for {
		reaped, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if reaped > 0 {
			continue
		}
		stats, _ := filepath.Glob("/proc/[0-9]*/stat") // The pattern is valid.
		for _, name := range stats {
			stat, _ := os.ReadFile(name) // It may have exited.
			// The parent follows the state, which follows the name in brackets.
			fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
			pid, err := strconv.Atoi(filepath.Base(filepath.Dir(name)))
			if err == nil && len(fields) > 1 && string(fields[1]) == strconv.Itoa(os.Getpid()) {
				_ = unix.Kill(pid, unix.SIGKILL) // Until we reap it, the number is still its own.
			}
		}
	}
}
