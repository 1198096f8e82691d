// Package ledger keeps files, links and configuration entries of ours among other
// people's. Given what is wanted, it makes what is missing and removes what it once
// made and is no longer wanted. It never replaces or removes anything else, nor
// anything of its own that someone has changed since.
//
// What is about to be made is recorded first, so a process that is killed at any
// point orphans nothing. The caller holds a lock from [Open] to [Change.Apply].
package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/configedit"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/stamp"
)

const version = 1

// Want is all that should exist, by absolute path. Folders follow from the paths.
type Want struct {
	Files   map[string]File
	Configs map[string][]configedit.Entry
	// More holds more files, in whatever takes less room than a map.
	More []iter.Seq2[string, File]
	// Keep holds yet more, which are known to be as the ledger records them.
	Keep []iter.Seq[string]
}

// A File is a link to a path, a copy of one, or else its Data.
type File struct {
	Link, Copy string
	Data       []byte
	spooled    *spooled
}

// A mark identifies what we put at a path: "-> target", or a digest. A copy's is
// followed by its source's stamp, which saves reading the source again.
type mark string

func linkMark(target string) mark { return mark("-> " + target) }

func (m mark) isLink() bool { return strings.HasPrefix(string(m), "-> ") }

func (m mark) content() mark {
	if m.isLink() {
		return m
	}
	digest, _, _ := strings.Cut(string(m), " ")
	return mark(digest)
}

func digestMark(sum []byte) mark { return mark("sha256:" + hex.EncodeToString(sum)) }

// The marks of what is neither a link nor a file with content. A power cut can
// leave a new file empty, so an empty file of ours is no one's work.
const (
	absent mark = ""
	empty  mark = "empty"
	other  mark = "other"
)

// markOf returns the mark of what is at a path now.
func markOf(name string) mark {
	if target, err := os.Readlink(name); err == nil {
		return linkMark(target)
	}
	info, err := os.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return absent
	case err != nil || !info.Mode().IsRegular():
		return other
	case info.Size() == 0:
		return empty
	}
	file, err := rootfs.OpenPath(name)
	if err != nil {
		return other
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.CopyBuffer(sum, struct{ io.Reader }{file}, make([]byte, min(info.Size()+1, 32<<10))); err != nil {
		return other
	}
	return digestMark(sum.Sum(nil))
}

func (f File) mark(last mark) mark {
	switch {
	case f.Link != "":
		return linkMark(f.Link)
	case f.spooled != nil:
		return f.spooled.mark
	case f.Copy == "":
		sum := sha256.Sum256(f.Data)
		return digestMark(sum[:])
	}
	source := mark(fmt.Sprint(" ", stamp.Of(f.Copy)))
	if strings.HasSuffix(string(last), string(source)) {
		return last
	}
	return markOf(f.Copy) + source
}

// record is the stored form of a ledger.
type record struct {
	jsondoc.Format
	Files map[string]mark `json:"files,omitempty"`
	// Pending holds the files that a run was about to make when it last wrote.
	Pending map[string]mark         `json:"pending,omitempty"`
	Folders map[string]bool         `json:"folders,omitempty"`
	Configs map[string]configRecord `json:"configs,omitempty"`
}

func newRecord() record {
	return record{jsondoc.Format{Version: version}, map[string]mark{}, map[string]mark{}, map[string]bool{}, map[string]configRecord{}}
}

// A Ledger is the record of what we have made for one scope.
type Ledger struct {
	record
	path  string
	spool spool
}

// Open reads a ledger, which is empty when there is no file yet.
func Open(path string) (*Ledger, error) {
	l := &Ledger{record: newRecord(), path: path}
	err := jsondoc.ReadWithin(limits.Ledger, path, version, &l.record, "correct the file, or move it aside and remove by hand the links that it lists")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if l.record = l.recoded(unescape); len(l.Pending) > 0 {
		l.settle()
	}
	shareMarks(l.Files)
	return l, nil
}

// shareMarks keeps one copy of each, since most are the same for every client.
func shareMarks(files map[string]mark) {
	seen := map[mark]mark{}
	for name, made := range files {
		if first, ok := seen[made]; ok {
			files[name] = first
		} else {
			seen[made] = made
		}
	}
}

// Exists reports whether there is a ledger at a path, or what a killed run left of one.
func Exists(path string) bool { return disk.Exists(path) || disk.Exists(disk.TemporaryName(path)) }

// settle finds out how far an interrupted run got.
func (l *Ledger) settle() {
	for name, intended := range l.Pending {
		if now := markOf(name); now == intended.content() || now == empty {
			l.Files[name] = intended
		}
	}
	for name := range l.Folders {
		if l.Files[name] != absent && isFolder(name) {
			delete(l.Files, name) // A link of ours has given way to a folder of ours.
		}
	}
}

func isFolder(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir()
}

// Made reports whether we made the file, link or folder at a path.
func (l *Ledger) Made(name string) bool { return l.Files[name] != absent || l.Folders[name] }

// Stamp returns that of the ledger's own file.
func (l *Ledger) Stamp() stamp.Stamp { return stamp.Of(l.path) }

// Records returns the ledger's own file, and the configurations that have entries of ours.
func (l *Ledger) Records() []string { return slices.AppendSeq([]string{l.path}, maps.Keys(l.Configs)) }

// Dangling returns our links that lead nowhere, sorted.
func (l *Ledger) Dangling() []string {
	var dangling []string
	for name, made := range l.Files {
		if made.isLink() && !stamp.Of(name).Exists() && markOf(name) == made {
			dangling = append(dangling, name)
		}
	}
	slices.Sort(dangling)
	return dangling
}

func (l *Ledger) save(r record) error {
	if len(r.Files)+len(r.Pending)+len(r.Folders)+len(r.Configs) == 0 {
		return ignoreAbsent(os.Remove(l.path))
	}
	return disk.WriteWith(l.path, 0o600, func(w io.Writer) error { return jsondoc.Stream(w, r.recoded(escape)) })
}

func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
