package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

// How long a server gets to exit once its input is closed, and once it is asked to.
const (
	exitPatience      = 500 * time.Millisecond
	terminatePatience = 1500 * time.Millisecond
)

// Exec gives this process's standard streams to a stdio server, with nothing in
// between, so vetoes do not apply. On Unix the server takes the process's place,
// and Exec returns only if it cannot. Elsewhere it returns when the server ends.
func (c *Client) Exec() error {
	launch, err := c.resolve()
	if err != nil {
		return c.explain(err)
	}
	cmd, err := command(launch)
	if err == nil {
		err = become(cmd)
	}
	return c.explain(err)
}

// command makes the server's folders, and finds its program.
func command(launch mcpconfig.Launch) (*exec.Cmd, error) {
	folder := launch.Data
	if rootfs.Contains(launch.Data, launch.Dir) {
		folder = launch.Dir
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make its data folder: %w", err)
	}
	if info, err := os.Stat(launch.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("its working folder `%s` does not exist", launch.Dir)
	}
	program, err := exec.LookPath(launch.Command)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fault.WithHint(fmt.Errorf("`%s` is not executable", launch.Command), "make it so with `chmod +x`")
	case err != nil && filepath.IsAbs(launch.Command):
		return nil, fmt.Errorf("there is no program at `%s`", launch.Command)
	case err != nil:
		return nil, fault.WithHint(fmt.Errorf("the program `%s` is not on PATH", launch.Command), "install it, or add its folder to PATH")
	}
	return &exec.Cmd{Path: program, Args: append([]string{launch.Command}, launch.Args...), Env: launch.Env, Dir: launch.Dir}, nil
}

func startError(cmd *exec.Cmd, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot start `%s`: the interpreter that it names is missing", cmd.Args[0])
	}
	return fmt.Errorf("cannot start `%s`: %w", cmd.Args[0], rootfs.Cause(err))
}

// An exitError says that a stdio server is gone.
type exitError struct{ state *os.ProcessState }

func (e *exitError) Error() string {
	if e.state == nil {
		return "closed its output"
	}
	return fmt.Sprintf("stopped (%s)", e.state)
}

// A process is a connection to a stdio server. The SDK's own transport ends at
// the first line of noise, and stops only the child, not what that has started.
type process struct {
	cmd      *exec.Cmd
	family   *family
	messages *wire.Reader
	stdout   *os.File
	// outbox lets a sender give up on a server that has stopped reading.
	outbox          chan []byte
	closing, exited chan struct{}
}

func startProcess(launch mcpconfig.Launch, stderr io.Writer) (connection, error) {
	cmd, err := command(launch)
	if err != nil {
		return nil, err
	}
	// Not StdoutPipe, which Wait would close with the last response unread.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = childStdout, stderr, 100*time.Millisecond
	p := &process{
		cmd: cmd, messages: wire.NewReader(stdout), stdout: stdout,
		outbox: make(chan []byte, 16), closing: make(chan struct{}), exited: make(chan struct{}),
	}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		p.family, err = startFamily(cmd)
	}
	if err != nil {
		stdout.Close()
		return nil, startError(cmd, err)
	}
	go p.write(stdin)
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		p.family.release()
		// Something that left the family may still hold the pipe open.
		_ = stdout.SetReadDeadline(time.Now().Add(terminatePatience))
		close(p.exited)
	}()
	return p, nil
}

func (p *process) write(stdin io.WriteCloser) {
	defer stdin.Close()
	for {
		select {
		case line := <-p.outbox:
			_, _ = stdin.Write(line) // A server that is gone is reported by receive.
		case <-p.closing:
			if len(p.outbox) == 0 {
				return
			}
		}
	}
}

func (p *process) send(ctx context.Context, message wire.Message) error {
	select {
	case p.outbox <- message.Line():
		return nil
	case <-p.closing:
		return nil // Likewise.
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *process) receive() (wire.Message, error) {
	message, err := p.messages.Read()
	switch {
	case err == nil || errors.Is(err, limits.ErrExceeded):
		return message, err
	case p.exitsWithin(terminatePatience):
		return message, &exitError{p.cmd.ProcessState}
	}
	return message, &exitError{}
}

func (p *process) close() {
	close(p.closing)
	if !p.exitsWithin(exitPatience) {
		p.family.terminate()
		if !p.exitsWithin(terminatePatience) {
			_ = p.cmd.Process.Kill() // It may have just exited.
			<-p.exited
		}
	}
	p.stdout.Close()
}

func (p *process) exitsWithin(patience time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(patience):
		return false
	}
}
