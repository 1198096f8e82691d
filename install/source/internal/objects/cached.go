package objects

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/agentpkg/agentpkg/install/source/internal/cache"
)

// Cached holds what was fetched from one repository. Each fetch makes one
// segment, a file of plain objects followed by their index:
//
//	objects | for each: id length (1), id, type (1), offset (8), size (8) | index size (4), index CRC-32 (4)
//
// So reading an object is one read, with nothing to inflate and no deltas to apply.
type Cached struct {
	cache *cache.Cache
	shelf string

	mu    sync.RWMutex
	index map[string]place
}

type segment struct {
	*os.File
	fresh bool // written by this process, which hashed each object then
	used  sync.Once
}

type place struct {
	segment      *segment
	kind         plumbing.ObjectType
	offset, size int64
}

const (
	footerSize = 8
	placeSize  = 17
)

// OpenCached reads the indexes on a shelf, and removes segments that are damaged.
func OpenCached(files *cache.Cache, shelf string) *Cached {
	c := &Cached{cache: files, shelf: shelf, index: map[string]place{}}
	for _, name := range files.List(shelf) {
		if file, err := files.Open(shelf, name); err == nil && !c.load(&segment{File: file}, readIndex(file)) {
			_ = os.Remove(file.Name())
		}
	}
	return c
}

func appendPlace(index []byte, id string, at place) []byte {
	index = append(append(append(index, byte(len(id))), id...), byte(at.kind))
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(index, uint64(at.offset)), uint64(at.size))
}

func appendFooter(index []byte) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(index, uint32(len(index))), crc32.ChecksumIEEE(index))
}

// readIndex returns nil if the index is damaged.
func readIndex(file *os.File) []byte {
	end, err := file.Seek(-footerSize, io.SeekEnd)
	footer := make([]byte, footerSize)
	if _, readErr := file.ReadAt(footer, end); err != nil || readErr != nil {
		return nil
	}
	size := int64(binary.BigEndian.Uint32(footer))
	if size > min(end, maxIndexSize) {
		return nil
	}
	index := make([]byte, size)
	if _, err := file.ReadAt(index, end-size); err != nil || crc32.ChecksumIEEE(index) != binary.BigEndian.Uint32(footer[4:]) {
		return nil
	}
	return index
}

// load adds a segment's objects, and reports whether its index was whole.
func (c *Cached) load(from *segment, index []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids := string(index) // One allocation for all of them.
	for at := 0; at < len(index); {
		end := at + 1 + int(index[at])
		if end+placeSize > len(index) {
			return false
		}
		c.index[ids[at+1:end]] = place{
			from, plumbing.ObjectType(index[end]), int64(binary.BigEndian.Uint64(index[end+1:])), int64(binary.BigEndian.Uint64(index[end+9:])),
		}
		at = end + placeSize
	}
	return len(index) > 0
}

func (c *Cached) find(id string) (place, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if at, ok := c.index[id]; ok {
		return at, nil
	}
	return place{}, ErrMissing
}

// Size implements Store.
func (c *Cached) Size(id string) (int64, error) {
	at, err := c.find(id)
	return at.size, err
}

// Open implements Store. It verifies the object before it returns any of it.
func (c *Cached) Open(id string) (Object, error) {
	at, err := c.find(id)
	if err != nil {
		return Object{}, err
	}
	content := io.NewSectionReader(at.segment, at.offset, at.size)
	if at.segment.fresh {
		return Object{at.kind, at.size, io.NopCloser(content)}, nil
	}
	at.segment.used.Do(func() { cache.Touch(at.segment.Name()) })
	if at.size <= inMemory {
		data := make([]byte, max(at.size, 0))
		n, _ := content.ReadAt(data, 0) // A short read fails the check.
		if at.holds(id, bytes.NewReader(data[:n])) {
			return fromBytes(at.kind, data), nil
		}
	} else if at.holds(id, io.NewSectionReader(content, 0, at.size)) {
		return Object{at.kind, at.size, io.NopCloser(content)}, nil
	}
	c.salvage(at.segment)
	return Object{}, ErrMissing
}

func (at place) holds(id string, content io.Reader) bool {
	sum := newHasher(id)
	sum.start(at.kind, at.size)
	_, err := io.Copy(sum, content)
	return err == nil && sum.id() == id
}

// salvage drops every damaged object of a segment, and appends an index of the
// rest, so that the cache is whole again once those have been fetched.
func (c *Cached) salvage(damaged *segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var index []byte
	for id, at := range c.index {
		switch {
		case at.segment != damaged:
		case at.holds(id, io.NewSectionReader(damaged, at.offset, at.size)):
			index = appendPlace(index, id, at)
		default:
			delete(c.index, id)
		}
	}
	if file, err := os.OpenFile(damaged.Name(), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = file.Write(appendFooter(index)) // A torn index reads as damage too.
		_ = file.Close()
	}
}

// Commits implements Store.
func (c *Cached) Commits(prefix string) []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var ids []string
	for id, at := range c.index {
		if at.kind == plumbing.CommitObject && strings.HasPrefix(id, prefix) {
			ids = append(ids, id)
		}
	}
	return ids
}
