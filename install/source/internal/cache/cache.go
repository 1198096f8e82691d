// Package cache keeps files that can always be fetched again.
//
// The layout is <root>/<shelf>/<name>, with unfinished files in <root>/tmp. A
// file appears by rename and its bytes never change, so processes need no lock. Nothing is
// synced: whoever reads an entry verifies it, and treats damage as absence.
package cache

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// layout is the folder of this version of every format in the cache.
	layout = "sources-1"
	// abandoned is the age at which an unfinished file has no living writer.
	abandoned = time.Hour
	// maxShelfFiles bounds the files that a reader of one shelf opens.
	maxShelfFiles = 500
)

// A Cache is safe for concurrent use.
type Cache struct {
	dir      string
	maxBytes int64

	mu      sync.Mutex
	scratch string // stands in for dir when that is unset or cannot be written
	written bool
	files   []*os.File
}

// New returns the cache in dir, which is made when first written. With no dir,
// files last until Close.
func New(dir string, maxBytes int64) *Cache {
	if dir != "" {
		dir = filepath.Join(dir, layout)
	}
	return &Cache{dir: dir, maxBytes: maxBytes}
}

// Key turns any text into a name for a shelf or a file.
func Key(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Hold keeps a file open until Close.
func (c *Cache) Hold(file *os.File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files = append(c.files, file)
}

// TempDir returns the folder for unfinished work.
func (c *Cache) TempDir() (dir string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if dir = filepath.Join(c.dir, "tmp"); c.dir != "" && c.scratch == "" && os.MkdirAll(dir, 0o700) == nil {
		c.written = true
		return dir, nil
	}
	if c.scratch == "" {
		c.scratch, err = os.MkdirTemp("", "agentpkg-")
	}
	return c.scratch, err
}

// Create starts a file, for Keep or Discard.
func (c *Cache) Create() (*os.File, error) {
	dir, err := c.TempDir()
	if err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, "")
}

// Spool returns a file that lasts until Close.
func (c *Cache) Spool() (*os.File, error) {
	file, err := c.Create()
	if err == nil {
		c.Hold(file)
		_ = os.Remove(file.Name()) // Windows refuses while it is open; Close tries again.
	}
	return file, err
}

// Discard removes a file from Create.
func Discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}

// Keep puts a file from Create on a shelf, and returns it open for reading until
// Close. If it cannot be shelved, it is still returned.
func (c *Cache) Keep(file *os.File, shelf, name string) (*os.File, error) {
	place, err := c.shelve(file, shelf, name)
	if err != nil {
		return nil, err
	}
	if file, err = os.Open(place); err == nil {
		c.Hold(file)
	}
	return file, err
}

func (c *Cache) shelve(file *os.File, shelf, name string) (string, error) {
	if err := file.Close(); err != nil { // Windows renames no open file.
		Discard(file)
		return "", err
	}
	place := filepath.Join(c.dir, shelf, name)
	if c.dir == "" || os.MkdirAll(filepath.Dir(place), 0o700) != nil || os.Rename(file.Name(), place) != nil {
		return file.Name(), nil //nolint:nilerr // The content is what the caller needs.
	}
	return place, nil
}

// List returns the names on a shelf.
func (c *Cache) List(shelf string) []string {
	if c.dir == "" {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(c.dir, shelf))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// Open returns a shelved file, open until Close.
func (c *Cache) Open(shelf, name string) (*os.File, error) {
	if c.dir == "" {
		return nil, fs.ErrNotExist
	}
	file, err := os.Open(filepath.Join(c.dir, shelf, name))
	if err == nil {
		c.Hold(file)
	}
	return file, err
}

// Touch marks a file as used, so that it is evicted later.
func Touch(name string) { _ = os.Chtimes(name, time.Time{}, time.Now()) }

// Recall returns the note that was last remembered under key, or "".
func (c *Cache) Recall(key string) string {
	if c.dir == "" {
		return ""
	}
	data, _ := os.ReadFile(c.notePath(key))
	if sum, note, _ := bytes.Cut(data, []byte("\n")); string(sum) == Key(string(note)) {
		return string(note)
	}
	return ""
}

// Remember stores a short note, if it can.
func (c *Cache) Remember(key, note string) {
	if c.dir == "" || c.Recall(key) == note {
		return
	}
	file, err := c.Create()
	if err != nil {
		return
	}
	if _, err := fmt.Fprintf(file, "%s\n%s", Key(note), note); err != nil {
		Discard(file)
		return
	}
	place := c.notePath(key)
	_, _ = c.shelve(file, filepath.Base(filepath.Dir(place)), filepath.Base(place))
}

// notePath spreads notes over shelves, each of which holds only so many files.
func (c *Cache) notePath(key string) string {
	name := Key(key)
	return filepath.Join(c.dir, "notes-"+name[:1], name)
}

// Close releases every file. If the cache has grown, it is trimmed.
func (c *Cache) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	for _, file := range c.files {
		err = errors.Join(err, file.Close())
		if filepath.Dir(file.Name()) == filepath.Join(c.dir, "tmp") {
			_ = os.Remove(file.Name())
		}
	}
	if c.written {
		c.trim()
	}
	err = errors.Join(err, os.RemoveAll(c.scratch))
	c.files, c.scratch, c.written = nil, "", false
	return err
}

// trim removes what killed processes left, then the least recently used files.
func (c *Cache) trim() {
	type shelved struct {
		shelf string
		fs.FileInfo
	}
	var files []shelved
	for _, shelf := range c.List(".") {
		for _, name := range c.List(shelf) {
			place := filepath.Join(c.dir, shelf, name)
			switch info, err := os.Lstat(place); {
			case err != nil:
			case shelf != "tmp":
				files = append(files, shelved{shelf, info})
			case time.Since(info.ModTime()) > abandoned:
				_ = os.RemoveAll(place)
			}
		}
	}
	slices.SortFunc(files, func(a, b shelved) int { return cmp.Compare(b.ModTime().UnixNano(), a.ModTime().UnixNano()) })
	room, counts := c.maxBytes, map[string]int{}
	for _, file := range files {
		if counts[file.shelf]++; file.Size() <= room && counts[file.shelf] <= maxShelfFiles {
			room -= file.Size()
			continue
		}
		_ = os.Remove(filepath.Join(c.dir, file.shelf, file.Name()))
		_ = os.Remove(filepath.Join(c.dir, file.shelf)) // Only if it is now empty.
	}
}
