package jsondoc

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
)

// The reasons for which a stored file is neither read nor overwritten.
var (
	ErrDamaged = errors.New("is damaged")
	ErrNewer   = errors.New("was written by a newer agentpkg")
)

// Format opens every file that we store. Embed it in the file's type.
type Format struct {
	Version int `json:"version"`
}

func (f Format) version() int { return f.Version }

// Stored is any type that embeds Format.
type Stored interface{ version() int }

// ReadStored decodes one of our own files, of any version up to newest. A
// missing file gives fs.ErrNotExist. The hint says how to mend a damaged one.
func ReadStored[T Stored](path string, newest int, value *T, hint string) error {
	return ReadWithin(limits.StoredFile, path, newest, value, hint)
}

// ReadWithin is ReadStored for a file with a limit of its own.
func ReadWithin[T Stored](limit limits.Limit, path string, newest int, value *T, hint string) error {
	return ReadVersioned(limit, path, newest, hint, func(data []byte) (int, error) {
		// A field of the wrong type does not stop decoding, so the version is
		// known even when a newer format has changed shape.
		err := Unmarshal(data, value)
		return (*value).version(), err
	})
}

// ReadVersioned is ReadWithin for any syntax. Decode returns the file's version.
func ReadVersioned(limit limits.Limit, path string, newest int, hint string, decode func([]byte) (int, error)) error {
	damaged := func(cause error) error {
		return fault.WithHint(fmt.Errorf("`%s` %w: %w", path, ErrDamaged, cause), "%s", hint)
	}
	data, err := rootfs.ReadPath(path, limit)
	switch {
	case errors.Is(err, rootfs.ErrNotRegular):
		return damaged(fmt.Errorf("it %w", err))
	case errors.Is(err, limits.ErrExceeded):
		return damaged(err)
	case err != nil:
		return err
	}
	switch version, err := decode(data); {
	case version > newest:
		return fault.WithHint(fmt.Errorf("`%s` %w: it has format %d, and this one reads up to %d", path, ErrNewer, version, newest), "upgrade agentpkg")
	case err != nil:
		return damaged(err)
	case version < 1:
		return damaged(errors.New("it has no `version`"))
	}
	return nil
}

// Stream writes a large value without holding its text, and so with its keys in any order.
func Stream[T Stored](w io.Writer, value T) error {
	buffered := bufio.NewWriterSize(w, 256<<10)
	return cmp.Or(json.MarshalWrite(buffered, value, jsonv1.DefaultOptionsV1(), json.Deterministic(false), jsontext.EscapeForHTML(false)), buffered.Flush())
}

// Holds reports whether JSON can hold a value as it is. Writing replaces any text that is not UTF-8.
func Holds[T Stored](value T) bool {
	return json.MarshalWrite(io.Discard, value, jsonv1.DefaultOptionsV1(), jsontext.AllowInvalidUTF8(false)) == nil
}
