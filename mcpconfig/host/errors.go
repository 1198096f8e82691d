package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentpkg/agentpkg/internal/wire"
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
	failure := &Error{Server: c.server.Name(), Reason: c.secrets.mask(err.Error()), cause: err}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		failure.cause = c.secrets.maskError(refusal)
		failure.Reason += fmt.Sprintf(" (error %d)", refusal.Code)
	} else if !errors.Is(err, ErrVetoed) {
		failure.Stderr = lastLines(c.secrets.mask(c.stderr.String()))
	}
	return failure
}

// A redactor masks the values that it has been told of.
type redactor struct {
	mu sync.Mutex
	// spellings is sorted longest first, as one secret may hold another.
	spellings []string
}

const (
	masked = "[redacted]"
	// Masking anything shorter would hide nothing and garble the rest.
	shortestSecret = 4
)

func (r *redactor) add(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range secrets {
		quoted := wire.String(secret)
		spellings := []string{secret, url.QueryEscape(secret), url.PathEscape(secret), string(quoted[1 : len(quoted)-1])}
		for _, spelling := range append(spellings, strings.Split(secret, "\n")...) {
			if len(spelling) >= shortestSecret && !slices.Contains(r.spellings, spelling) {
				r.spellings = append(r.spellings, spelling)
			}
		}
	}
	slices.SortFunc(r.spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

func (r *redactor) mask(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, spelling := range r.spellings {
		text = strings.ReplaceAll(text, spelling, masked)
	}
	return text
}

func (r *redactor) maskError(refusal *jsonrpc.Error) *jsonrpc.Error {
	safe := &jsonrpc.Error{Code: refusal.Code, Message: r.mask(refusal.Message), Data: refusal.Data}
	if data := r.mask(string(refusal.Data)); data != string(refusal.Data) {
		// The secret may have stood outside a string, so the rest may not be JSON.
		safe.Data = wire.String(data)
	}
	return safe
}

// maskFailure masks a tool's result if it reports an error, which is likely to
// be logged. Any other result is what the caller asked for, and stays as it is.
func (r *redactor) maskFailure(result json.RawMessage) json.RawMessage {
	if !bytes.Contains(result, []byte(`"isError"`)) {
		return result
	}
	safe := r.mask(string(result))
	if safe == string(result) || string(wire.Fields(result)["isError"]) != "true" || !json.Valid([]byte(safe)) {
		return result
	}
	return json.RawMessage(safe)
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
