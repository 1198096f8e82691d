package host

import (
	"bytes"
	"strings"
	"sync"
)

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
	t.data = append(t.data, p...)
	if len(t.data) > 2*tailKept {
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
