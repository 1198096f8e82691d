package host

import (
	"errors"
	"fmt"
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
