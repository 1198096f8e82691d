package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/agentpkg/agentpkg/internal/fault"
)

// A Watch ends a context when a host keeps us waiting. A slow transfer that
// still moves is left alone, and so is a connection that nobody is reading.
type Watch struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	stall  time.Duration
}

// NewWatch starts waiting for the host's first answer.
func NewWatch(ctx context.Context, stall time.Duration, host string) (context.Context, *Watch) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &Watch{ctx, cancel, time.AfterFunc(stall, func() {
		cancel(fault.WithHint(fmt.Errorf("timed out: the transfer stalled, with nothing from %s for %s", host, stall),
			"try again, or set AGENTPKG_TIMEOUT to more seconds"))
	}), stall}
}

// Close ends the watch and its context.
func (w *Watch) Close() {
	w.timer.Stop()
	w.cancel(nil)
}

// Reader watches each read of a stream that ends with the watch's context.
// Closing it closes the watch.
func (w *Watch) Reader(stream io.ReadCloser) io.ReadCloser { return watchedReader{w, stream} }

type watchedReader struct {
	*Watch
	stream io.ReadCloser
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.timer.Reset(r.stall)
	n, err := r.stream.Read(p)
	r.timer.Stop()
	if err != nil && r.ctx.Err() != nil {
		err = context.Cause(r.ctx)
	}
	return n, err
}

func (r watchedReader) Close() error {
	defer r.Watch.Close()
	return r.stream.Close()
}

// Retry runs a transfer, and again, twice at most, after a failure that may pass.
func Retry(ctx context.Context, transfer func() error) error {
	for _, pause := range []time.Duration{100 * time.Millisecond, 700 * time.Millisecond} {
		if err := transfer(); err == nil || !IsTransient(err) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return transfer()
}

// IsTransient reports whether err is an overloaded host or a dropped connection.
func IsTransient(err error) bool {
	if code := Status(err); code != 0 {
		return code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code >= 500 && code != http.StatusNotImplemented
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Op == "read" || failure.Op == "write"
	}
	// net/http exports neither its HTTP/2 errors nor that of a closed idle connection.
	message := err.Error()
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) ||
		strings.Contains(message, "stream error") || strings.Contains(message, "GOAWAY") || strings.Contains(message, "closed idle connection")
}
