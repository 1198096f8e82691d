package schemas

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/limits"
)

// The codes that this package reports.
const (
	CodeJSONSyntax         Code = "json-syntax"
	CodeTooLarge           Code = "too-large"
	CodeUnsupportedVersion Code = "unsupported-version"
	CodeUnknownField       Code = "unknown-field"
	CodeMissingField       Code = "missing-field"
	CodeWrongType          Code = "wrong-type"
	CodeInvalidValue       Code = "invalid-value"
)

// A Violation is a broken rule and the place in the document that breaks it,
// as member names and array indexes from the top.
type Violation struct {
	Diagnostic
	Place []string
}

// A Document is a JSON file that has been checked against a schema.
type Document struct {
	// Violations is in the order of the file. Each has the severity Error.
	Violations []Violation

	path  string
	data  []byte
	value any
	lines *jsondoc.Lines
}

// Check validates a file's bytes. The path is only for messages.
func (s Schema) Check(path string, data []byte) *Document {
	d := &Document{path: path, data: data}
	if err := jsondoc.CheckValues(data, limits.JSONValues); err != nil {
		d.Violations = []Violation{{Diagnostic: Diagnostic{Severity: Error, Code: CodeTooLarge, Path: path, Message: "is " + err.Error(), Hint: "make it smaller"}}}
		return d
	}
	if syntax, ok := errors.AsType[*jsondoc.SyntaxError](jsondoc.Unmarshal(data, &d.value)); ok {
		d.Violations = []Violation{{Diagnostic: Diagnostic{
			Severity: Error, Code: CodeJSONSyntax, Path: path, Line: syntax.Line,
			Message: "not valid JSON: " + syntax.Reason, Hint: "correct the syntax at this line",
		}}}
		return d
	}
	// Another release has other rules, so ours would only mislead.
	if version := DeclaredVersion(d.Text("$schema")); version != "" && version != Version {
		d.violate(CodeUnsupportedVersion, []string{"$schema"},
			fmt.Sprintf("targets Agent Plugins %s, but only %s is supported", version, Version),
			fmt.Sprintf("set `$schema` to `%s`", s.id))
		return d
	}
	schema := s.compiled()
	if failure, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(d.value)); ok {
		d.explain(s, failure)
		slices.SortFunc(d.Violations, func(a, b Violation) int {
			return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
		})
	}
	return d
}

// Text returns the top-level string of that name, or "".
func (d *Document) Text(name string) string {
	object, _ := d.value.(map[string]any)
	value, _ := object[name].(string)
	return value
}

// Line returns the line of a place, for rules that a schema cannot state.
func (d *Document) Line(place ...string) int {
	if d.lines == nil {
		d.lines = jsondoc.IndexLines(d.data)
	}
	return d.lines.Of(place...)
}

func (d *Document) violate(code Code, place []string, message, hint string) {
	d.Violations = append(d.Violations, Violation{Place: place, Diagnostic: Diagnostic{
		Severity: Error, Code: code, Path: d.path, Line: d.Line(place...), Message: message, Hint: hint,
	}})
}
