package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentpkg/agentpkg/install/source/internal/treefs"
	"github.com/agentpkg/agentpkg/install/source/internal/unpack"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
)

const (
	skillFile     = "SKILL.md"
	catalogueFile = "marketplace.json"
)

// isDocument reports whether a file of this name can be a source by itself.
func isDocument(name string) bool {
	return slices.Contains([]string{skillFile, catalogueFile, "plugin.json", "gemini-extension.json"}, name)
}

// documentPath returns the end of a slash-separated path, from the folder where
// the document's own relative paths start: above any vendor's dot-folder.
func documentPath(name string) string {
	dir, base := path.Split(name)
	if base == skillFile {
		return base
	}
	for _, vendor := range []string{".agents/plugins/", ".github/plugin/", ".plugin/"} {
		if strings.HasSuffix("/"+dir, "/"+vendor) {
			return vendor + base
		}
	}
	if parent := path.Base(dir); strings.HasPrefix(parent, ".") && strings.HasSuffix(parent, "-plugin") {
		return parent + "/" + base
	}
	return base
}

// A pinnedFile is an open file and its digest.
type pinnedFile struct {
	*io.SectionReader
	pin func() (string, error)
}

func pinFile(file *os.File) (*pinnedFile, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if err := limits.SourceBytes.Check(info.Size()); err != nil {
		return nil, fmt.Errorf("the file is %w", err)
	}
	return &pinnedFile{io.NewSectionReader(file, 0, info.Size()), sync.OnceValues(func() (string, error) {
		sum := sha256.New()
		_, err := io.CopyBuffer(sum, io.NewSectionReader(file, 0, info.Size()), make([]byte, min(info.Size()+1, 128<<10)))
		return digestPrefix + hex.EncodeToString(sum.Sum(nil)), err
	})}, nil
}

func (f *Fetcher) localFile(name string) (*pinnedFile, error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("it %w", rootfs.ErrNotRegular) // Opening a pipe would wait for ever.
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, rootfs.Cause(err)
	}
	f.cache.Hold(file)
	return pinFile(file)
}

func (f *Fetcher) openFile(ctx context.Context, spec Spec, needFS bool) (*Tree, error) {
	if spec.Kind == File && bringsFolder(spec.Location) {
		document := documentPath(filepath.ToSlash(spec.Location))
		if _, err := os.Stat(spec.Location); err != nil {
			return nil, rootfs.Cause(err)
		}
		spec.Pin = ""
		if spec.Path == "" {
			spec.Path = document
		}
		return f.openFolder(ctx, spec, filepath.Clean(spec.Location[:len(spec.Location)-len(document)]))
	}
	file, err := f.files.get(ctx, spec.typedURL()+" "+spec.Pin, func() (*pinnedFile, error) {
		if spec.Kind == File {
			return f.localFile(spec.Location)
		}
		return f.download(ctx, spec)
	})
	if err != nil {
		return nil, err
	}
	read := func() (content, error) {
		return f.contents.get(ctx, file, func() (content, error) { return f.readContent(ctx, file, spec) })
	}
	// A file is hashed while it is unpacked, unless it must first match a pin.
	var pin string
	var hashing sync.WaitGroup
	hashing.Go(func() { pin, err = file.pin() })
	if needFS && spec.Pin == "" {
		_, _ = read() // The answer is kept.
	}
	if hashing.Wait(); err != nil {
		return nil, err
	}
	if spec.Pin != "" && spec.Pin != pin {
		return nil, fault.WithHint(fmt.Errorf("checksum mismatch: the file is %s, but the pin is %s", pin, spec.Pin),
			"the file has changed since it was pinned, or was tampered with; if the change is expected, update the pin")
	}
	spec.Pin = pin
	tree := &Tree{Spec: spec, Name: spec.Name()}
	if !needFS {
		return tree, nil
	}
	found, err := read()
	if err != nil {
		return nil, err
	}
	tree.FS = treefs.New(ctx, found.root)
	if found.document != "" && spec.Path == "" {
		tree.Spec.Path = found.document
	}
	if found.wrapped {
		tree.Name = found.root.Base
		// The path may be written as the archive's own listing shows it.
		if rest, ok := strings.CutPrefix(spec.Path+"/", tree.Name+"/"); ok {
			if _, err := fs.Lstat(tree.FS, spec.Path); err != nil {
				tree.Spec.Path = cleanPath(rest)
			}
		}
	}
	return tree, nil
}

