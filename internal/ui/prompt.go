package ui

import (
	"context"
	"errors"
	"io"
	"strings"

	"golang.org/x/term"
)

// ErrCancelled means that the user backed out of a prompt.
var ErrCancelled = errors.New("cancelled")

// Interactive reports whether there is someone to ask. When there is not, a
// command fails at once and names the flag that gives the answer.
func (c *Console) Interactive() bool {
	return term.IsTerminal(int(c.in.Fd())) && term.IsTerminal(int(c.errFile.Fd()))
}

// Confirm asks a question on a terminal. Anything but yes is no.
func (c *Console) Confirm(ctx context.Context, format string, args ...any) (bool, error) {
	c.Err.write(c.Err.sprintf(format, args...) + c.Err.sprintf(" %s ", Dim("[y/N]")))
	answer, err := c.await(ctx, c.readLine)
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", err
}

// Secret asks for a value on a terminal without showing it.
func (c *Console) Secret(ctx context.Context, format string, args ...any) (string, error) {
	fd := int(c.in.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, before) }() // In case Ctrl-C cuts the read short.
	c.Err.write(c.Err.sprintf(format, args...) + " ")
	secret, err := c.await(ctx, func() (string, error) {
		typed, err := term.ReadPassword(fd)
		return string(typed), err
	})
	if err == nil {
		c.Err.write("\n")
	}
	return secret, err
}

// readLine takes a byte at a time, to leave what was typed ahead for the next prompt.
func (c *Console) readLine() (string, error) {
	var line []byte
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		if _, err := io.ReadFull(c.in, next); err != nil || next[0] == '\n' {
			return string(line), err
		}
	}
}

// await lets Ctrl-C end a read that would otherwise wait for Enter.
func (c *Console) await(ctx context.Context, read func() (string, error)) (string, error) {
	answer := make(chan string, 1)
	go func() {
		defer close(answer)
		if line, err := read(); err == nil {
			answer <- line
		}
	}()
	select {
	case line, ok := <-answer:
		if ok {
			return line, nil
		}
	case <-ctx.Done():
	}
	c.Err.write("\n")
	return "", ErrCancelled
}
