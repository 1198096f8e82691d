//go:build unix

package host_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

func TestNoProcessOutlivesUs(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]func(t *testing.T, args ...string) (end func()){
		"close": func(t *testing.T, args ...string) func() {
			client := open(t, stdio(t, args...), host.Options{})
			call(t, client, "echo")
			return client.Close
		},
		"crash": func(t *testing.T, args ...string) func() {
			client := open(t, stdio(t, args...), host.Options{})
			call(t, client, "echo")
			return func() { _, _ = client.Call(t.Context(), host.Call{Tool: "crash"}) }
		},
		"sigkill": func(t *testing.T, args ...string) func() {
			cmd := exec.CommandContext(t.Context(), "host-forever", args...)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The family shares a pipe, which ends when the last of them does.
			fifo := filepath.Join(t.TempDir(), "fifo")
			if err := syscall.Mkfifo(fifo, 0o600); err != nil {
				t.Fatal(err)
			}
			family, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0)
			if err != nil {
				t.Fatal(err)
			}
			defer family.Close()
			end := run(t, "stubborn", "spawn="+fifo)
			read := func() (int, error) {
				_ = family.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
				return family.Read(make([]byte, 64))
			}
			eventually(t, "the server starts its child", func() bool { n, _ := read(); return n > 0 })
			if _, err := read(); errors.Is(err, io.EOF) {
				t.Fatal("the family ended by itself")
			}
			end()
			eventually(t, "the family ends", func() bool { _, err := read(); return errors.Is(err, io.EOF) })
		})
	}
}
