// Package unpack turns an archive into a tree without writing any name that the
// archive chose. A zip or a plain tar is read in place; other formats are decoded
// once, into one spool file. Only the index is held in memory.
package unpack

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/bodgit/sevenzip"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
	"github.com/mholt/archives"

	"github.com/agentpkg/agentpkg/install/source/internal/treefs"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// ErrNotArchive means that the content is in no archive format.
var ErrNotArchive = errors.New("not an archive")

// Read indexes an archive, whose format is told by its content. The archive and
// the spool, which is made only if needed, must stay open while the tree is used.
func Read(ctx context.Context, archive *io.SectionReader, newSpool func() (*os.File, error)) (*treefs.Entry, error) {
	is := func(format archives.Format) bool {
		return matches(ctx, format, io.NewSectionReader(archive, 0, archive.Size()))
	}
	compressions := []archives.Compression{archives.Gz{}, boundedZstd(), boundedXz{}, archives.Bz2{}, archives.Lz4{}}
	u := &unpacker{index: newIndex(), newSpool: newSpool}
	var err error
	switch i := slices.IndexFunc(compressions, func(c archives.Compression) bool { return is(c) }); {
	case is(archives.Tar{}):
		u.plainTar = archive
		if err = u.extract(ctx, archives.Tar{}, archive); err == nil {
			err = checkTarEnd(archive)
		}
	case is(archives.Zip{}):
		err = u.extract(ctx, zipFormat{}, archive)
	case is(archives.SevenZip{}):
		bound7z()
		err = u.extract(ctx, archives.SevenZip{}, archive)
	case i >= 0:
		err = u.extractCompressed(ctx, compressions[i], archive)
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

// matches goes by content alone. archives.Identify is of no use here, since it
// decodes with no bound on memory.
func matches(ctx context.Context, format archives.Format, content io.Reader) bool {
	match, _ := format.Match(ctx, "", content) // What cannot be read does not match.
	return match.ByStream
}

// damaged blames the archive for an error that has no other known cause.
func damaged(err error) error {
	_, isFileError := errors.AsType[*fs.PathError](err)
	switch {
	case isFileError || fault.Hint(err) != "" || errors.Is(err, limits.ErrExceeded) || errors.Is(err, context.Canceled):
		return err
	case windowTooLarge(err):
		return unpackByHand(fmt.Errorf("needs memory %w", limits.Window.Check(math.MaxInt64)))
	case errors.Is(err, errEncrypted):
		return unpackByHand(errEncrypted)
	case errors.Is(err, errMethod):
		return unpackByHand(errMethod)
	}
	return fault.WithHint(fmt.Errorf("the archive is truncated or damaged: %v", err), "download or create it again") //nolint:errorlint // An io.EOF in the chain would read as a clean end.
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
	// plainTar is the archive when its content lies in it as it is.
	plainTar *io.SectionReader
	newSpool func() (*os.File, error)
	spool    *os.File
	buffer   *bufio.Writer
	spooled  int64
}

func (u *unpacker) extractCompressed(ctx context.Context, compression archives.Decompressor, archive io.Reader) error {
	decoded, err := compression.OpenReader(bufio.NewReaderSize(archive, 64<<10))
	if err != nil {
		return damaged(err)
	}
	defer decoded.Close()
	return parallel.ReadAhead(&boundedReader{Reader: decoded, ctx: ctx}, func(ahead io.Reader) error {
		return u.extractStream(ctx, bufio.NewReaderSize(ahead, 64<<10))
	})
}

func (u *unpacker) extractStream(ctx context.Context, stream *bufio.Reader) error {
	head, err := stream.Peek(stream.Size())
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, gzip.ErrHeader) {
		return damaged(err)
	}
	if !matches(ctx, archives.Tar{}, bytes.NewReader(head)) {
		return ErrNotArchive
	}
	if err := u.extract(ctx, archives.Tar{}, stream); err != nil {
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
			refusal = fmt.Errorf("entry %.200q: %w", file.NameInArchive, err)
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
		u.index.listed += entry.Length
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
	if member, ok := file.Header.(*zipMember); ok && (member.method == zip.Store || member.method == zip.Deflate) {
		entry.Content = member.open
		return nil
	}
	if u.plainTar != nil && !isSparse(header) {
		offset, err := u.plainTar.Seek(0, io.SeekCurrent)
		if offset+entry.Length > u.plainTar.Size() {
			return damaged(io.ErrUnexpectedEOF)
		}
		entry.Content = section(u.plainTar, offset, entry.Length)
		return err
	}
	return u.spoolFile(entry, file)
}

// isSparse reports a member whose holes are left out of the archive.
func isSparse(header *tar.Header) bool {
	for record := range header.PAXRecords {
		if strings.HasPrefix(record, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}

func section(file io.ReaderAt, offset, length int64) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, offset, length)), nil }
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
	entry.Content = section(u.spool, u.spooled, entry.Length)
	u.spooled += entry.Length
	return nil
}
