package unpack

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"
	"github.com/mholt/archives"

	"github.com/agentpkg/agentpkg/internal/limits"
)

// zipFormat is archives.Zip in less memory: it stops reading a directory that is
// over the limits, and keeps of each entry only what opening it takes.
type zipFormat struct{}

func (zipFormat) Extract(ctx context.Context, archive io.Reader, handle archives.FileHandler) error {
	file := archive.(*io.SectionReader)
	directory := &directoryReader{file: file}
	reader, err := zip.NewReader(directory, file.Size())
	if err = cmp.Or(directory.refusal, err); err != nil {
		return err
	}
	if err := limits.SourceEntries.Check(int64(len(reader.File))); err != nil {
		return fmt.Errorf("the archive is %w", err)
	}
	directory.done = true
	for i, f := range reader.File {
		reader.File[i] = nil
		offset, err := f.DataOffset()
		if f.Flags&1 != 0 {
			err = errEncrypted
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		// A size that does not fit is over the limit, and is refused before it is used.
		member := &zipMember{file, offset, uint32(f.CompressedSize64), uint32(f.UncompressedSize64), f.CRC32, f.Method}
		if err := handle(ctx, archives.FileInfo{FileInfo: f.FileInfo(), Header: member, NameInArchive: f.Name, Open: func() (fs.File, error) {
			content, err := member.open()
			return openedMember{content, f.FileInfo()}, err
		}}); err != nil {
			return err
		}
	}
	return nil
}

// A directoryReader counts the records of a zip's directory as they are read. The
// count that a zip declares is no bound, since only its low 16 bits must be true.
type directoryReader struct {
	file           io.ReaderAt
	bytes, records int64
	refusal        error
	done           bool
}

func (d *directoryReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := d.file.ReadAt(p, offset)
	if d.done {
		return n, err
	}
	const readTwice = 1500 // Records at the end, during the search for the directory.
	d.bytes, d.records = d.bytes+int64(n), d.records+int64(bytes.Count(p[:n], []byte("PK\x01\x02")))
	if over := cmp.Or(limits.SourceEntries.Check(d.records-readTwice), limits.SourceListing.Check(d.bytes)); over != nil {
		d.refusal = fmt.Errorf("the archive is %w", over)
		return 0, d.refusal
	}
	return n, err
}

// A zipMember says where an entry's content lies.
type zipMember struct {
	archive                *io.SectionReader
	offset                 int64
	packed, size, checksum uint32
	method                 uint16
}

type openedMember struct {
	io.ReadCloser
	info fs.FileInfo
}

func (m openedMember) Stat() (fs.FileInfo, error) { return m.info, nil }

// inflaters saves each small file the making of a 32 KiB window.
var inflaters sync.Pool

func (m *zipMember) open() (content io.ReadCloser, err error) {
	packed := io.NewSectionReader(m.archive, m.offset, int64(m.packed))
	switch m.method {
	case zip.Store:
		content = io.NopCloser(packed)
	case zip.Deflate:
		content, _ = inflaters.Get().(io.ReadCloser)
		if content == nil {
			content = flate.NewReader(packed)
		} else {
			err = content.(flate.Resetter).Reset(packed, nil)
		}
	case archives.ZipMethodBzip2:
		content, err = archives.Bz2{}.OpenReader(packed)
	case archives.ZipMethodZstd:
		content, err = boundedZstd().OpenReader(packed)
	case archives.ZipMethodXz:
		content, err = boundedXz{}.OpenReader(packed)
	default:
		err = errMethod
	}
	if err != nil {
		return nil, err
	}
	return &zipReader{member: m, content: content}, nil
}

// zipReader verifies the checksum along with the last byte, since a caller who
// knows the size never reads on to the end of the stream.
type zipReader struct {
	member   *zipMember
	content  io.ReadCloser
	read     int64
	checksum uint32
}

func (z *zipReader) Read(p []byte) (int, error) {
	if z.content == nil {
		return 0, fs.ErrClosed
	}
	size := int64(z.member.size)
	unread := size - z.read
	n, err := io.ReadFull(z.content, p[:min(int64(len(p)), unread)])
	z.read, z.checksum = z.read+int64(n), crc32.Update(z.checksum, crc32.IEEETable, p[:n])
	switch {
	case err != nil:
		return 0, damaged(err)
	case z.read == size && z.checksum != z.member.checksum:
		return 0, damaged(zip.ErrChecksum)
	case unread == 0:
		return 0, io.EOF
	}
	return n, nil
}

func (z *zipReader) Close() error {
	content := z.content
	z.content = nil
	if content == nil {
		return nil
	}
	if z.member.method == zip.Deflate {
		defer inflaters.Put(content)
	}
	return content.Close()
}
