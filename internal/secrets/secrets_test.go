package secrets

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// smallKeyring stands in for the system's, which tests must not touch. Like that
// of Windows, it refuses long secrets.
type smallKeyring map[string]string

func (k smallKeyring) get(account string) (string, bool, error) {
	value, found := k[account]
	return value, found, nil
}

func (k smallKeyring) set(account, value string) error {
	if len(value) > 16 {
		return errors.New("too long")
	}
	k[account] = value
	return nil
}

func (k smallKeyring) remove(account string) error { delete(k, account); return nil }

func TestKeyringComesFirst(t *testing.T) {
	ring := smallKeyring{}
	store := &Store{filepath.Join(t.TempDir(), "secrets.json"), ring}
	for _, step := range []struct {
		key, value string
		inKeyring  int
	}{{"a/1", "short", 1}, {"ab/1", "other", 2}, {"a/1", strings.Repeat("\xfflong", 9), 1}, {"a/2", "short", 2}} {
		err := store.Set(t.Context(), step.key, step.value)
		if got, found, _ := store.Get(step.key); err != nil || !found || got != step.value || len(ring) != step.inKeyring {
			t.Fatalf("%+v: got %q, %v, with %v in the keyring", step, got, err, ring)
		}
	}
	if data, _ := os.ReadFile(store.path); strings.Count(string(data), `"value"`) != 1 {
		t.Errorf("the file holds %s", data)
	}
	had, err := store.Delete(t.Context(), "a/")
	if keys, _ := store.Keys(); err != nil || !had || len(keys) != 1 || keys["ab/1"].IsZero() || len(ring) != 1 {
		t.Errorf("left %v and %v, %v", keys, ring, err)
	}
}

func TestNoKeyringIsAskedWithoutADesktop(t *testing.T) {
	environments := []map[string]string{{KeyringVariable: "off", "DBUS_SESSION_BUS_ADDRESS": "unix:path=/none"}}
	if runtime.GOOS == "linux" {
		environments = append(environments, nil, map[string]string{"DBUS_SESSION_BUS_ADDRESS": "autolaunch:"})
	}
	for _, env := range environments {
		k := systemKeyring{func(name string) string { return env[name] }}
		if _, err := k.ask(false, func() (string, error) { return "", nil }); err == nil {
			t.Errorf("asked with %v", env)
		}
	}
}

func TestSlotLosesNoUpdate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secrets.json")
	off := func(string) string { return "off" }
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if err := Open(path, off).Slot("login").Update(t.Context(), func(old string) (string, error) { return old + "x", nil }); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if got, err := Open(path, off).Slot("login").Load(); got != "xxxxxxxx" {
		t.Errorf("got %q, %v", got, err)
	}
}
