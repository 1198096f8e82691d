//go:build unix

package host

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A family is a server and whatever it starts: one process group.
type family struct {
	mu sync.Mutex
	// group is 0 once released, as the number may then come to mean another.
	group int
	guard *exec.Cmd
}

// guardScript kills its own process group when its input closes, which happens
// however we end, even by SIGKILL.
const guardScript = `trap '' HUP INT TERM; read _; kill -s KILL 0`

func startFamily(cmd *exec.Cmd) (*family, error) {
	f := &family{}
	guard := &exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", guardScript}, Env: []string{}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}
	// A system with no shell goes without a guard. The command keeps the pipe open.
	if _, err := guard.StdinPipe(); err == nil && guard.Start() == nil {
		f.guard, f.group = guard, guard.Process.Pid
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.group}
	if err := cmd.Start(); err != nil {
		f.release()
		return nil, err
	}
	if f.guard == nil {
		f.group = cmd.Process.Pid
	}
	return f, nil
}

// terminate asks the family to exit.
func (f *family) terminate() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.signal(syscall.SIGTERM)
}

// release kills what is left of the family.
func (f *family) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.signal(syscall.SIGKILL)
	f.group = 0
	if f.guard != nil {
		_ = f.guard.Wait() // It was killed just now.
	}
}

func (f *family) signal(signal syscall.Signal) {
	if f.group != 0 {
		_ = syscall.Kill(-f.group, signal) // They may all have exited.
	}
}

func become(cmd *exec.Cmd) error {
	if err := os.Chdir(cmd.Dir); err != nil {
		return err
	}
	return startError(cmd, syscall.Exec(cmd.Path, cmd.Args, cmd.Env))
}
