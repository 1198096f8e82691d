package configedit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const space = " \t\r\n"

// A jsonDocument is JSON that may have comments and trailing commas. A new member
// goes last, between the object's closing comments and its closing white space, so
// that taking it out is the exact reverse.
type jsonDocument struct {
	text, eol string
	parents   []Parent
	root      hujson.Value
	// padding ends a last comment that has no line end, which the parser demands.
	padding string
}

func (d *jsonDocument) values() (values map[string]any, err error) {
	// Most files are plain JSON, and the tree that editing needs is twenty times their size.
	if json.Unmarshal([]byte(d.text), &values) == nil && values != nil {
		return values, nil
	}
	if err := d.open(); err != nil || d.root.Value == nil {
		return nil, err
	}
	d.root.Minimize()
	return values, json.Unmarshal(d.root.Pack(), &values)
}

func (d *jsonDocument) open() (err error) {
	if hujson.Extra(d.text + "\n").IsValid() {
		return nil // It holds no value yet.
	}
	if !strings.HasSuffix(d.text, "\n") {
		d.padding = "\n"
	}
	if d.root, err = hujson.Parse([]byte(d.text + d.padding)); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if d.root.Value.Kind() != '{' {
		return errors.New("it does not hold a JSON object")
	}
	return nil
}

// find returns the last member of a name, which is the one that readers take, or -1.
func find(object *hujson.Object, name string) int {
	for i, member := range slices.Backward(object.Members) {
		if member.Name.Value.(hujson.Literal).String() == name {
			return i
		}
	}
	return -1
}

// object returns the object at a path, or nil.
func (d *jsonDocument) object(path []string) *hujson.Object {
	object, _ := d.root.Value.(*hujson.Object)
	for _, name := range path {
		if object == nil {
			break
		}
		i := find(object, name)
		if i < 0 {
			return nil
		}
		object, _ = object.Members[i].Value.Value.(*hujson.Object)
	}
	return object
}

func (d *jsonDocument) add(entries []Entry) error {
	if len(entries) > 0 && d.root.Value == nil {
		root := "{}" + d.eol
		if d.text != "" && !strings.HasSuffix(d.text, "\n") {
			root = d.eol + root
		}
		d.text, d.parents = d.text+root, []Parent{{Made: true, Blank: root}}
		if err := d.open(); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		for depth := 1; depth < len(entry.Path); depth++ {
			path := entry.Path[:depth]
			if d.object(path) != nil {
				continue
			}
			if find(d.object(path[:depth-1]), path[depth-1]) >= 0 {
				return fmt.Errorf("its `%s` is not an object", strings.Join(path, "."))
			}
			if err := d.insert(Entry{path, json.RawMessage("{}")}); err != nil {
				return err
			}
			d.parents = append(d.parents, Parent{Path: path, Made: true})
		}
		if err := d.insert(entry); err != nil {
			return err
		}
	}
	return nil
}

// indentOf returns the white space that starts the line of an object's last member.
func indentOf(object *hujson.Object) (indent string, ownLine bool) {
	if len(object.Members) == 0 {
		return "", false
	}
	before := string(object.Members[len(object.Members)-1].Name.BeforeExtra)
	i := strings.LastIndex(before, "\n")
	line := before[i+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))], i >= 0
}

