package objects

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/agentpkg/agentpkg/install/source/internal/cache"
	"github.com/agentpkg/agentpkg/internal/limits"
)

func blobID(content string) plumbing.Hash {
	return plumbing.ComputeHash(plumbing.BlobObject, []byte(content))
}

// entry encodes one object of a pack, which may lie about its size.
func entry(kind plumbing.ObjectType, size int, base []byte, content string) []byte {
	header := []byte{byte(kind)<<4 | byte(size&15)}
	if size > 15 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, uint64(size>>4))
	}
	out := bytes.NewBuffer(append(header, base...))
	w := zlib.NewWriter(out)
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return out.Bytes()
}

func blob(content string) []byte { return entry(plumbing.BlobObject, len(content), nil, content) }

func deltaOn(base string, size uint64, instructions string) []byte {
	id := blobID(base)
	content := string(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(base))), size)) + instructions
	return entry(plumbing.REFDeltaObject, len(content), id[:], content)
}

func packOf(entries ...[]byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(entries))), bytes.Join(entries, nil)...)
}

func add(t *testing.T, pack []byte) (*Cached, error) {
	files := cache.New(t.TempDir(), 1<<20)
	t.Cleanup(func() { _ = files.Close() })
	store := OpenCached(files, "shelf")
	return store, store.Add(bytes.NewReader(pack), plumbing.ZeroHash.String())
}

// chained holds a delta of a delta, each before its base.
func chained() []byte {
	return packOf(deltaOn("world!", 3, "\x90\x03"), deltaOn("hello world", 6, "\x91\x06\x05\x01!"), blob("hello world"))
}

func TestDeltasInAnyOrder(t *testing.T) {
	store, err := add(t, chained())
	if err != nil {
		t.Fatal(err)
	}
	object, err := store.Open(blobID("wor").String())
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := io.ReadAll(object); string(got) != "wor" {
		t.Errorf("got %q", got)
	}
}

func TestHostilePacksCostLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for name, test := range map[string]struct {
		pack    []byte
		tooBig  bool
		message string
	}{
		"1 GiB declared":       {pack: packOf(entry(plumbing.BlobObject, 1<<30, nil, "a")), message: "declared size"},
		"more than declared":   {pack: packOf(entry(plumbing.BlobObject, 1, nil, "ab")), message: "declared size"},
		"1 GiB delta declared": {pack: packOf(blob("a"), deltaOn("a", 1<<30, "\x01a")), message: "malformed"},
		"copy past the base":   {pack: packOf(blob("a"), deltaOn("a", 2, "\x90\x02")), message: "malformed"},
		"no base":              {pack: packOf(deltaOn("a", 1, "\x01a")), message: "no base"},
		"huge delta":           {pack: packOf(blob("a"), deltaOn("a", 1<<63-1, "\x01a")), tooBig: true},
		"huge count":           {pack: []byte("PACK\x00\x00\x00\x02\xff\xff\xff\xff"), tooBig: true},
	} {
		if _, err := add(t, test.pack); err == nil || errors.Is(err, limits.ErrExceeded) != test.tooBig || !strings.Contains(err.Error(), test.message) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 32<<20 {
		t.Errorf("%d bytes were allocated", after.TotalAlloc-before.TotalAlloc)
	}
}

func FuzzPack(f *testing.F) {
	f.Add(chained())
	f.Fuzz(func(t *testing.T, pack []byte) {
		store, _ := add(t, pack)
		for id, at := range store.index {
			if !at.holds(id, io.NewSectionReader(at.segment, at.offset, at.size)) {
				t.Errorf("%s is not what its id says", id)
			}
		}
	})
}

func FuzzDelta(f *testing.F) {
	f.Add([]byte("\x0b\x06\x91\x06\x05\x01!"))
	f.Fuzz(func(t *testing.T, instructions []byte) {
		p := newPatcher()
		size, err := p.start(io.NewSectionReader(strings.NewReader("hello world"), 0, 11), bytes.NewReader(instructions))
		if err != nil {
			return
		}
		if written, err := p.WriteTo(io.Discard); written > size || (err == nil) != (written == size) {
			t.Errorf("wrote %d of %d bytes: %v", written, size, err)
		}
	})
}

func TestAPackThatIsCutAnywhereIsRefused(t *testing.T) {
	whole := packOf(blob("hello world"), deltaOn("hello world", 6, "\x91\x06\x05\x01!"), blob("last"))
	for size := range whole {
		if store, err := add(t, whole[:size]); err == nil || len(store.index) > 0 {
			t.Errorf("%d of %d bytes gave %d objects and %v", size, len(whole), len(store.index), err)
		}
	}
}
