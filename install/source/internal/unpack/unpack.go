// Package unpack turns an archive into a tree without writing any name that the
// archive chose. A zip is read in place; other formats are decoded once, into
// one spool file. Only the index is held in memory.
package unpack

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/bodgit/sevenzip"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
	"github.com/mholt/archives"

	"github.com/agentpkg/agentpkg/install/source/internal/treefs"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
)

// ErrNotArchive means that the content is in no archive format.
var ErrNotArchive = errors.New("not an archive")

// maxWindow is the most memory that a zstd stream may ask for: that of `zstd --long`.
const maxWindow = 128 << 20

// Read indexes an archive, whose format is told by its content. The archive and
// the spool, which is made only if needed, must stay open while the tree is used.
func Read(ctx context.Context, archive *io.SectionReader, newSpool func() (*os.File, error)) (*treefs.Entry, error) {
	// Identify matches names by substring, in random order, so it gets none.
	format, _, err := archives.Identify(ctx, "", io.NewSectionReader(archive, 0, archive.Size()))
	if errors.Is(err, archives.NoMatch) {
		return nil, ErrNotArchive
	} else if err != nil {
		return nil, damaged(err)
	}
	u := &unpacker{index: newIndex(), newSpool: newSpool}
	switch format := format.(type) {
	case archives.Zip, archives.SevenZip:
		err = u.extract(ctx, format.(archives.Extractor), archive)
	case archives.Tar:
		if err = u.extract(ctx, format, bufio.NewReaderSize(archive, 64<<10)); err == nil {
			err = checkTarEnd(archive)
		}
	case archives.CompressedArchive:
		err = u.extractCompressed(ctx, format, archive)
	default:
		return nil, ErrNotArchive
	}
	if err == nil && u.buffer != nil {
		err = u.buffer.Flush()
	}
	if err != nil {
		return nil, err
	}
	return u.index.tree(), nil
}

func damaged(err error) error {
	_, isFileError := errors.AsType[*fs.PathError](err)
	if isFileError || errors.Is(err, limits.ErrExceeded) || errors.Is(err, context.Canceled) {
		return err
	}
	return fault.WithHint(fmt.Errorf("the archive is truncated or damaged: %w", err), "download or create it again")
}

// checkTarEnd catches a tar that was cut between two entries, which reads as complete.
func checkTarEnd(archive *io.SectionReader) error {
	end := make([]byte, 512)
	if _, err := archive.ReadAt(end, archive.Size()-512); err != nil || slices.Max(end) != 0 || archive.Size()%512 != 0 {
		return damaged(errors.New("its end marker is missing"))
	}
	return nil
}

type unpacker struct {
	index    *index
	declared int64 // bytes of all files so far
	newSpool func() (*os.File, error)
	spool    *os.File
	buffer   *bufio.Writer
	spooled  int64
}

func (u *unpacker) extractCompressed(ctx context.Context, format archives.CompressedArchive, archive io.Reader) error {
	if _, isTar := format.Extraction.(archives.Tar); !isTar {
		return ErrNotArchive
	}
	compression := format.Compression
	if _, ok := compression.(archives.Zstd); ok {
		compression = archives.Zstd{DecoderOptions: []zstd.DOption{zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderLowmem(true)}}
	}
	decoded, err := compression.OpenReader(bufio.NewReaderSize(archive, 64<<10))
	if err != nil {
		return damaged(err)
	}
	defer decoded.Close()
	stream := &boundedReader{Reader: decoded, ctx: ctx}
	if err := u.extract(ctx, format.Extraction, stream); err != nil {
		return err
	}
	// The checksum comes after the end of the tar, so only reading on verifies it.
	// Beyond that, macOS's tar may have added padding, which is no gzip header.
	if _, err := io.Copy(io.Discard, stream); err != nil && !errors.Is(err, gzip.ErrHeader) {
		return damaged(err)
	}
	return nil
}

// boundedReader stops a stream at the limit, or when its context is done.
type boundedReader struct {
	io.Reader
	ctx  context.Context
	read int64
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if err := errors.Join(b.ctx.Err(), limits.SourceBytes.Check(b.read)); err != nil {
		return 0, err
	}
	n, err := b.Reader.Read(p)
	b.read += int64(n)
	return n, err
}

