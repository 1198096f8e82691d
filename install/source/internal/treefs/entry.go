package treefs

import (
	"bytes"
	"context"
	"io"
	"io/fs"
)

// An Entry is a Node that is known in full before it is used.
type Entry struct {
	Base    string
	Type    fs.FileMode
	Length  int64
	Content func() (io.ReadCloser, error)
	Entries []Node // sorted
}

// Bytes returns an entry with the given content.
func Bytes(name string, mode fs.FileMode, data []byte) *Entry {
	return &Entry{Base: name, Type: mode, Length: int64(len(data)), Content: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data)), nil
	}}
}

// Name implements Node.
func (e *Entry) Name() string { return e.Base }

// Mode implements Node.
func (e *Entry) Mode() fs.FileMode { return e.Type }

// Children implements Node.
func (e *Entry) Children(context.Context) ([]Node, error) { return e.Entries, nil }

// Size implements Node.
func (e *Entry) Size(context.Context) (int64, error) { return e.Length, nil }

// Open implements Node.
func (e *Entry) Open(context.Context) (io.ReadCloser, error) { return e.Content() }
