package ui

import (
	"io"

	"github.com/charmbracelet/x/ansi"
)

// Progressf shows what is going on, on one line of a terminal that the next
// output replaces. Anywhere else it writes nothing.
func (c *Console) Progressf(format string, args ...any) {
	if c.Err.width == 0 {
		return
	}
	line := ansi.Truncate(c.Err.sprintf(format, args...), c.Err.width-1, "…")
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.results.Flush() // A failure is remembered until Flush.
	_, _ = io.WriteString(c.errFile, "\r"+line+ansi.EraseLineRight)
	c.progress = true
}

func (c *Console) clearProgress() {
	if c.progress {
		_, _ = io.WriteString(c.errFile, "\r"+ansi.EraseLineRight)
		c.progress = false
	}
}
