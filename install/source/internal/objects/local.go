package objects

import (
	"encoding/hex"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// Local is a repository on this machine, read through go-git.
type Local struct {
	mu      sync.Mutex // The storage is not safe for concurrent use.
	storage *filesystem.Storage
}

// OpenLocal reads the repository whose HEAD is in own, and the rest in common.
func OpenLocal(own, common string) *Local {
	files := osfs.New(own)
	if common != own {
		files = dotgit.NewRepositoryFilesystem(files, osfs.New(common))
	}
	return &Local{storage: filesystem.NewStorageWithOptions(files, cache.NewObjectLRU(4*cache.MiByte), filesystem.Options{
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
	content, err := object.Reader()
	if err != nil || object.Size() > inMemory { // A large object's reader has a file of its own.
		return Object{object.Type(), object.Size(), content}, err
	}
	defer content.Close()
	data := make([]byte, object.Size())
	_, err = io.ReadFull(content, data)
	return fromBytes(object.Type(), data), err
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
