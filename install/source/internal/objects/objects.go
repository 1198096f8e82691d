// Package objects reads git objects: from a repository on this machine, or from
// what earlier fetches left in the cache. An id is in lower-case hex.
package objects

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/pjbgf/sha1cd"
)

// ErrMissing means that a store has no sound copy of an object.
var ErrMissing = errors.New("object not found")

// inMemory is the size up to which an object is read in one piece.
const inMemory = 1 << 20

// A Store is safe for concurrent use.
type Store interface {
	Size(id string) (int64, error)
	Open(id string) (Object, error)
	// Commits returns the commits whose ids start with prefix.
	Commits(prefix string) []string
}

// An Object is an open git object.
type Object struct {
	Type plumbing.ObjectType
	Size int64
	io.ReadCloser
}

func fromBytes(kind plumbing.ObjectType, data []byte) Object {
	return Object{kind, int64(len(data)), io.NopCloser(bytes.NewReader(data))}
}

// A hasher computes ids of one length.
type hasher struct{ hash.Hash }

func newHasher(like string) hasher {
	if len(like) == 2*sha256.Size {
		return hasher{sha256.New()}
	}
	return hasher{sha1cd.New()} // As in git, SHA-1 that notices crafted collisions.
}

func (h hasher) start(kind plumbing.ObjectType, size int64) {
	h.Reset()
	fmt.Fprintf(h, "%s %d\x00", kind, size)
}

func (h hasher) id() string { return hex.EncodeToString(h.Sum(nil)) }
