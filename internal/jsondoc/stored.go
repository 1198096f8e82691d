package jsondoc

import (
	"errors"
	"fmt"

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
	return ReadVersioned(path, newest, hint, func(data []byte) (int, error) {
		// A field of the wrong type does not stop decoding, so the version is
		// known even when a newer format has changed shape.
		err := Unmarshal(data, value)
		return (*value).version(), err
	})
}

// ReadVersioned is ReadStored for any syntax. Decode returns the file's version.
func ReadVersioned(path string, newest int, hint string, decode func([]byte) (int, error)) error {
	damaged := func(cause error) error {
		return fault.WithHint(fmt.Errorf("`%s` %w: %w", path, ErrDamaged, cause), "%s", hint)
	}
	data, err := rootfs.ReadPath(path, limits.StoredFile)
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
