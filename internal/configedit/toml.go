package configedit

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// A tomlDocument gets each entry as a table at its end, after a blank line and
// before the file's last line end, if it has one.
type tomlDocument struct{ text, eol string }

func (d *tomlDocument) values() (values map[string]any, err error) {
	err = toml.Unmarshal([]byte(d.text), &values)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return nil, fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return values, err
}

func (d *tomlDocument) open() error { return nil }

func (d *tomlDocument) add(entries []Entry) error {
	var tables []string
	takesHeaders := map[string]bool{}
	for _, entry := range entries {
		var values map[string]json.RawMessage
		if err := json.Unmarshal(entry.Value, &values); err != nil {
			return err
		}
		var keys, fields []string
		for _, name := range slices.Sorted(maps.Keys(values)) {
			fields = append(fields, tomlKey(name)+" = "+tomlValue(values[name]))
		}
		for _, key := range entry.Path {
			keys = append(keys, tomlKey(key))
		}
		if parent := strings.Join(keys[:len(keys)-1], "."); !takesHeaders[parent] {
			if inline := d.inlineParent(entry); inline != nil {
				d.addInline(inline, keys[len(keys)-1], fields)
				continue
			}
			takesHeaders[parent] = true
		}
		tables = append(tables, strings.Join(append([]string{"[" + strings.Join(keys, ".") + "]"}, fields...), d.eol))
	}
	if body := trimLineEnd(d.text); d.text != "" {
		d.text = strings.Join(append([]string{body}, tables...), d.eol+d.eol) + d.text[len(body):]
	} else if len(tables) > 0 {
		d.text = strings.Join(tables, d.eol+d.eol) + d.eol
	}
	return nil
}

func tomlKey(key string) string {
	if key != "" && strings.Trim(key, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == "" {
		return key
	}
	return QuoteTOML(key)
}

// QuoteTOML returns text as a TOML string, on one line.
func QuoteTOML(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return tomlValue(quoted)
}

// tomlValue relies on TOML reading encoding/json's output, but for a raw DEL.
func tomlValue(value json.RawMessage) string {
	return strings.ReplaceAll(string(value), "\x7f", `\u007f`)
}

func trimLineEnd(text string) string {
	if text, ok := strings.CutSuffix(text, "\n"); ok {
		return strings.TrimSuffix(text, "\r")
	}
	return text
}

// A table is the text from a header to the end of its last value.
type table struct {
	entry      Entry
	start, end int
	commented  bool
}

func (d *tomlDocument) tables() []table {
	var tables []table
	parser := unstable.Parser{KeepComments: true}
	parser.Reset([]byte(d.text))
	comment := false
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.Comment {
			comment = true
			continue
		}
		end := int(node.Raw.Offset + node.Raw.Length)
		if node.Kind != unstable.KeyValue {
			var header table
			for keys := node.Key(); keys.Next(); {
				header.entry.Path, end = append(header.entry.Path, string(keys.Node().Data)), int(keys.Node().Raw.Offset)
			}
			header.start = strings.LastIndex(d.text[:end], "\n") + 1
			tables, comment = append(tables, header), false
		}
		if len(tables) > 0 {
			last := &tables[len(tables)-1]
			line, _, _ := strings.Cut(d.text[end:], "\n")
			last.end, last.commented = end+len(strings.TrimSuffix(line, "\r")), comment || node.Next() != nil || last.commented
		}
	}
	return tables
}

func (d *tomlDocument) remove(entries []Entry) (kept []Entry) {
	left := map[string]bool{}
	for _, entry := range entries {
		left[entry.key()] = true
	}
	// The text that stays is gathered from the end, so that none is copied twice.
	var tail []string
	wasFirst := false
	for _, t := range slices.Backward(d.tables()) {
		if !left[t.entry.key()] || t.commented {
			continue
		}
		delete(left, t.entry.key())
		tail, d.text = append(tail, d.text[t.end:]), trimLineEnd(trimLineEnd(d.text[:t.start]))
		wasFirst = t.start == 0
	}
	slices.Reverse(tail)
	if d.text += strings.Join(tail, ""); wasFirst {
		d.text = strings.TrimPrefix(strings.TrimPrefix(d.text, d.eol), d.eol)
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !left[e.key()] || d.removeInline(e) })
}

func (d *tomlDocument) finish([]Entry) ([]byte, []Parent) { return []byte(d.text), nil }
