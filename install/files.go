package install

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agentpkg/agentpkg/install/source"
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

// A stream is what was learnt from reading a file through.
type stream struct {
	hash       string
	lfsPointer bool
}

var buffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

// pump copies from r to w and hashes on the way. Before each write it asks
// admit, which can stop it.
func pump(w io.Writer, r io.Reader, admit func(bytes int) error) (stream, error) {
	buffer := buffers.Get().(*[128 << 10]byte)
	defer buffers.Put(buffer)
	var result stream
	hash := sha256.New()
	for first := true; ; first = false {
		n, readErr := r.Read(buffer[:])
		if n > 0 {
			result.lfsPointer = result.lfsPointer || first && source.IsLFSPointer(buffer[:n])
			hash.Write(buffer[:n])
			if err := admit(n); err != nil {
				return result, err
			}
			if _, err := w.Write(buffer[:n]); err != nil {
				return result, err
			}
		}
		if readErr == io.EOF {
			result.hash = hex.EncodeToString(hash.Sum(nil))
			return result, nil
		}
		if readErr != nil {
			return result, readErr
		}
	}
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
