package schemas

import (
	"fmt"
	"strconv"
	"strings"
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
	_, found := FirstError(diagnostics)
	return found
}

// FirstError returns the first of the diagnostics that is an Error, if any is.
func FirstError(diagnostics []Diagnostic) (first Diagnostic, found bool) {
	for _, d := range diagnostics {
		if d.Severity == Error {
			return d, true
		}
	}
	return Diagnostic{}, false
}

// CodeMore counts the findings about a file that are not shown.
const CodeMore Code = "more"

// How much is said about one file.
const (
	maxFindings = 20
	maxExcerpt  = 1000 // bytes
)

// Abridge keeps the first findings about each file, and ends with a count of the
// rest, which is an Error if any of them is.
func Abridge(diagnostics []Diagnostic) []Diagnostic {
	var kept, counts []Diagnostic
	seen, countOf := map[string]int{}, map[string]int{}
	for _, d := range diagnostics {
		seen[d.Path]++
		if seen[d.Path] <= maxFindings {
			d.Message, d.Hint = Excerpt(d.Message), Excerpt(d.Hint)
			kept = append(kept, d)
			continue
		}
		if seen[d.Path] == maxFindings+1 {
			countOf[d.Path], counts = len(counts), append(counts, Diagnostic{Severity: Info, Code: CodeMore, Path: d.Path})
		}
		if count := &counts[countOf[d.Path]]; count.Severity != Error && d.Severity != Info {
			count.Severity = d.Severity
		}
	}
	for i, count := range counts {
		counts[i].Message = fmt.Sprintf("has more findings than are shown: %d in all", seen[count.Path])
	}
	return append(kept, counts...)
}

// Excerpt leaves out the middle of a text that is too long for a message.
func Excerpt(s string) string {
	if len(s) <= maxExcerpt {
		return s
	}
	const end = maxExcerpt/2 - len("...")
	return strings.ToValidUTF8(s[:end]+"..."+s[len(s)-end:], "")
}
