// Package configedit keeps entries of ours in another program's JSON, JSONC or TOML
// file. It works on bytes, and touches no disk.
//
// An edit splices text, so comments, order, unknown keys, line ends and the
// encoding stay as they are, and taking every entry out gives back the original
// bytes. The [Record] that makes this possible holds nothing of the file but white
// space, since such files hold secrets.
//
// An entry is ours only while it has a value that we gave it. One that was there
// first, or that someone has changed or commented since, is left alone.
package configedit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// An Entry is one value, at a path of keys. In TOML it is a table of strings,
// numbers, booleans and arrays of those.
type Entry struct {
	Path  []string        `json:"path"`
	Value json.RawMessage `json:"value"`
}

// String returns the keys, joined by dots.
func (e Entry) String() string { return strings.Join(e.Path, ".") }

func (e Entry) key() string { return strings.Join(e.Path, "\x00") }

// A Record is what we did to one file.
type Record struct {
	// Entries may hold several values for a path, any of which is ours.
	Entries []Entry  `json:"entries,omitempty"`
	Parents []Parent `json:"parents,omitempty"`
}

// A Parent is a JSON object that was absent or empty before our entries.
type Parent struct {
	Path []string `json:"path"`
	Made bool     `json:"made,omitempty"`
	// Blank is the white space that it held or, of a root that we made, all its text.
	Blank string `json:"blank,omitempty"`
}

// Union returns a record that is right for the file both before and after an edit,
// to be stored while the file is written.
func (r Record) Union(after Record) Record {
	return Record{slices.Concat(r.Entries, after.Entries), slices.Concat(r.Parents, after.Parents)}
}

// A document is the syntax of one file, as UTF-8.
type document interface {
	// values returns the content as encoding/json would decode it, and uses the document up.
	values() (map[string]any, error)
	// open comes before any edit.
	open() error
	// remove takes entries out, except those that hold a comment, which it returns.
	remove(entries []Entry) (kept []Entry)
	add(entries []Entry) error
	// finish undoes what only the entries that are gone had needed.
	finish(remaining []Entry) (text []byte, parents []Parent)
}

// A File is a configuration file that has been read.
type File struct {
	name string
	// data is the file as it was read, and text the same in UTF-8.
	data, text []byte
	encoding   encoding.Encoding
	record     Record
	values     map[string]any
	ours       map[string][]Entry
}

// Parse reads a file that may be empty. The name's extension gives the syntax.
func Parse(name string, data []byte, record Record) (*File, error) {
	f := &File{name: name, data: data, encoding: encodingOf(data), record: record, ours: map[string][]Entry{}}
	f.text, _ = f.encoding.NewDecoder().Bytes(data) // What it cannot read fails the next test.
	if again, _ := f.encoding.NewEncoder().Bytes(f.text); !bytes.Equal(again, data) || !utf8.Valid(f.text) {
		return nil, errors.New("it is not UTF-8 or UTF-16 text")
	}
	for _, entry := range record.Entries {
		f.ours[entry.key()] = append(f.ours[entry.key()], entry)
	}
	var err error
	f.values, err = f.read(f.text)
	return f, err
}

func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

func (f *File) document(text []byte) document {
	eol := "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		eol = "\r\n"
	}
	if filepath.Ext(f.name) == ".toml" {
		return &tomlDocument{text: string(text), eol: eol}
	}
	return &jsonDocument{text: string(text), eol: eol, parents: slices.Clone(f.record.Parents)}
}

func (f *File) read(text []byte) (map[string]any, error) { return f.document(text).values() }

func lookup(values map[string]any, path []string) (value any, found bool) {
	value, found = values, true
	for _, key := range path {
		object, _ := value.(map[string]any)
		value, found = object[key]
	}
	return value, found
}

func (e Entry) is(value any) bool {
	var own any
	return json.Unmarshal(e.Value, &own) == nil && reflect.DeepEqual(own, value)
}

// Others returns the keys at a path that we never wrote.
func (f *File) Others(path ...string) []string {
	value, _ := lookup(f.values, path)
	object, _ := value.(map[string]any)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(key string) bool {
		return f.ours[Entry{Path: append(slices.Clone(path), key)}.key()] != nil
	})
}

// An Edit is a file with exactly the wanted entries of ours.
type Edit struct {
	Data   []byte
	Record Record
	// Changed says that Data differs from what was read.
	Changed bool
	// Taken holds wanted entries whose place has someone else's value. Edited holds
	// entries that were ours until someone changed them.
	Taken, Edited []Entry
}

// Reconcile adds the wanted entries, and takes out any other of ours.
func (f *File) Reconcile(want []Entry) (Edit, error) {
	var edit Edit
	add, stale := f.compare(want, &edit)
	if len(add)+len(stale) == 0 && len(edit.Record.Entries) == len(f.record.Entries) {
		edit.Data, edit.Record.Parents = f.data, f.record.Parents
		return edit, nil
	}
	doc := f.document(f.text)
	if err := doc.open(); err != nil {
		return Edit{}, err
	}
	for _, commented := range doc.remove(stale) {
		edit.Edited = append(edit.Edited, commented)
		if i := slices.IndexFunc(add, func(e Entry) bool { return e.key() == commented.key() }); i >= 0 {
			add, edit.Record.Entries = slices.Delete(add, i, i+1), append(edit.Record.Entries, commented)
		}
	}
	if err := doc.add(add); err != nil {
		return Edit{}, err
	}
	edit.Record.Entries = append(edit.Record.Entries, add...)
	text, parents := doc.finish(edit.Record.Entries)
	if edit.Changed = !bytes.Equal(text, f.text); edit.Changed {
		// The file's author may have closed a table that we would extend.
		if _, err := f.read(text); err != nil {
			return Edit{}, fmt.Errorf("it has no room for our entries: %w", err)
		}
	}
	edit.Record.Parents = parents
	var err error
	edit.Data, err = f.encoding.NewEncoder().Bytes(text)
	return edit, err
}

// compare returns what to add and what to take out, and notes the rest in the edit.
func (f *File) compare(want []Entry, edit *Edit) (add, stale []Entry) {
	seen := map[string]bool{}
	for i, entry := range slices.Concat(want, f.record.Entries) {
		if seen[entry.key()] {
			continue
		}
		seen[entry.key()] = true
		wanted, written := i < len(want), f.ours[entry.key()]
		value, found := lookup(f.values, entry.Path)
		if found && wanted && entry.is(value) {
			if written != nil {
				edit.Record.Entries = append(edit.Record.Entries, entry)
			}
			continue
		}
		switch ours := slices.IndexFunc(written, func(e Entry) bool { return e.is(value) }); {
		case !found:
		case ours >= 0:
			stale = append(stale, written[ours])
		case written == nil:
			edit.Taken = append(edit.Taken, entry)
			continue
		default:
			if edit.Edited = append(edit.Edited, entry); wanted {
				edit.Record.Entries = append(edit.Record.Entries, written...)
			}
			continue
		}
		if wanted {
			add = append(add, entry)
		}
	}
	return add, stale
}