func (u *unpacker) extract(ctx context.Context, format archives.Extractor, archive io.Reader) error {
	var refusal error // kept apart, since Extract wraps errors in its own words
	err := format.Extract(ctx, archive, func(_ context.Context, file archives.FileInfo) error {
		if err := u.add(file); err != nil {
			refusal = fmt.Errorf("entry %q: %w", file.NameInArchive, err)
		}
		return refusal
	})
	if refusal == nil && err != nil {
		return damaged(err)
	}
	return refusal
}

func (u *unpacker) add(file archives.FileInfo) error {
	name, isFolder, err := cleanName(file.NameInArchive)
	if err != nil {
		return err
	}
	entry := &treefs.Entry{Type: treefs.Regular, Length: file.Size()}
	header, isTar := file.Header.(*tar.Header)
	switch mode := file.Mode(); {
	case mode.IsDir() || isFolder:
		entry = &treefs.Entry{Type: treefs.Dir}
	case isTar && header.Typeflag == tar.TypeLink:
		if entry, err = u.index.copyOf(file.LinkTarget); err != nil {
			return err
		}
	case mode&fs.ModeSymlink != 0 && file.LinkTarget != "":
		entry = treefs.Bytes("", treefs.Link, []byte(file.LinkTarget))
		err = limits.PathBytes.Check(entry.Length)
	case mode&fs.ModeSymlink != 0:
		entry.Type = treefs.Link
	case !mode.IsRegular():
		return errors.New("a device, pipe or socket cannot be part of a plugin")
	case mode&0o100 != 0:
		entry.Type = treefs.Executable
	}
	u.declared += min(entry.Length, limits.SourceBytes.Max+1)
	if entry.Length < 0 { // A size past 2^63.
		u.declared = limits.SourceBytes.Max + 1
	}
	if err = errors.Join(err, limits.SourceBytes.Check(u.declared)); err != nil {
		return err
	}
	if kept, err := u.index.add(name, entry); err != nil || !kept || entry.Type == treefs.Dir || entry.Content != nil {
		return err
	}
	if header, ok := file.Header.(zip.FileHeader); ok {
		return readInPlace(entry, header, file.Open)
	}
	return u.spoolFile(entry, file)
}

func (u *unpacker) spoolFile(entry *treefs.Entry, file archives.FileInfo) (err error) {
	if u.spool == nil {
		if u.spool, err = u.newSpool(); err != nil {
			return err
		}
		u.buffer = bufio.NewWriterSize(io.NewOffsetWriter(u.spool, 0), 256<<10)
	}
	content, err := file.Open()
	if err != nil {
		return damaged(err)
	}
	defer content.Close()
	var reader io.Reader = content
	sum := crc32.NewIEEE()
	header, is7z := file.Header.(sevenzip.FileHeader)
	if is7z { // Its reader leaves the check to us.
		reader = io.TeeReader(content, sum)
	}
	if _, err := io.CopyN(u.buffer, reader, entry.Length); err != nil {
		return damaged(err)
	}
	if is7z && header.CRC32 != 0 && header.CRC32 != sum.Sum32() {
		return damaged(errors.New("checksum error"))
	}
	spool, offset, length := u.spool, u.spooled, entry.Length
	u.spooled += length
	entry.Content = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(spool, offset, length)), nil }
	return nil
}

func readInPlace(entry *treefs.Entry, header zip.FileHeader, open func() (fs.File, error)) error {
	if header.Flags&1 != 0 {
		return fault.WithHint(errors.New("it is encrypted"), "unpack the archive, and install the folder")
	}
	length := entry.Length
	entry.Content = func() (io.ReadCloser, error) {
		content, err := open()
		if err != nil {
			return nil, damaged(err)
		}
		return &zipReader{content, length}, nil
	}
	return nil
}

// zipReader verifies the checksum along with the last byte, since a caller who
// knows the size never reads on to the end of the stream.
type zipReader struct {
	io.ReadCloser
	unread int64
}

func (z *zipReader) Read(p []byte) (int, error) {
	n, err := z.ReadCloser.Read(p)
	if z.unread -= int64(n); z.unread <= 0 && err == nil {
		_, err = io.Copy(io.Discard, z.ReadCloser)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // Read returns io.EOF itself.
		return 0, damaged(err)
	}
	return n, err
}
