package unpack

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/bodgit/sevenzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mholt/archives"
	"github.com/mikelolasagasti/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
)

// A stream says how large a window its decoder must allocate, so each decoder
// that lets it ask for much is set up here with a bound.

// The reasons for which a sound archive is not read.
var (
	errEncrypted = errors.New("is encrypted")
	errMethod    = errors.New("uses a compression method that is not supported")
)

func unpackByHand(err error) error {
	return fault.WithHint(fmt.Errorf("the archive %w", err), "unpack it yourself, and install the folder")
}

var errWindow = errors.New("asks for too large a window")

// windowTooLarge recognises each decoder's word for it.
func windowTooLarge(err error) bool {
	return errors.Is(err, errWindow) || errors.Is(err, xz.ErrMemlimit) ||
		errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded)
}

func boundedZstd() archives.Zstd {
	return archives.Zstd{DecoderOptions: []zstd.DOption{zstd.WithDecoderMaxWindow(uint64(limits.Window.Max)), zstd.WithDecoderLowmem(true)}}
}

type boundedXz struct{ archives.Xz }

func (boundedXz) OpenReader(r io.Reader) (io.ReadCloser, error) {
	decoded, err := xz.NewReader(r, uint32(limits.Window.Max))
	return io.NopCloser(decoded), err
}

// bound7z replaces decoders of package sevenzip, which has one set for the process.
var bound7z = sync.OnceFunc(func() {
	register := func(method string, open func(properties []byte, size uint64, in io.Reader) (io.ReadCloser, error)) {
		sevenzip.RegisterDecompressor([]byte(method), func(properties []byte, size uint64, in []io.ReadCloser) (io.ReadCloser, error) {
			if len(in) != 1 {
				return nil, errMethod
			}
			return open(properties, size, in[0])
		})
	}
	register("\x03\x01\x01", openLZMA)
	register("\x21", openLZMA2)
	register("\x04\xf7\x11\x01", func(_ []byte, _ uint64, in io.Reader) (io.ReadCloser, error) { return boundedZstd().OpenReader(in) })
	for method, refusal := range map[string]error{"\x06\xf1\x07\x01": errEncrypted, "\x03\x04\x01": errMethod} { // AES and PPMd
		register(method, func([]byte, uint64, io.Reader) (io.ReadCloser, error) { return nil, refusal })
	}
})

// window returns the dictionary to allocate. None need be larger than its stream.
func window(declared, size uint64) (uint32, error) {
	needed := max(min(declared, size), lzma.MinDictCap)
	if needed > uint64(limits.Window.Max) {
		return 0, errWindow
	}
	return uint32(needed), nil
}

func openLZMA(properties []byte, size uint64, in io.Reader) (io.ReadCloser, error) {
	if len(properties) != 5 {
		return nil, errMethod
	}
	needed, err := window(uint64(binary.LittleEndian.Uint32(properties[1:])), size)
	if err != nil {
		return nil, err
	}
	header := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32([]byte{properties[0]}, needed), size)
	decoded, err := lzma.NewReader(bufio.NewReader(io.MultiReader(bytes.NewReader(header), in)))
	return io.NopCloser(decoded), err
}

func openLZMA2(properties []byte, size uint64, in io.Reader) (io.ReadCloser, error) {
	if len(properties) != 1 {
		return nil, errMethod
	}
	declared, err := lzma.DecodeDictCap(properties[0])
	if err != nil {
		return nil, err
	}
	needed, err := window(uint64(declared), size)
	if err != nil {
		return nil, err
	}
	decoded, err := lzma.Reader2Config{DictCap: int(needed)}.NewReader2(in)
	return io.NopCloser(decoded), err
}
