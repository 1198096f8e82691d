package objects

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
)

var errBadDelta = errors.New("a delta is malformed")

// A patcher applies deltas in git's format. Unlike go-git's, it holds neither the
// result nor a large base in memory, whatever sizes the delta declares.
type patcher struct {
	base         io.ReaderAt
	smallBase    []byte
	instructions *bufio.Reader
	size         int64 // of the result
	buffer       []byte
}

func newPatcher() *patcher {
	return &patcher{instructions: bufio.NewReader(nil), buffer: make([]byte, 32<<10)}
}

// start reads a delta's header, and returns the size of the result.
func (p *patcher) start(base *io.SectionReader, instructions io.Reader) (int64, error) {
	p.instructions.Reset(instructions)
	baseSize, baseErr := binary.ReadUvarint(p.instructions)
	size, err := binary.ReadUvarint(p.instructions)
	if baseErr != nil || err != nil || baseSize != uint64(base.Size()) || size > math.MaxInt64 {
		return 0, errBadDelta
	}
	p.base, p.size = base, int64(size)
	if base.Size() <= inMemory { // One read, instead of one for each piece.
		p.smallBase = slices.Grow(p.smallBase[:0], int(base.Size()))[:base.Size()]
		p.base = bytes.NewReader(p.smallBase)
		_, err = io.ReadFull(io.NewSectionReader(base, 0, base.Size()), p.smallBase)
	}
	return p.size, err
}

// WriteTo writes the result.
func (p *patcher) WriteTo(w io.Writer) (written int64, err error) {
	for written < p.size {
		from, length, err := p.nextPiece()
		if err != nil || length == 0 || length > p.size-written {
			return written, errBadDelta
		}
		n, err := io.CopyBuffer(w, io.LimitReader(from, length), p.buffer)
		written += n
		if err != nil {
			return written, err
		} else if n != length {
			return written, errBadDelta
		}
	}
	return written, nil
}

// nextPiece reads an instruction: either a count of bytes that follow, or flags
// for which bytes of a 4-byte offset and a 3-byte length in the base follow.
func (p *patcher) nextPiece() (from io.Reader, length int64, err error) {
	instruction, err := p.instructions.ReadByte()
	if err != nil || instruction&0x80 == 0 {
		return p.instructions, int64(instruction), err
	}
	var operands [8]byte
	for i := range 7 {
		if instruction&(1<<i) != 0 {
			if operands[i], err = p.instructions.ReadByte(); err != nil {
				return nil, 0, err
			}
		}
	}
	length = int64(binary.LittleEndian.Uint32(operands[4:]))
	if length == 0 {
		length = 1 << 16
	}
	return io.NewSectionReader(p.base, int64(binary.LittleEndian.Uint32(operands[:])), length), length, nil
}
