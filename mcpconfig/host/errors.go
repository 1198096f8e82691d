package host

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// The failures that a caller may want to tell apart.
var (
	ErrClosed  = errors.New("was stopped")
	ErrTimeout = errors.New("gave no answer")
	ErrVetoed  = errors.New("is switched off")
	ErrNoTool  = errors.New("no such tool")
)

func timedOut(after time.Duration) error { return fmt.Errorf("%w in %s", ErrTimeout, after) }

// An Error is a failure of one server. Its texts hold none of the user's secrets.
type Error struct {
	// Server is "plugin/key".
	Server string
	Reason string
	// Stderr is the end of what a stdio server wrote there.
	Stderr string
	cause  error
}

// Summary is the error without Stderr.
func (e *Error) Summary() string { return fmt.Sprintf("server `%s`: %s", e.Server, e.Reason) }

func (e *Error) Error() string {
	if e.Stderr == "" {
		return e.Summary()
	}
	return e.Summary() + "; its stderr ends:\n" + e.Stderr
}

func (e *Error) Unwrap() error { return e.cause }

// explain turns a failure into an *Error, and passes nil through.
func (c *Client) explain(err error) error {
	if err == nil {
		return nil
	}
	failure := &Error{Server: c.server.Name(), Reason: c.secrets.values.maskText(err.Error()), cause: err}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		failure.cause = c.secrets.maskError(refusal)
		failure.Reason += fmt.Sprintf(" (error %d)", refusal.Code)
	} else if !errors.Is(err, ErrVetoed) {
		failure.Stderr = lastLines(c.secrets.values.maskText(c.stderr.String()))
	}
	return failure
}

// A tail keeps the end of a stream. It keeps far more than is shown, so that a
// secret is masked whole before the text is cut.
type tail struct {
	mu   sync.Mutex
	data []byte
}

const (
	tailKept       = 32 << 10
	tailShown      = 2 << 10
	tailShownLines = 20
)

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > 2*tailKept {
		t.data = t.data[:copy(t.data, t.data[len(t.data)-tailKept:])]
	}
	return len(p), nil
}

func (t *tail) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(bytes.TrimSpace(t.data))
}

func lastLines(text string) string {
	lines := strings.Split(strings.ToValidUTF8(text[max(0, len(text)-tailShown):], ""), "\n")
	return strings.Join(lines[max(0, len(lines)-tailShownLines):], "\n")
}
