package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentpkg/agentpkg/internal/configedit"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
)

type configRecord struct {
	configedit.Record
	// Created says that there was no such file.
	Created bool `json:"created,omitempty"`
}

// A configChange is one configuration file as it was read, and as it should be.
type configChange struct {
	name string
	// data is nil when there is no file.
	data []byte
	edit configedit.Edit
}

func readConfig(name string) ([]byte, error) {
	data, err := rootfs.ReadPath(name, limits.JSONFile)
	if errors.Is(err, rootfs.ErrNotRegular) {
		return nil, fmt.Errorf("it %w", err)
	}
	return data, ignoreAbsent(err)
}

// Others returns the keys at a path in a configuration file that are not ours.
func (l *Ledger) Others(name string, path ...string) (keys []string, readable bool) {
	data, readErr := readConfig(name)
	file, err := configedit.Parse(name, data, l.Configs[name].Record)
	if err != nil || readErr != nil {
		return nil, false
	}
	return file.Others(path...), true
}

func (c *Change) compareConfigs() {
	names := slices.AppendSeq(slices.Collect(maps.Keys(c.want.Configs)), maps.Keys(c.ledger.Configs))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		config := &configChange{name: name}
		if err := c.planConfig(config); err != nil {
			c.failConfig(name, err)
			continue
		}
		c.folder(filepath.Dir(name))
		c.configs = append(c.configs, config)
		for _, entry := range config.edit.Taken {
			c.Problems = append(c.Problems, Problem{name, entry.String(), ErrTaken})
		}
		for _, entry := range config.edit.Edited {
			c.Problems = append(c.Problems, Problem{name, entry.String(), ErrEdited})
		}
	}
}

func (c *Change) planConfig(config *configChange) (err error) {
	last := c.ledger.Configs[config.name]
	if config.data, err = readConfig(config.name); err != nil {
		return err
	}
	file, err := configedit.Parse(config.name, config.data, last.Record)
	if err != nil {
		return err
	}
	if config.edit, err = file.Reconcile(c.want.Configs[config.name]); err != nil {
		return err
	}
	// A rename would replace the file whatever its permissions.
	if info, err := os.Stat(config.name); config.edit.Changed && err == nil && info.Mode()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	if delete(c.next.Configs, config.name); len(config.edit.Record.Entries) > 0 {
		c.next.Configs[config.name] = configRecord{config.edit.Record, last.Created || config.data == nil}
	}
	return nil
}

// Created returns the configuration files that exist, after the change, only because we made them.
func (c *Change) Created() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(c.next.Configs)), func(name string) bool { return !c.next.Configs[name].Created })
}

// failConfig keeps what was recorded of a file, for a later run to take out.
func (c *Change) failConfig(name string, err error) {
	c.problem(name, err)
	delete(c.next.Configs, name)
	if last, ok := c.ledger.Configs[name]; ok {
		c.next.Configs[name] = last
	}
}

// writeConfigs reports whether it removed a file.
func (c *Change) writeConfigs() (removed bool) {
	for _, config := range c.configs {
		if !config.edit.Changed {
			continue
		}
		// A running client may have saved its settings since they were read.
		now, err := readConfig(config.name)
		if err == nil && !bytes.Equal(now, config.data) {
			err = c.planConfig(config)
		}
		switch {
		case err != nil:
		case len(config.edit.Data) == 0 && c.ledger.Configs[config.name].Created:
			removed, err = true, removeTarget(config.name)
		default:
			err = disk.WriteFile(config.name, config.edit.Data, 0o644)
		}
		if err != nil {
			c.failConfig(config.name, err)
		}
	}
	return removed
}

// removeTarget removes a file, and not a link of the user's that leads to it.
func removeTarget(name string) error {
	target, err := filepath.EvalSymlinks(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Remove(target)
}
