package link

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/link/ledger"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/schemas"
)

// The codes that linking reports.
const (
	CodeUnusable schemas.Code = "link-unusable"
	CodeWithheld schemas.Code = "link-withheld"
	CodeRenamed  schemas.Code = "link-renamed"
	CodeVisible  schemas.Code = "link-visible"
	CodeTaken    schemas.Code = "link-taken"
	CodeEdited   schemas.Code = "link-edited"
	CodeFailed   schemas.Code = "link-failed"
	CodeBroken   schemas.Code = "link-broken"
	CodeDrifted  schemas.Code = "link-drifted"
)

// A Report says what one client gets, and what it does not. Nothing in it is nil.
type Report struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	Home  string `json:"home"`
	Serve bool   `json:"serve"`
	// Skills holds ids, and Servers "plugin/key".
	Skills  []string             `json:"skills"`
	Servers []string             `json:"servers"`
	Parts   map[convert.Kind]int `json:"parts"`
	// Diagnostics without a path continue a sentence that starts with the title.
	Diagnostics []schemas.Diagnostic `json:"diagnostics"`
}

// A topic is a finding that is made once, however many things it concerns.
type topic struct {
	severity schemas.Severity
	code     schemas.Code
	// start is followed by the things' names or, when there is a noun, by their count first.
	start, noun, hint string
}

const approveHint = "`agentpkg approve NAME` allows it; with `--dry-run` it only shows what would run"

var (
	needsInput    = topic{schemas.Info, CodeWithheld, "waits for values for", "server", "`agentpkg mcp list` says what each needs"}
	disarmed      = topic{schemas.Info, CodeWithheld, "waits for approval of the hooks or servers in the frontmatter of", "file", approveHint}
	renamed       = topic{schemas.Info, CodeRenamed, "knows skills that tie for a name as", "", ""}
	readInPlace   = topic{schemas.Warning, CodeVisible, "reads these in place, though they are disabled, shadowed or invalid:", "", "move them out of its folders, or switch them off in the client"}
	fromUserScope = topic{schemas.Warning, CodeVisible, "still has these from your own scope, though the project replaces them:", "", ""}
)

func cannotUse(kind convert.Kind) topic {
	return topic{schemas.Info, CodeUnusable, "cannot use", kind.Noun(), ""}
}

func unapproved(noun string) topic {
	return topic{schemas.Info, CodeWithheld, "waits for approval of", noun, approveHint}
}

type tally struct {
	topic
	names []string
	count int
}

type report struct {
	Report
	tallies []tally
}

func newReport(t Target) *report {
	return &report{Report: Report{
		Name: t.Name, Title: t.Title, Home: t.Home(t.Place), Serve: t.Serve != nil,
		Skills: []string{}, Servers: []string{}, Parts: map[convert.Kind]int{}, Diagnostics: []schemas.Diagnostic{},
	}}
}

func (r *report) note(severity schemas.Severity, code schemas.Code, path, hint, message string) {
	d := schemas.Diagnostic{Severity: severity, Code: code, Path: filepath.ToSlash(path), Message: message, Hint: hint}
	if n := len(r.Diagnostics); n == 0 || r.Diagnostics[n-1] != d {
		r.Diagnostics = append(r.Diagnostics, d)
	}
}

func (r *report) tally(about topic, name string, count int) {
	i := slices.IndexFunc(r.tallies, func(t tally) bool { return t.topic == about })
	if i < 0 {
		i, r.tallies = len(r.tallies), append(r.tallies, tally{topic: about})
	}
	r.tallies[i].names, r.tallies[i].count = append(r.tallies[i].names, name), r.tallies[i].count+count
}

func (r *report) finish() Report {
	for _, t := range r.tallies {
		names := text.FirstFew(slices.Compact(t.names))
		if t.noun != "" {
			names = fmt.Sprintf("%s (%s)", text.Count(t.count, t.noun), names)
		}
		r.note(t.severity, t.code, "", t.hint, t.start+" "+names)
	}
	return r.Report
}

// Diagnose words what the ledger had to leave as it is.
func Diagnose(problems []ledger.Problem) []schemas.Diagnostic {
	diagnostics := []schemas.Diagnostic{}
	for _, p := range problems {
		d := schemas.Diagnostic{Severity: schemas.Warning, Path: filepath.ToSlash(p.Path), Hint: "to have it managed, remove it and run `agentpkg link`"}
		switch d.Message = p.Err.Error() + ", so it is left alone"; {
		case errors.Is(p.Err, ledger.ErrTaken):
			d.Code = CodeTaken
		case errors.Is(p.Err, ledger.ErrEdited):
			d.Code = CodeEdited
		default:
			d.Severity, d.Code, d.Hint = schemas.Error, CodeFailed, "correct that, and run the command again"
			d.Message = "cannot be changed, so it is left alone: " + rootfs.Cause(p.Err).Error()
		}
		if p.Entry != "" {
			d.Message = "the entry `" + p.Entry + "` " + d.Message
		}
		diagnostics = append(diagnostics, d)
	}
	return diagnostics
}

// Alone returns one of the report's diagnostics in words that need no heading.
func (r Report) Alone(d schemas.Diagnostic) schemas.Diagnostic {
	if d.Path == "" {
		d.Message = r.Title + " " + d.Message
	}
	return d
}
