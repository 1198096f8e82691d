// Package state reads and writes state.json: what the user has decided. It holds
// no secrets. Each section's type and methods are in a file of its own.
package state

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"syscall"

	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
)

const version = 1

// State is the content of state.json.
type State struct {
	jsondoc.Format
	// Marketplaces holds the saved marketplaces by name, each pinned to when it was last updated.
	Marketplaces map[string]source.Spec `json:"marketplaces,omitempty"`
	// Switches is by scope key. Tools holds the switches of tools that no server owns.
	Switches map[string]Switches `json:"switches,omitempty"`
	Tools    Switches            `json:"tools,omitzero"`
	// Trusted holds the scope keys of trusted projects.
	Trusted []string `json:"trusted,omitempty"`
	// Grants is by scope key, and then by plugin.
	Grants map[string]map[string]Grant `json:"grants,omitempty"`
	// Links holds the linked clients. LinkOffered says that an install has offered to link.
	Links       []Link `json:"links,omitempty"`
	LinkOffered bool   `json:"linkOffered,omitempty"`
}

// Read returns the state, which is empty when there is no file yet. A damaged or
// newer file gives an empty state and an error.
func Read(path string) (*State, error) {
	s := &State{}
	err := jsondoc.ReadStored(path, version, s, "correct the file, or move it aside to start again with no switches, approvals or links")
	if err == nil {
		return s, nil
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		err = nil
	}
	return &State{Format: jsondoc.Format{Version: version}}, err
}

// Update applies a change under the file's lock, to the state as it is then. It
// writes nothing when the change fails or changes nothing, and never overwrites
// a file that it could not read.
func Update(ctx context.Context, path string, change func(*State) error) error {
	unlock, err := disk.Lock(ctx, path+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	s, err := Read(path)
	if err != nil {
		return err
	}
	before, err := jsondoc.Marshal(s)
	if err != nil {
		return err
	}
	if err := change(s); err != nil {
		return err
	}
	if !jsondoc.Holds(s) {
		return fault.WithHint(errors.New("cannot record a name or path that is not UTF-8"), "rename the folder, or correct the argument")
	}
	after, err := jsondoc.Marshal(s)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	return disk.WriteFile(path, after, 0o600)
}
