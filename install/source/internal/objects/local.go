package objects

import (
	"cmp"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	lru "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/agentpkg/agentpkg/install/source/internal/cache"
	"github.com/agentpkg/agentpkg/internal/limits"
)

// Local is a repository on this machine, read through go-git.
type Local struct {
	mu      sync.Mutex // The storage is not safe for concurrent use.
	storage *filesystem.Storage
	scratch *cache.Cache
}

// OpenLocal reads the repository whose HEAD is in own, and the rest in common.
func OpenLocal(own, common string, scratch *cache.Cache) *Local {
	files := osfs.New(own)
	if common != own {
		files = dotgit.NewRepositoryFilesystem(files, osfs.New(common))
	}
	return &Local{scratch: scratch, storage: filesystem.NewStorageWithOptions(files, lru.NewObjectLRU(4*lru.MiByte), filesystem.Options{
		KeepDescriptors: true, LargeObjectThreshold: inMemory,
		AlternatesFS: osfs.New(filepath.VolumeName(common) + string(filepath.Separator)),
	})}
}

// Close releases the repository's files.
func (l *Local) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.storage.Close() // They were only read.
}

// Refs returns the id of each ref, with tags unpeeled, and the ref that HEAD names.
func (l *Local) Refs() (ids map[string]string, head string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	refs, err := l.storage.IterReferences()
	if err != nil {
		return nil, "", err
	}
	ids = map[string]string{}
	err = refs.ForEach(func(ref *plumbing.Reference) error {
		if ref.Name() == plumbing.HEAD {
			head = ref.Target().String()
		}
		if ref.Type() == plumbing.HashReference {
			ids[ref.Name().String()] = ref.Hash().String()
		} else if target, err := storer.ResolveReference(l.storage, ref.Target()); err == nil {
			ids[ref.Name().String()] = target.Hash().String()
		}
		return nil
	})
	return ids, head, err
}

func (l *Local) object(id string) (plumbing.EncodedObject, error) {
	object, err := l.storage.EncodedObject(plumbing.AnyObject, plumbing.NewHash(id))
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		return nil, ErrMissing
	}
	return object, err
}

// Size implements Store. The object stays in go-git's cache for the Open that follows.
func (l *Local) Size(id string) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	object, err := l.object(id)
	if err != nil {
		return 0, err
	}
	return object.Size(), nil
}

// Open implements Store.
func (l *Local) Open(id string) (Object, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	object, err := l.object(id)
	if err != nil {
		return Object{}, err
	}
	if object.Size() > inMemory {
		content, err := l.stream(object, 0)
		return Object{object.Type(), object.Size(), content}, err
	}
	content, err := object.Reader()
	if err != nil {
		return Object{}, err
	}
	defer content.Close()
	data := make([]byte, object.Size())
	_, err = io.ReadFull(content, data)
	return fromBytes(object.Type(), data), err
}

// maxDeltaChain is the longest that git writes.
const maxDeltaChain = 4095

// stream opens a large object, with a file of its own. Go-git would hold the base
// of a delta in memory, so deltas are applied here, from disk to disk.
func (l *Local) stream(object plumbing.EncodedObject, depth int) (io.ReadCloser, error) {
	stored, _ := l.storage.DeltaObject(plumbing.AnyObject, object.Hash()) // Reader reports any fault.
	delta, isDelta := stored.(plumbing.DeltaObject)
	if !isDelta {
		return object.Reader()
	}
	baseObject, err := l.object(delta.BaseHash().String())
	if err != nil || depth > maxDeltaChain || limits.SourceBytes.Check(max(object.Size(), baseObject.Size())) != nil {
		return nil, cmp.Or(err, errBadDelta)
	}
	content, err := l.stream(baseObject, depth+1)
	if err != nil {
		return nil, err
	}
	base, err := l.spool(func(w io.Writer) (int64, error) { return io.Copy(w, content) })
	_ = content.Close()
	if err != nil {
		return nil, err
	}
	defer base.Close()
	instructions, err := delta.Reader() // They are in memory, so there is nothing to close.
	if err != nil {
		return nil, err
	}
	patcher := newPatcher()
	if _, err := patcher.start(base.SectionReader, instructions); err != nil {
		return nil, err
	}
	return l.spool(patcher.WriteTo)
}

// A spooled is content in a temporary file, which Close removes.
type spooled struct {
	*io.SectionReader
	file *os.File
}

func (s spooled) Close() error {
	cache.Discard(s.file)
	return nil
}

func (l *Local) spool(produce func(io.Writer) (int64, error)) (spooled, error) {
	file, err := l.scratch.Create()
	if err != nil {
		return spooled{}, err
	}
	size, err := produce(file)
	if err != nil {
		cache.Discard(file)
	}
	return spooled{io.NewSectionReader(file, 0, size), file}, err
}

// Commits implements Store.
func (l *Local) Commits(prefix string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	wholeBytes, _ := hex.DecodeString(prefix[:len(prefix)&^1])
	hashes, _ := l.storage.HashesWithPrefix(wholeBytes) // What cannot be listed is not found.
	var ids []string
	for _, hash := range hashes {
		if object, err := l.object(hash.String()); err == nil && object.Type() == plumbing.CommitObject && strings.HasPrefix(hash.String(), prefix) {
			ids = append(ids, hash.String())
		}
	}
	return ids
}
