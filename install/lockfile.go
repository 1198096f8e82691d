package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
)

const lockfileVersion = 1

const lockfileHeader = "# Written by agentpkg. Commit it: `agentpkg install` restores these plugins.\n"

// A lockfile is agentpkg.lock. It is TOML with one table a plugin, sorted, since
// without commas or closing brackets two branches' changes merge line by line.
type lockfile struct {
	Version int                  `toml:"version"`
	Plugins map[string]lockEntry `toml:"plugins"`
}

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

// readLockfile returns an empty lockfile, of version 0, when there is none.
func readLockfile(name string) (*lockfile, error) {
	l := &lockfile{}
	err := jsondoc.ReadVersioned(name, lockfileVersion, "correct it, or restore it from version control", func(data []byte) (int, error) {
		err := l.decode(text.Decode(data))
		return l.Version, err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if l.Plugins == nil {
		l.Plugins = map[string]lockEntry{}
	}
	return l, nil
}

func (l *lockfile) decode(data []byte) error {
	if err := limits.JSONFile.Check(int64(len(data))); err != nil {
		return err
	}
	if before, _, found := bytes.Cut(append([]byte("\n"), data...), []byte("\n<<<<<<<")); found {
		return fmt.Errorf("line %d: it holds an unresolved merge conflict", bytes.Count(before, []byte("\n"))+1)
	}
	// An unknown key would be lost at the next write, and may be a mistyped pin.
	err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(l)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: unknown key `%s`", line, strings.Join(unknown.Errors[0].Key(), "."))
	} else if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf("line %d: %s", line, strings.TrimPrefix(syntax.Error(), "toml: "))
	} else if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(l.Plugins)) {
		if !manifest.ValidName(name) {
			return fmt.Errorf("%q is not a valid plugin name", name)
		}
		if l.Plugins[name].Digest == "" {
			return fmt.Errorf("`%s` has no digest", name)
		}
	}
	return nil
}

func (l *lockfile) write(name string) error {
	l.Version = lockfileVersion
	data, err := toml.Marshal(l)
	if err != nil {
		return err
	}
	// TOML needs no header for a table that holds only tables.
	data = append([]byte(lockfileHeader), bytes.Replace(data, []byte("[plugins]\n"), nil, 1)...)
	if current, err := os.ReadFile(name); err == nil && bytes.Equal(current, data) {
		return nil
	}
	return disk.WriteFile(name, data, 0o644)
}