// bringsFolder reports whether a local file stands for the folder around it. A
// SKILL.md does so only in a folder of its own: one in ~/Downloads comes alone.
func bringsFolder(name string) bool {
	dir, base := filepath.Dir(name), filepath.Base(name)
	switch {
	case base != skillFile && isDocument(base):
		return true
	case filepath.Ext(base) == ".json": // A catalogue under another name still has relative entries.
		data, _ := rootfs.ReadFile(rootfs.Dir(dir), ".", base, limits.JSONFile)
		return bytes.Contains(text.Decode(data), []byte(`"plugins"`))
	case base != skillFile:
		return false
	case filepath.Base(filepath.Dir(dir)) == "skills":
		return true
	}
	data, _ := rootfs.ReadFile(rootfs.Dir(dir), ".", base, limits.SkillFile) // Opening it reports any error.
	frontmatter, _, _ := strings.Cut(strings.ReplaceAll(string(text.Decode(data)), "\r", "\n"), "\n---")
	for line := range strings.Lines(frontmatter) {
		if value, ok := strings.CutPrefix(line, "name:"); ok {
			value, _, _ = strings.Cut(value, " #")
			return strings.EqualFold(strings.Trim(value, " \t\r\n\"'"), filepath.Base(dir))
		}
	}
	return false
}

// content is what a file turned out to hold.
type content struct {
	root     *treefs.Entry
	wrapped  bool   // root is the archive's one top folder
	document string // the name of root's one file, if it was no archive
}

func (f *Fetcher) readContent(ctx context.Context, file *pinnedFile, spec Spec) (content, error) {
	head := make([]byte, min(file.Size(), 4<<10))
	if _, err := file.ReadAt(head, 0); len(head) == 0 {
		return content{}, errors.New("the file is empty")
	} else if err != nil {
		return content{}, err
	}
	if start := bytes.TrimSpace(text.Decode(head)); !bytes.ContainsAny(start, "\x00\x01\x02\x03\x04") {
		if name, err := identifyText(start, spec.Location); err != nil {
			return content{}, err
		} else if name != "" {
			return readDocument(file, name)
		}
	}
	root, err := unpack.Read(ctx, io.NewSectionReader(file, 0, file.Size()), f.cache.Spool)
	if errors.Is(err, unpack.ErrNotArchive) {
		err = fault.WithHint(errors.New("the file is not an archive, a SKILL.md or a marketplace.json"),
			"the archive formats are zip, tar, tar.gz, tar.zst, tar.xz and 7z")
	}
	if err != nil {
		return content{}, err
	}
	if wrapper := unpack.Wrapper(root); wrapper != nil {
		return content{root: wrapper, wrapped: true}, nil
	}
	return content{root: root}, nil
}

// identifyText gives a text file its canonical name, or "" if it has none.
func identifyText(start []byte, location string) (string, error) {
	location, _, _ = strings.Cut(filepath.ToSlash(location), "?")
	lower, name := bytes.ToLower(start), path.Base(location)
	switch {
	case bytes.HasPrefix(start, []byte("<")) && (bytes.Contains(lower, []byte("<html")) || bytes.Contains(lower, []byte("<!doctype html"))):
		return "", fault.WithHint(errors.New("the file is an HTML page, not an archive or a plugin's file"),
			"it may be a login or download page; use the address of the file itself")
	case IsLFSPointer(start):
		return "", fault.WithHint(errors.New("the file is a Git LFS pointer, not the content itself"), "fetch it with `git lfs pull`")
	case isDocument(name):
		return name, nil
	case bytes.HasPrefix(start, []byte("---")):
		return skillFile, nil
	case bytes.HasPrefix(start, []byte("{")) && (bytes.Contains(start, []byte(`"plugins"`)) || len(start) > 2<<10):
		return catalogueFile, nil
	}
	return "", nil
}

func readDocument(file *pinnedFile, name string) (content, error) {
	limit := limits.JSONFile
	if name == skillFile {
		limit = limits.SkillFile
	}
	if err := limit.Check(file.Size()); err != nil {
		return content{}, fmt.Errorf("the file is %w", err)
	}
	data, err := io.ReadAll(io.NewSectionReader(file, 0, file.Size()))
	root := &treefs.Entry{Type: treefs.Dir, Entries: []treefs.Node{treefs.Bytes(name, treefs.Regular, data)}}
	return content{root: root, document: name}, err
}
