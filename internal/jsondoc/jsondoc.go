// Package jsondoc reads JSON files as people save them, says on which line a
// value stands, and writes the files that we store.
package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agentpkg/agentpkg/internal/text"
)

// A SyntaxError says where a file stops being the JSON that was expected.
type SyntaxError struct {
	Line   int
	Reason string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// Unmarshal decodes a file's bytes, in any encoding that text.Decode reads.
// Every failure is a *SyntaxError.
func Unmarshal[T any](data []byte, value *T) error {
	data = text.Decode(data)
	err := json.Unmarshal(data, value)
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		subject := "the document"
		if wrong.Field != "" {
			subject = "`" + wrong.Field + "`"
		}
		return &SyntaxError{lineAt(data, wrong.Offset), fmt.Sprintf("%s cannot be a JSON %s", subject, wrong.Value)}
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return &SyntaxError{lineAt(data, syntax.Offset), explain(data, syntax)}
	}
	return &SyntaxError{1, err.Error()}
}

func explain(data []byte, err *json.SyntaxError) string {
	before, rest := data[:max(err.Offset-1, 0)], data[max(err.Offset-1, 0):]
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return bytes.HasPrefix(rest, []byte(p)) })
	}
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return "the file is empty"
	case starts("//", "/*"):
		return "JSON does not allow comments"
	case starts("}", "]") && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		return "JSON does not allow a comma after the last item"
	case starts("“", "”", "'"):
		return `JSON needs straight double quotes (")`
	case starts("\u00a0"):
		return "JSON does not allow a no-break space (U+00A0) between values"
	case starts("<<<<<<<"):
		return "the file holds an unresolved merge conflict"
	}
	return err.Error()
}

func lineAt(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:max(min(int(offset), len(data))-1, 0)], []byte("\n"))
}

// maxBrackets keeps hujson, which recurses without a bound, within a small stack.
const maxBrackets = 50_000

// Standardize blanks out comments and trailing commas, keeping every line where
// it was. It reports false when data is not JSON even then.
func Standardize(data []byte) ([]byte, bool) {
	data = text.Decode(data)
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxBrackets {
		return data, json.Valid(data)
	}
	// hujson wants a line comment to end in a newline.
	standard, err := hujson.Standardize(append(slices.Clone(data), '\n'))
	if err != nil {
		return data, false
	}
	return standard, true
}

// Marshal returns value as a file: indented, with a final newline, and with
// <, > and & left readable.
func Marshal[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// Lines maps places in a document to line numbers.
type Lines map[string]int

// maxLineDepth is deeper than any place that a diagnostic points to.
const maxLineDepth = 6

// IndexLines finds the line of every member and element of a valid document.
func IndexLines(data []byte) Lines {
	data = text.Decode(data)
	root, err := hujson.Parse(data)
	if err != nil {
		return nil
	}
	lines, line, counted := Lines{}, 1, 0
	var visit func(place []string, offset int, value hujson.Value)
	visit = func(place []string, offset int, value hujson.Value) {
		line += bytes.Count(data[counted:offset], []byte("\n"))
		counted = offset
		lines[strings.Join(place, "\x00")] = line
		if len(place) == maxLineDepth {
			return
		}
		switch value := value.Value.(type) {
		case *hujson.Object:
			for _, member := range value.Members {
				visit(append(place, member.Name.Value.(hujson.Literal).String()), member.Name.StartOffset, member.Value)
			}
		case *hujson.Array:
			for i, element := range value.Elements {
				visit(append(place, strconv.Itoa(i)), element.StartOffset, element)
			}
		}
	}
	visit(nil, root.StartOffset, root)
	return lines
}

// Of returns the line of a place, or of the nearest place above it that exists.
func (l Lines) Of(place ...string) int {
	for n := len(place); n >= 0; n-- {
		if line, ok := l[strings.Join(place[:n], "\x00")]; ok {
			return line
		}
	}
	return 0
}
