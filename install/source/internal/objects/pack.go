package objects

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/agentpkg/agentpkg/install/source/internal/cache"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// maxIndexSize is more than the index of the largest pack that is accepted.
const maxIndexSize = 64 << 20

// Add stores a pack whose ids are as long as like. Objects stream through to the
// segment, and deltas read their bases back from it, so memory holds only the index.
// One processor inflates them while another hashes and writes.
func (c *Cached) Add(pack io.Reader, like string) error {
	file, err := c.cache.Create()
	if err != nil {
		return err
	}
	w := &segmentWriter{
		file: file, buffer: bufio.NewWriterSize(file, 128<<10), sum: newHasher(like),
		byOffset: map[int64]place{}, byID: map[string]place{}, patcher: newPatcher(),
	}
	if err = parallel.Pipe(func(plain io.Writer) error { return inflate(plain, pack) }, w.readObjects); err == nil {
		err = w.finish()
	}
	if err != nil {
		cache.Discard(file)
		return err
	}
	// Equal fetches give equal names, so processes that race leave one copy.
	if file, err = c.cache.Keep(file, c.shelf, cache.Key(string(w.index))); err != nil {
		return err
	}
	c.load(&segment{File: file, fresh: true}, w.index)
	return nil
}

type segmentWriter struct {
	file   *os.File
	buffer *bufio.Writer
	end    int64 // of what was written
	sum    hasher
	index  []byte

	// The finished objects, by the two ways in which a delta names its base.
	byOffset map[int64]place
	byID     map[string]place

	patcher      *patcher
	waiting      []delta // for their bases
	instructions int64   // bytes of deltas that were applied as they came
}

// A header is a packfile.ObjectHeader, with a fixed size.
type header struct {
	Type                            plumbing.ObjectType
	Offset, Length, OffsetReference int64
	Reference                       plumbing.Hash
}

// A delta is one that is stored and waits to be applied.
type delta struct {
	header
	instructions place
}

// inflate writes each object of a pack as a header and its plain content.
func inflate(plain io.Writer, pack io.Reader) error {
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	if err := limits.SourceEntries.Check(int64(count)); err != nil {
		return err
	}
	for range count {
		h, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		if err := binary.Write(plain, binary.NativeEndian, header{h.Type, h.Offset, h.Length, h.OffsetReference, h.Reference}); err != nil {
			return err
		}
		if n, _, err := scanner.NextObject(plain); err != nil {
			return err
		} else if n != h.Length {
			return errWrongSize
		}
	}
	// The pack's own checksum would add nothing: each object is known by its hash.
	return nil
}

var errWrongSize = errors.New("an object is not of its declared size")

// readObjects stores what inflate wrote.
func (w *segmentWriter) readObjects(plain io.Reader) error {
	for {
		var h header
		if err := binary.Read(plain, binary.NativeEndian, &h); err == io.EOF { //nolint:errorlint // A wrapped one is a failure.
			return w.applyWaiting()
		} else if err != nil {
			return damagedPack(err)
		}
		if err := w.add(h, io.LimitReader(plain, h.Length)); err != nil {
			return err
		}
	}
}

func (w *segmentWriter) add(h header, content io.Reader) error {
	if base, known := w.baseOf(h); known {
		if err := w.admit(h.Length); err != nil {
			return err
		}
		w.instructions += h.Length
		if err := w.apply(h, base, content); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, content)
		return damagedPack(err)
	}
	at, err := w.write(h.Type, h.Length, h.Offset, func(to io.Writer) (int64, error) { return io.CopyBuffer(to, content, w.patcher.buffer) })
	if h.Type.IsDelta() {
		w.waiting = append(w.waiting, delta{h, at})
	}
	return err
}

func damagedPack(err error) error {
	switch _, isFileError := errors.AsType[*os.PathError](err); {
	case err == nil || isFileError:
		return err
	case errors.Is(err, limits.ErrExceeded):
		return fmt.Errorf("the repository is %w", err)
	}
	return fmt.Errorf("the host sent a damaged pack: %s", err.Error()) // Not wrapped: it will not pass on a retry.
}

func (w *segmentWriter) admit(size int64) error {
	return damagedPack(limits.SourceBytes.Check(max(size, w.end+w.instructions+size))) // The sum may overflow.
}

// write appends an object of a declared size, and unless it is a delta, indexes it.
func (w *segmentWriter) write(kind plumbing.ObjectType, size, packOffset int64, produce func(io.Writer) (int64, error)) (place, error) {
	if err := w.admit(size); err != nil {
		return place{}, err
	}
	w.sum.start(kind, size)
	if n, err := produce(io.MultiWriter(w.buffer, w.sum)); err != nil {
		return place{}, damagedPack(err)
	} else if n != size {
		return place{}, damagedPack(errWrongSize)
	}
	at := place{kind: kind, offset: w.end, size: size}
	w.end += size
	if !kind.IsDelta() {
		id := w.sum.id()
		w.index = appendPlace(w.index, id, at)
		w.byOffset[packOffset], w.byID[id] = at, at
	}
	return at, nil
}

// applyWaiting has nothing to do for any pack that git wrote, where a base comes first.
func (w *segmentWriter) applyWaiting() error {
	const maxPasses = 64
	for range maxPasses {
		deltas := w.waiting
		w.waiting = nil
		for _, d := range deltas {
			if base, known := w.baseOf(d.header); !known {
				w.waiting = append(w.waiting, d)
			} else if err := cmp.Or(w.flush(d.instructions), w.apply(d.header, base, w.section(d.instructions))); err != nil {
				return err
			}
		}
		if len(w.waiting) == 0 {
			return nil
		}
	}
	return damagedPack(errors.New("a delta has no base"))
}

// baseOf finds the base of a delta, if that has come.
func (w *segmentWriter) baseOf(h header) (base place, known bool) {
	switch h.Type {
	case plumbing.OFSDeltaObject:
		base, known = w.byOffset[h.OffsetReference]
	case plumbing.REFDeltaObject:
		base, known = w.byID[h.Reference.String()]
	default:
	}
	return base, known
}

// apply writes a delta's result.
func (w *segmentWriter) apply(h header, base place, instructions io.Reader) error {
	if err := w.flush(base); err != nil {
		return err
	}
	size, err := w.patcher.start(w.section(base), instructions)
	if err != nil {
		return damagedPack(err)
	}
	_, err = w.write(base.kind, size, h.Offset, w.patcher.WriteTo)
	return err
}

// flush makes sure that an object can be read back from the file.
func (w *segmentWriter) flush(at place) error {
	if at.offset+at.size <= w.end-int64(w.buffer.Buffered()) {
		return nil
	}
	return w.buffer.Flush()
}

func (w *segmentWriter) section(at place) *io.SectionReader {
	return io.NewSectionReader(w.file, at.offset, at.size)
}

func (w *segmentWriter) finish() error {
	if _, err := w.buffer.Write(appendFooter(w.index)); err != nil {
		return err
	}
	return w.buffer.Flush()
}
