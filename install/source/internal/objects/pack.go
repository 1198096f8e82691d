package objects

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/agentpkg/agentpkg/install/source/internal/cache"
	"github.com/agentpkg/agentpkg/internal/limits"
)

// maxIndexSize is more than the index of the largest pack that is accepted.
const maxIndexSize = 64 << 20

// Add stores a pack whose ids are as long as like. Objects stream through to the
// segment, and deltas are applied from disk to disk, so memory holds only the index.
func (c *Cached) Add(pack io.Reader, like string) error {
	file, err := c.cache.Create()
	if err != nil {
		return err
	}
	w := &segmentWriter{
		file: file, buffer: bufio.NewWriterSize(file, 128<<10), sum: newHasher(like),
		byOffset: map[int64]place{}, byID: map[string]place{}, patcher: newPatcher(),
	}
	if err = w.readPack(pack); err == nil {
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

	patcher *patcher
	waiting []delta // for their bases
}

// A delta is one that is stored and waits to be applied.
type delta struct {
	*packfile.ObjectHeader
	instructions place
}

func (w *segmentWriter) readPack(pack io.Reader) error {
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	if err != nil {
		return damagedPack(err)
	}
	if err := limits.SourceEntries.Check(int64(count)); err != nil {
		return fmt.Errorf("the repository is %w", err)
	}
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return damagedPack(err)
		}
		at, err := w.write(header.Type, header.Length, header.Offset, func(to io.Writer) (int64, error) {
			n, _, err := scanner.NextObject(to)
			return n, err
		})
		if err != nil {
			return err
		}
		if header.Type.IsDelta() {
			if err := w.apply(delta{header, at}); err != nil {
				return err
			}
		}
	}
	// The pack's own checksum would add nothing: each object is known by its hash.
	return w.applyWaiting()
}

func damagedPack(err error) error {
	if _, isFileError := errors.AsType[*os.PathError](err); isFileError {
		return err
	}
	return fmt.Errorf("the host sent a damaged pack: %s", err.Error()) // Not wrapped: it will not pass on a retry.
}

// write appends an object of a declared size, and unless it is a delta, indexes it.
func (w *segmentWriter) write(kind plumbing.ObjectType, size, packOffset int64, produce func(io.Writer) (int64, error)) (place, error) {
	if err := limits.SourceBytes.Check(max(size, w.end+size)); err != nil { // The sum may overflow.
		return place{}, fmt.Errorf("the repository is %w", err)
	}
	w.sum.start(kind, size)
	if n, err := produce(io.MultiWriter(w.buffer, w.sum)); err != nil {
		return place{}, damagedPack(err)
	} else if n != size {
		return place{}, damagedPack(errors.New("an object is not of its declared size"))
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
			if err := w.apply(d); err != nil {
				return err
			}
		}
		if len(w.waiting) == 0 {
			return nil
		}
	}
	return damagedPack(errors.New("a delta has no base"))
}

// apply writes a delta's result, or has it wait if its base has not come.
func (w *segmentWriter) apply(d delta) error {
	base, ok := w.byOffset[d.OffsetReference]
	if d.Type == plumbing.REFDeltaObject {
		base, ok = w.byID[d.Reference.String()]
	}
	if !ok {
		w.waiting = append(w.waiting, d)
		return nil
	}
	if flushed := w.end - int64(w.buffer.Buffered()); max(base.offset+base.size, d.instructions.offset+d.instructions.size) > flushed {
		if err := w.buffer.Flush(); err != nil {
			return err
		}
	}
	size, err := w.patcher.start(io.NewSectionReader(w.file, base.offset, base.size), io.NewSectionReader(w.file, d.instructions.offset, d.instructions.size))
	if err != nil {
		return damagedPack(err)
	}
	_, err = w.write(base.kind, size, d.Offset, w.patcher.WriteTo)
	return err
}

func (w *segmentWriter) finish() error {
	if _, err := w.buffer.Write(appendFooter(w.index)); err != nil {
		return err
	}
	return w.buffer.Flush()
}
