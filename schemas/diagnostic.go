package schemas

import (
	"slices"
	"strconv"
)

// Severity says what a finding cost.
type Severity string

// The severities.
const (
	// Error means that something was rejected or skipped.
	Error Severity = "error"
	// Warning means that everything loaded, though something was repaired,
	// ignored or is worth a look.
	Warning Severity = "warning"
	// Info states a fact that needs no action.
	Info Severity = "info"
)

// A Code names a kind of finding. Codes are stable, so scripts may test them;
// each package declares its own, and docs/diagnostics.md lists them all.
type Code string

// A Diagnostic is one finding about one file.
type Diagnostic struct {
	Severity Severity `json:"severity"`
	Code     Code     `json:"code"`
	// Path is slash-separated, and relative to the package where there is one.
	Path string `json:"path"`
	// Line counts from 1, and is 0 for a finding about the whole file.
	Line int `json:"line,omitempty"`
	// Message states the broken rule, and Hint the way to mend it.
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// String returns "path:line: message".
func (d Diagnostic) String() string {
	switch {
	case d.Path == "":
		return d.Message
	case d.Line == 0:
		return d.Path + ": " + d.Message
	}
	return d.Path + ":" + strconv.Itoa(d.Line) + ": " + d.Message
}

// HasErrors reports whether any of the diagnostics is an Error.
func HasErrors(diagnostics []Diagnostic) bool {
	return slices.ContainsFunc(diagnostics, func(d Diagnostic) bool { return d.Severity == Error })
}
