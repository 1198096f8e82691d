// Package secrets keeps the user's tokens: in the system's keyring where there
// is one, and otherwise in a file that only the user can read.
//
// That file also lists which secrets are in the keyring, which cannot be listed
// itself. So the keyring is asked only for what it is known to hold.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/text"
)

const version = 1

// A Store is one file of secrets, and its part of the keyring.
type Store struct {
	path    string
	keyring keyring
}

// Open returns the store at path. It reads and creates nothing.
func Open(path string, getenv func(string) string) *Store {
	return &Store{path, systemKeyring{getenv}}
}

type file struct {
	jsondoc.Format
	Secrets map[string]entry `json:"secrets"`
}

type entry struct {
	// Value is bytes, and so base64, because a secret need not be UTF-8.
	Value     []byte `json:"value,omitempty"`
	InKeyring bool   `json:"inKeyring,omitempty"`
	// Set is when the value was stored.
	Set time.Time `json:"set"`
}

func (s *Store) read() (file, error) {
	var f file
	err := jsondoc.ReadStored(s.path, version, &f, "move it aside, then set the secrets and log in again")
	if errors.Is(err, fs.ErrNotExist) {
		f.Version, err = version, nil
	}
	if f.Secrets == nil {
		f.Secrets = map[string]entry{}
	}
	return f, err
}

func (s *Store) update(ctx context.Context, change func(map[string]entry)) error {
	unlock, err := disk.Lock(ctx, s.path+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	f, err := s.read()
	if err != nil {
		return err
	}
	change(f.Secrets)
	data, err := jsondoc.Marshal(f)
	if err != nil {
		return err
	}
	// A copy or a restore may have widened the permissions, which a write would keep.
	if err := os.Chmod(s.path, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return disk.WriteFile(s.path, data, 0o600)
}

// account is a key's name in the keyring, which other stores share.
func (s *Store) account(key string) string {
	return text.Hash(s.path+"\x00"+key, 32)
}

// Get returns a secret, and whether there is one.
func (s *Store) Get(key string) (string, bool, error) {
	f, err := s.read()
	stored, found := f.Secrets[key]
	if err != nil || !stored.InKeyring {
		return string(stored.Value), found, err
	}
	value, found, err := s.keyring.get(s.account(key))
	if err != nil {
		err = fault.WithHint(fmt.Errorf("cannot read the keyring: %w", err), "unlock it, or store the secret again with `%s=off` to keep it in a file", KeyringVariable)
	}
	return value, found, err
}

// Keys returns the keys that have a secret, and when each was set, without opening the keyring.
func (s *Store) Keys() (map[string]time.Time, error) {
	f, err := s.read()
	keys := map[string]time.Time{}
	for key, stored := range f.Secrets {
		keys[key] = stored.Set
	}
	return keys, err
}

// Set stores a secret. One that the keyring refuses, as it does a long one, goes to the file.
func (s *Store) Set(ctx context.Context, key, value string) error {
	return s.update(ctx, func(secrets map[string]entry) {
		if s.keyring.set(s.account(key), value) == nil {
			secrets[key] = entry{InKeyring: true, Set: time.Now()}
			return
		}
		s.drop(secrets, key)
		secrets[key] = entry{Value: []byte(value), Set: time.Now()}
	})
}

// Delete removes the secret with that key, or those below a key that ends in "/".
// It reports whether there was any.
func (s *Store) Delete(ctx context.Context, key string) (bool, error) {
	matches := func(other string) bool {
		return other == key || strings.HasSuffix(key, "/") && strings.HasPrefix(other, key)
	}
	keys, err := s.Keys()
	for candidate := range keys {
		if err == nil && matches(candidate) {
			return true, s.update(ctx, func(secrets map[string]entry) {
				for other := range secrets {
					if matches(other) {
						s.drop(secrets, other)
					}
				}
			})
		}
	}
	return false, err
}

func (s *Store) drop(secrets map[string]entry, key string) {
	if secrets[key].InKeyring {
		// What a keyring that is out of reach keeps is never asked for again.
		_ = s.keyring.remove(s.account(key))
	}
	delete(secrets, key)
}

// A Slot is one secret that processes take turns to replace.
type Slot struct {
	store *Store
	key   string
}

// Slot returns the slot of a key.
func (s *Store) Slot(key string) Slot { return Slot{s, key} }

// Load returns the secret, or "".
func (s Slot) Load() (string, error) {
	value, _, err := s.store.Get(s.key)
	return value, err
}

// Update replaces the secret under a lock of its own, so that a slow change
// holds up no other. An empty result deletes it.
func (s Slot) Update(ctx context.Context, change func(old string) (string, error)) error {
	unlock, err := disk.Lock(ctx, s.store.path+"."+s.store.account(s.key)+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	old, err := s.Load()
	if err != nil {
		return err
	}
	value, err := change(old)
	if err != nil || value == old {
		return err
	}
	// The old secret may be spent by now, so the new one is kept even after Ctrl-C.
	ctx = context.WithoutCancel(ctx)
	if value == "" {
		_, err = s.store.Delete(ctx, s.key)
		return err
	}
	return s.store.Set(ctx, s.key, value)
}
