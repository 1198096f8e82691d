// Package jsondoc reads JSON files as people save them, says on which line a
// value stands, and writes the files that we store.
package jsondoc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	json "github.com/go-json-experiment/json/v1" // Go 1.27's encoding/json, at a quarter of 1.26's cost.
	"github.com/tailscale/hujson"

	"github.com/agentpkg/agentpkg/internal/limits"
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
	end := int(min(max(err.Offset, 0), int64(len(data))))
	_, size := utf8.DecodeLastRune(data[:end]) // The offset is past the character at fault.
	before, rest := data[:end-size], data[end-size:]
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

// CheckValues refuses a document with too many values or levels, or too long a name,
// without decoding it: two bytes can take a thousand once validated, or indented.
func CheckValues(data []byte, limit limits.Limit) error {
	values, err := CountValues(data)
	return cmp.Or(err, limit.Check(values))
}

// CountValues is CheckValues for a caller that adds several documents up.
func CountValues(data []byte) (values int64, err error) {
	data = text.Decode(data)
	var depth, deepest, longest int64
	quoted, stringStart, stringEnd := false, 0, 0
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case b == '"':
			quoted, stringStart, stringEnd = !quoted, stringEnd+1, i
		case b == '\\':
			i++
		case quoted:
		case b == ':':
			longest = max(longest, int64(stringEnd-stringStart))
		case b == ',':
			values++
		case b == '[' || b == '{':
			values, depth, deepest = values+1, depth+1, max(deepest, depth+1)
		case b == ']' || b == '}':
			depth--
		}
	}
	return values, cmp.Or(limits.JSONLevels.Check(deepest), limits.JSONName.Check(longest))
}

// These keep hujson, which recurses and allocates without a bound, within a small
// stack and heap.
const (
	maxBrackets = 50_000
	maxCommas   = 150_000
)

// Standardize blanks out comments and trailing commas, keeping every line where
// it was. It reports false when data is not JSON even then.
func Standardize(data []byte) ([]byte, bool) {
	data = text.Decode(data)
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxBrackets || bytes.Count(data, []byte(",")) > maxCommas {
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
// <, > and & left readable. It would take encoding/json's Number for a string.
func Marshal[T any](value T) ([]byte, error) { return encode(value, "  ") }

// Line is Marshal on one line, for a value that holds only strings, numbers and
// valid JSON, and so cannot fail to encode.
func Line[T any](value T) []byte {
	data, _ := encode(value, "")
	return data
}

func encode[T any](value T, indent string) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	return out.Bytes(), err
}
