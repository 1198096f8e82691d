package install

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/rootfs"
)

type lockEntry struct {
	lockedSource
	Entry  string        `toml:"entry"`
	Remote *lockedSource `toml:"remote,inline,omitempty"`
	Listed string        `toml:"listed,omitempty"`
	Digest string        `toml:"digest"`
}

// A lockedSource is a source.Spec whose local paths start from the project.
type lockedSource struct {
	Source string      `toml:"source"`
	Kind   source.Kind `toml:"kind"`
	Ref    string      `toml:"ref,omitempty"`
	Path   string      `toml:"path,omitempty"`
	Commit string      `toml:"commit,omitempty"`
	// Checksum is the pin of an archive or other file.
	Checksum string `toml:"checksum,omitempty"`
}

// newLockEntry returns nil for a plugin that another machine could not restore:
// one with no source, or with a local one that a clone of the project would lack.
func newLockEntry(receipt *Receipt, project string) *lockEntry {
	spec := receipt.Source
	if receipt.Embedded() {
		return nil
	}
	if spec.Local() {
		relative, err := pathWithin(project, spec.Location)
		if err != nil || spec.Kind == source.Git {
			return nil
		}
		spec.Location = strings.TrimSuffix("./"+filepath.ToSlash(relative), "/.")
	}
	entry := &lockEntry{lockedSource: lockSource(spec), Entry: receipt.Entry, Listed: receipt.Listed, Digest: receipt.Digest}
	if receipt.Remote.Kind != "" {
		entry.Remote = new(lockSource(receipt.Remote))
	}
	return entry
}

func lockSource(spec source.Spec) lockedSource {
	locked := lockedSource{Source: spec.Location, Kind: spec.Kind, Ref: spec.Ref, Path: spec.Path}
	if spec.Kind == source.Git {
		locked.Commit = spec.Pin
	} else {
		locked.Checksum = spec.Pin
	}
	return locked
}

func (l lockedSource) spec() source.Spec {
	return source.Spec{Kind: l.Kind, Location: l.Source, Ref: l.Ref, Path: l.Path, Pin: cmp.Or(l.Commit, l.Checksum)}
}

var errOutsideProject = errors.New("its source is a path outside the project")

// pathWithin returns the path of name from a folder that holds it, links resolved.
func pathWithin(dir, name string) (string, error) {
	dir, err := rootfs.RealPath(dir)
	if err != nil {
		return "", err
	}
	if name, err = rootfs.RealPath(name); err != nil {
		return "", err
	}
	if !rootfs.Contains(dir, name) {
		return "", errOutsideProject
	}
	return filepath.Rel(dir, name)
}

// origin turns an entry that anyone may have written into one that is safe to fetch.
func (e lockEntry) origin(project string) (Origin, error) {
	origin := Origin{Source: e.spec(), Entry: e.Entry, Listed: e.Listed}
	if e.Remote != nil {
		origin.Remote = e.Remote.spec()
	}
	if err := origin.Source.Check(); err != nil {
		return origin, err
	}
	if !origin.Source.Local() {
		return origin, nil
	}
	location := filepath.FromSlash(e.Source)
	err := errOutsideProject
	// A local repository can keep its objects anywhere, so none counts as inside.
	if filepath.IsLocal(location) && e.Kind != source.Git {
		origin.Source.Location = filepath.Join(project, location)
		_, err = pathWithin(project, origin.Source.Location)
	}
	if errors.Is(err, errOutsideProject) {
		err = fault.WithHint(fmt.Errorf("%w: `%s`", err, e.Source), "a lockfile may name only URLs and the project's own files; take the entry out")
	}
	return origin, err
}

// matches reports whether the receipt is of the very plugin that the entry pins.
func (e lockEntry) matches(receipt *Receipt, project string) bool {
	if receipt == nil || !receipt.Locked {
		return false
	}
	other := newLockEntry(receipt, project)
	return other != nil && e.equal(*other)
}

func (e lockEntry) equal(other lockEntry) bool { return reflect.DeepEqual(e, other) }
