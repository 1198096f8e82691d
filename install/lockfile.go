package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/limits"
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

// readLockfile returns an empty lockfile, of version 0, when there is none.
func readLockfile(name string) (*lockfile, error) {
	l := &lockfile{}
	err := jsondoc.ReadVersioned(limits.StoredFile, name, lockfileVersion, "correct it, or restore it from version control", func(data []byte) (int, error) {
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
