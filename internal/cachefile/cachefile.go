// Package cachefile stores bytes that can always be rebuilt. Nothing here fails:
// a file that is absent, damaged or from another build reads as nothing, and a
// write that cannot be made is dropped.
package cachefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"

	"github.com/agentpkg/agentpkg/internal/flat"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/stamp"
	"github.com/agentpkg/agentpkg/internal/text"
)

// A File is the path of one cache file. The empty File stores nothing.
type File string

// For returns the file in dir that holds one kind of data about a subject.
func For(dir, subject, kind string) File {
	if dir == "" || subject == "" || header() == nil {
		return ""
	}
	return File(filepath.Join(dir, text.Hash(subject, 24)+"."+kind))
}

// header opens every file. It names the very executable, since what is cached
// depends on code that changes without any format changing.
var header = sync.OnceValue(func() []byte {
	program, err := os.Executable()
	if err != nil {
		return nil
	}
	return fmt.Appendf(nil, "agentpkg cache 1 %v\n", stamp.Of(program))
})

// Read returns what was last written, or nil.
func (f File) Read() []byte {
	content, _ := rootfs.ReadPath(string(f), limits.SourceBytes)
	content, ok := bytes.CutPrefix(content, header())
	if !ok || len(content) < crc32.Size || binary.BigEndian.Uint32(content) != crc32.ChecksumIEEE(content[crc32.Size:]) {
		return nil
	}
	return content[crc32.Size:]
}

// Write replaces the content in one step. It does not sync: the checksum catches
// what a power cut leaves.
func (f File) Write(parts ...[]byte) {
	if f == "" {
		return
	}
	dir := filepath.Dir(string(f))
	_ = os.MkdirAll(dir, 0o755) // If this fails, so does the next step.
	file, err := os.CreateTemp(dir, ".new-")
	if err != nil {
		return
	}
	var sum uint32
	for _, part := range parts {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	_, err = file.Write(binary.BigEndian.AppendUint32(bytes.Clone(header()), sum))
	for _, part := range parts {
		_, partErr := file.Write(part)
		err = errors.Join(err, partErr)
	}
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), string(f)) != nil {
		_ = os.Remove(file.Name())
	}
}

// Load returns the items that Store last wrote, or nil.
func Load[T any](f File) []T {
	var items []T
	if _, ok := flat.Decode(f.Read(), &items); !ok {
		return nil
	}
	return items
}

// Store replaces the content with items.
func Store[T any](f File, items []T) {
	if f != "" {
		f.Write(flat.Encode(&items))
	}
}
