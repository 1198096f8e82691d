//go:build unix

package main

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

// A screen is the command running in a real pseudo-terminal.
type screen struct {
	t       testing.TB
	command *exec.Cmd
	tty     *os.File
	output  chan string
	unread  string
}

func (p *person) atTerminal(args ...string) *screen {
	s := &screen{t: p.t, command: p.command(args...), output: make(chan string, 1024)}
	s.command.Env = append(slices.Clone(p.env), "TERM=xterm-256color")
	var err error
	if s.tty, err = pty.StartWithSize(s.command, &pty.Winsize{Rows: 24, Cols: 110}); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() {
		_ = s.command.Process.Kill() // It has ended already, unless the test failed.
		_ = s.tty.Close()
	})
	go func() {
		defer close(s.output)
		for buffer := make([]byte, 32<<10); ; {
			n, err := s.tty.Read(buffer)
			if s.output <- string(buffer[:n]); err != nil {
				return
			}
		}
	}()
	return s
}

// answer waits for text to appear, and then types keys.
func (s *screen) answer(text, keys string) *screen {
	s.t.Helper()
	for !strings.Contains(ansi.Strip(s.unread), text) {
		select {
		case more, open := <-s.output:
			if s.unread += more; !open {
				s.t.Fatalf("it ended without showing %q:\n%s", text, ansi.Strip(s.unread))
			}
		case <-time.After(time.Minute):
			s.t.Fatalf("it never showed %q:\n%s", text, ansi.Strip(s.unread))
		}
	}
	if keys != "" {
		s.unread = ""
		if _, err := s.tty.WriteString(keys); err != nil {
			s.t.Fatal(err)
		}
	}
	return s
}

func (s *screen) exits(status int) {
	s.t.Helper()
	for more := range s.output {
		s.unread += more
	}
	if _ = s.command.Wait(); s.command.ProcessState.ExitCode() != status {
		s.t.Fatalf("%v, want status %d:\n%s", s.command.ProcessState, status, ansi.Strip(s.unread))
	}
}

func TestPickList(t *testing.T) {
	t.Parallel()
	const down, backspace = "\x1b[B", "\x7f"
	for name, test := range map[string]struct {
		keys string
		want []string
	}{
		"enter takes the highlighted row": {down + "\r", []string{"user/code-review"}},
		"several rows":                    {" " + down + down + " \r", []string{"user/commit-messages", "user/release-notes"}},
		"a pick can be undone":            {" " + down + " \x1b[A \r", []string{"user/code-review"}},
		"picks survive a new filter":      {"codex " + strings.Repeat(backspace, 5) + "checklist \r", []string{"user/code-review", "user/release-notes"}},
		"nothing matches":                 {"zzz \r\x15notes\r", []string{"user/release-notes"}},
		"cancelled":                       {" \x03", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, status := newPerson(t), 0
			if test.want == nil {
				status = 1
			}
			p.atTerminal("install", filepath.Join(testenv.Root(), "examples", "marketplace")).answer("Draft release notes from git history", test.keys).exits(status)
			if got := slices.Sorted(maps.Keys(p.plugins())); !slices.Equal(got, test.want) {
				t.Errorf("installed %v, want %v", got, test.want)
			}
		})
	}
}

func TestReplacingAsksFirst(t *testing.T) {
	t.Parallel()
	p := newPerson(t)
	release(t, filepath.Join(p.project, "a"), "tool", "a")
	release(t, filepath.Join(p.project, "b"), "tool", "b")
	p.run("install", "./a")
	for _, test := range []struct {
		keys, want string
		status     int
	}{{"\r", "a", 1}, {"\x03", "a", 1}, {"y\r", "b", 0}} {
		p.atTerminal("install", "./b").answer("Replace it?", test.keys).exits(test.status)
		if got := checkWhole(t, filepath.Join(p.store(), "tool")); got != test.want {
			t.Errorf("after %q the plugin is from %s", test.keys, got)
		}
	}
}
