// Package ui is the terminal: results on stdout, everything else on stderr.
//
// Whatever is passed as an argument is treated as someone else's text. Control
// characters in it are shown, not sent, so a package cannot move the cursor,
// hide a line or forge one. Only format strings and Styled values carry more.
package ui

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/schemas"
)

// A Stream is stdout or stderr.
type Stream struct {
	console *Console
	writer  io.Writer
	// width is 0 when the stream is not a terminal.
	width  int
	colour bool
}

// A Console is the process's three streams. It is safe for concurrent use.
type Console struct {
	Out, Err *Stream

	mu       sync.Mutex
	in       *os.File
	errFile  *os.File
	results  *bufio.Writer
	progress bool // A progress line is on the screen.
}

// New returns the console of the given streams. Call Flush before exiting.
func New(in, out, errOut *os.File) *Console {
	c := &Console{in: in, errFile: errOut, results: bufio.NewWriterSize(out, 64<<10)}
	c.Out, c.Err = c.newStream(out, c.results), c.newStream(errOut, errOut)
	return c
}

func (c *Console) newStream(file *os.File, writer io.Writer) *Stream {
	s := &Stream{console: c, writer: writer}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && os.Getenv("TERM") != "dumb" {
		lipgloss.EnableLegacyWindowsANSI(file)
		s.width, s.colour = width, os.Getenv("NO_COLOR") == ""
		if width <= 0 {
			s.width = 80
		}
	}
	return s
}

// Flush writes out the buffered results, and reports whether all were written.
func (c *Console) Flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clearProgress()
	return c.results.Flush()
}

// Linef writes one line.
func (s *Stream) Linef(format string, args ...any) { s.write(s.sprintf(format, args...) + "\n") }

// Text writes a block of text, such as a skill's body. Line breaks and tabs pass.
func (s *Stream) Text(block string) { s.write(clean(block, true)) }

func (s *Stream) write(text string) {
	c := s.console
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clearProgress()
	// A failed write of results is remembered until Flush; stderr has no one to tell.
	if s == c.Err {
		_ = c.results.Flush()
	}
	_, _ = io.WriteString(s.writer, text)
}

// JSON writes a result as one JSON document.
func JSON[T any](c *Console, result T) error {
	data, err := jsondoc.Marshal(result)
	if err == nil {
		c.Out.write(escapeJSON(string(data)))
	}
	return err
}

// Array returns a slice that is never null in JSON.
func Array[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// Warnf writes a warning.
func (c *Console) Warnf(format string, args ...any) {
	c.Err.write(c.Err.sprintf("%s ", Yellow("warning:")) + c.Err.sprintf(format, args...) + "\n")
}

// Hintf writes the way forward, on a line of its own.
func (c *Console) Hintf(format string, args ...any) {
	c.Err.write(c.Err.sprintf("%s ", Cyan("hint:")) + c.Err.sprintf(format, args...) + "\n")
}

// Error writes an error and its hint. Joined errors are written one by one.
func (c *Console) Error(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && isJoin(err, joined.Unwrap()) {
		for _, part := range joined.Unwrap() {
			c.Error(part)
		}
		return
	}
	c.Err.Linef("%s %s", Red("error:"), err)
	if hint := fault.Hint(err); hint != "" {
		c.Hintf("%s", hint)
	}
}

// isJoin tells errors.Join from a message that wraps several errors.
func isJoin(err error, parts []error) bool { return err.Error() == errors.Join(parts...).Error() }

// Diagnostic writes a finding and its hint, after an indent or other prefix.
func (s *Stream) Diagnostic(indent string, d schemas.Diagnostic) {
	label := Dim("note:")
	switch d.Severity {
	case schemas.Error:
		label = Red("error:")
	case schemas.Warning:
		label = Yellow("warning:")
	case schemas.Info:
	}
	s.Linef("%s%s %s %s", indent, label, d, Dim("["+string(d.Code)+"]"))
	if d.Hint != "" {
		s.Linef("%s  %s %s", indent, Cyan("hint:"), d.Hint)
	}
}

func (s *Stream) sprintf(format string, args ...any) string {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case int, int64, float64, bool:
			safe[i] = arg
		case Styled:
			safe[i] = s.render(arg)
		default:
			safe[i] = clean(fmt.Sprint(arg), false)
		}
	}
	return fmt.Sprintf(format, safe...)
}
