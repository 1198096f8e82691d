// Package cache keeps files that can always be fetched again.
//
// The layout is <root>/<shelf>/<name>, with unfinished files in <root>/tmp. A
// file appears by rename and its bytes never change, so readers need no lock. Nothing is
// synced: whoever reads an entry verifies it, and treats damage as absence.
package cache

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/text"
)

const (
	// layout is the folder of this version of every format in the cache.
	layout = "sources-1"
	// workShelf holds a folder for each Cache in use, and a lock that says so.
	workShelf  = "tmp"
	lockSuffix = ".lock"
	// maxShelfFiles bounds the files that a reader of one shelf opens.
	maxShelfFiles = 500
)

// A Cache is safe for concurrent use.
type Cache struct {
	dir      string
	maxBytes int64

	mu     sync.Mutex
	work   string // the folder for unfinished files, once there is one
	unlock func()
	grown  bool
	files  []*os.File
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
func Key(s string) string { return text.Hash(s, 32) }

// Hold keeps a file open until Close.
func (c *Cache) Hold(file *os.File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files = append(c.files, file)
}

// TempDir returns a folder that lasts until Close. It is in the system's
// temporary folder only if the cache is unset or cannot be written.
func (c *Cache) TempDir() (_ string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.work != "" {
		return c.work, nil
	}
	if work := filepath.Join(c.dir, workShelf, rand.Text()); c.dir != "" && os.MkdirAll(filepath.Dir(work), 0o700) == nil {
		if c.unlock, err = disk.Lock(context.Background(), work+lockSuffix); err == nil && os.Mkdir(work, 0o700) == nil {
			c.work = work
			return work, nil
		}
	}
	c.work, err = os.MkdirTemp("", "agentpkg-")
	return c.work, err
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
		_ = os.Remove(file.Name()) // So that a kill frees its space at once. Windows waits for Close.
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
	c.mu.Lock()
	defer c.mu.Unlock()
	c.grown = true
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

// Close releases every file, and clears what killed processes left. If the cache
// has grown, it is trimmed.
func (c *Cache) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	for _, file := range c.files {
		err = errors.Join(err, file.Close())
	}
	err = errors.Join(err, os.RemoveAll(c.work))
	if c.unlock != nil {
		c.unlock()
	}
	c.sweep()
	if c.grown {
		c.trim()
	}
	c.files, c.work, c.unlock, c.grown = nil, "", nil, false
	return err
}

// sweep removes the work folders whose locks nobody holds.
func (c *Cache) sweep() {
	for _, name := range c.List(workShelf) {
		work := filepath.Join(c.dir, workShelf, strings.TrimSuffix(name, lockSuffix))
		if unlock, err := disk.TryLock(work + lockSuffix); err == nil {
			_ = os.RemoveAll(work)
			unlock()
		}
	}
}

// trim removes the least recently used files.
func (c *Cache) trim() {
	type shelved struct {
		shelf string
		fs.FileInfo
	}
	var files []shelved
	for _, shelf := range c.List(".") {
		for _, name := range c.List(shelf) {
			if info, err := os.Lstat(filepath.Join(c.dir, shelf, name)); err == nil && shelf != workShelf {
				files = append(files, shelved{shelf, info})
			}
		}
	}
	slices.SortFunc(files, func(a, b shelved) int { return cmp.Compare(b.ModTime().UnixNano(), a.ModTime().UnixNano()) })
	room, counts := c.maxBytes, map[string]int{}
	for _, file := range files {
		counts[file.shelf]++
		if file.Size() <= room && counts[file.shelf] <= maxShelfFiles {
			room -= file.Size()
			continue
		}
		_ = os.Remove(filepath.Join(c.dir, file.shelf, file.Name()))
		_ = os.Remove(filepath.Join(c.dir, file.shelf)) // Only if it is now empty.
	}
}
