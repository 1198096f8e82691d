package install

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// A fileState says what is at a path: "sha256:<hex>", with " +x" for an
// executable, or "link:<target>". It is empty where there is nothing.
type fileState string

// A fileSet maps slash paths to their states.
type fileSet map[string]fileState

const (
	hashPrefix     = "sha256:"
	linkPrefix     = "link:"
	executableMark = " +x"
)

func regularState(hash string, executable bool) fileState {
	if executable {
		return fileState(hashPrefix + hash + executableMark)
	}
	return fileState(hashPrefix + hash)
}

// content drops the execute bit, which some file systems invent and others lose.
func (s fileState) content() fileState {
	return fileState(strings.TrimSuffix(string(s), executableMark))
}

// eachFile is parallel.Each, except that a small plugin stays on one goroutine.
func eachFile(files int, do func(i int)) {
	const filesPerWorker = 24
	parallel.Limited(min(1+files/filesPerWorker, runtime.GOMAXPROCS(0)), files, do)
}

// A stream is what was learnt from reading a file through.
type stream struct {
	hash       string
	lfsPointer bool
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// aloneBytes is how much of a file is copied on one processor.
const aloneBytes = 4 << 20

// pump copies from r to w and hashes on the way. Before each write it asks
// admit, which can stop it.
func pump(w io.Writer, r io.Reader, admit func(bytes int) error) (stream, error) {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	// Behind the plain writer, a copy uses this buffer and not one of its own.
	plain, seen := struct{ io.Writer }{w}, &examiner{hash: sha256.New(), admit: admit}
	examined := io.TeeReader(r, seen)
	n, err := io.CopyBuffer(plain, io.LimitReader(examined, aloneBytes), buffer[:])
	if err == nil && n == aloneBytes {
		err = parallel.ReadAhead(examined, func(rest io.Reader) error {
			_, err := io.CopyBuffer(plain, rest, buffer[:])
			return err
		})
	}
	return stream{hex.EncodeToString(seen.hash.Sum(nil)), seen.lfsPointer}, err
}

// An examiner is shown a file's content in turn.
type examiner struct {
	hash                hash.Hash
	admit               func(bytes int) error
	started, lfsPointer bool
}

func (e *examiner) Write(content []byte) (int, error) {
	if !e.started {
		e.started, e.lfsPointer = true, source.IsLFSPointer(content)
	}
	if err := e.admit(len(content)); err != nil {
		return 0, err
	}
	return e.hash.Write(content)
}

// digestOf sums up files by their paths and hashes. It is what
//
//	sha256sum $(paths, sorted by byte) | sha256sum
//
// prints, so encoding, timestamps, modes and the platform do not count.
func digestOf(hashes map[string]string) string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(hashes)) {
		fmt.Fprintf(sum, "%s  %s\n", hashes[name], name)
	}
	return hashPrefix + hex.EncodeToString(sum.Sum(nil))
}