func (d *jsonDocument) insert(entry Entry) error {
	path := entry.Path[:len(entry.Path)-1]
	object := d.object(path)
	comments := strings.TrimRight(string(object.AfterExtra), space)
	closing := string(object.AfterExtra[len(comments):])
	step, _ := indentOf(d.object(nil))
	step = cmp.Or(step, "  ")
	indent, ownLine := indentOf(object)
	if len(object.Members) == 0 {
		if !slices.ContainsFunc(d.parents, func(p Parent) bool { return slices.Equal(p.Path, path) }) {
			d.parents = append(d.parents, Parent{Path: path, Blank: closing})
		}
		closing = d.eol + strings.Repeat(step, len(path))
	}
	if !ownLine {
		indent, ownLine = strings.Repeat(step, len(entry.Path)), strings.Contains(closing, "\n")
	}
	value, before := bytes.NewBuffer(slices.Clone(entry.Value)), " "
	if ownLine {
		value.Reset()
		if err := json.Indent(value, entry.Value, indent, step); err != nil {
			return err
		}
		before = d.eol + indent
	}
	parsed, err := hujson.Parse(bytes.ReplaceAll(value.Bytes(), []byte("\n"), []byte(d.eol)))
	if err != nil {
		return err
	}
	parsed.BeforeExtra, parsed.AfterExtra = hujson.Extra(" "), nil
	// To the parser, a last value that has anything after it has a trailing comma.
	if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra != nil {
		parsed.AfterExtra = hujson.Extra{}
	}
	name := hujson.Value{BeforeExtra: hujson.Extra(comments + before), Value: hujson.String(entry.Path[len(path)])}
	object.Members, object.AfterExtra = append(object.Members, hujson.ObjectMember{Name: name, Value: parsed}), hujson.Extra(closing)
	return nil
}

func (d *jsonDocument) remove(entries []Entry) (kept []Entry) {
	for _, entry := range slices.Backward(entries) {
		if !d.cut(entry.Path) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// cut takes out the member at a path, unless it holds a comment.
func (d *jsonDocument) cut(path []string) bool {
	object := d.object(path[:len(path)-1])
	i := find(object, path[len(path)-1])
	member := object.Members[i]
	inner := hujson.Value{BeforeExtra: slices.Concat(member.Name.AfterExtra, member.Value.BeforeExtra), Value: member.Value.Value}
	blanked := inner.Clone()
	if blanked.Standardize(); bytes.Count(blanked.Pack(), []byte("/")) != bytes.Count(inner.Pack(), []byte("/")) {
		return false
	}
	object.Members = slices.Delete(object.Members, i, i+1)
	next := &object.AfterExtra
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	}
	*next = join(member.Name.BeforeExtra, join(member.Value.AfterExtra, *next))
	if i > 0 && i == len(object.Members) {
		last := &object.Members[i-1].Value
		if member.Value.AfterExtra == nil {
			*next, last.AfterExtra = slices.Concat(last.AfterExtra, *next), nil
		} else if last.AfterExtra == nil {
			last.AfterExtra = hujson.Extra{}
		}
	}
	return true
}

// join keeps the comments of the first, but its last white space only where a
// comment would otherwise run on into the second.
func join(first, second hujson.Extra) hujson.Extra {
	comments := hujson.Extra(bytes.TrimRight(first, space))
	if !comments.IsValid() && !bytes.HasPrefix(bytes.TrimLeft(second, " \t\r"), []byte("\n")) {
		comments = first
	}
	return slices.Concat(comments, second)
}

func (d *jsonDocument) finish(remaining []Entry) ([]byte, []Parent) {
	if d.root.Value == nil {
		return []byte(d.text), nil
	}
	var parents []Parent
	madeRoot := ""
	slices.SortStableFunc(d.parents, func(a, b Parent) int { return len(b.Path) - len(a.Path) })
	for _, parent := range d.parents {
		object := d.object(parent.Path)
		switch {
		case slices.ContainsFunc(remaining, func(e Entry) bool {
			return len(e.Path) > len(parent.Path) && slices.Equal(e.Path[:len(parent.Path)], parent.Path)
		}):
			if !slices.ContainsFunc(parents, func(p Parent) bool { return slices.Equal(p.Path, parent.Path) }) {
				parents = append(parents, parent)
			}
		case object == nil || len(object.Members) > 0:
		case !parent.Made:
			object.AfterExtra = join(object.AfterExtra, hujson.Extra(parent.Blank))
		case len(parent.Path) > 0:
			d.cut(parent.Path)
		default:
			object.AfterExtra, madeRoot = join(object.AfterExtra, nil), parent.Blank
		}
	}
	text := bytes.TrimSuffix(d.root.Pack(), []byte(d.padding))
	return bytes.TrimSuffix(text, []byte(madeRoot)), parents
}
