package link

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/link/ledger"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/registry"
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
	Severity schemas.Severity
	Code     schemas.Code
	// Start is followed by the things' names or, when there is a noun, by their count first.
	Start, Noun, Hint string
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
	Topic topic
	Names []string
	Count int
}

// findings are a report's diagnostics as they are gathered.
type findings struct {
	Notes   []schemas.Diagnostic
	Tallies []tally
}

func (f *findings) note(severity schemas.Severity, code schemas.Code, path, hint, message string) {
	f.Notes = append(f.Notes, schemas.Diagnostic{Severity: severity, Code: code, Path: filepath.ToSlash(path), Message: message, Hint: hint})
}

func (f *findings) tally(about topic, count int, names ...string) {
	i := slices.IndexFunc(f.Tallies, func(t tally) bool { return t.Topic == about })
	if i < 0 {
		i, f.Tallies = len(f.Tallies), append(f.Tallies, tally{Topic: about})
	}
	f.Tallies[i].Names, f.Tallies[i].Count = append(f.Tallies[i].Names, names...), f.Tallies[i].Count+count
}

func (f *findings) merge(other findings) {
	f.Notes = append(f.Notes, other.Notes...)
	for _, t := range other.Tallies {
		f.tally(t.Topic, t.Count, t.Names...)
	}
}

func newReport(t Target) Report {
	return Report{
		Name: t.Name, Title: t.Title, Home: t.Home(t.Place), Serve: t.Serve != nil,
		Skills: []string{}, Servers: []string{}, Parts: map[convert.Kind]int{}, Diagnostics: []schemas.Diagnostic{},
	}
}

func (l *linker) finishReport() Report {
	for _, t := range l.findings.Tallies {
		names := text.FirstFew(slices.Compact(t.Names))
		if t.Topic.Noun != "" {
			names = fmt.Sprintf("%s (%s)", text.Count(t.Count, t.Topic.Noun), names)
		}
		l.findings.note(t.Topic.Severity, t.Topic.Code, "", t.Topic.Hint, t.Topic.Start+" "+names)
	}
	l.report.Diagnostics = append(l.report.Diagnostics, slices.Compact(l.findings.Notes)...)
	return l.report
}

// noteReached keeps what reportVisible may need of one item's placements.
func (l *linker) noteReached(o order, placed placements) {
	given := make(map[string]bool, len(o.Skills))
	for _, s := range o.Skills {
		given[s.skill.Dir] = true
	}
	for _, dir := range l.looksIn {
		for skill := range placed[dir] {
			if through := placed.through(&l.site, skill); len(through) > 1 || !given[skill] {
				l.reached[skill] = through
			}
		}
	}
}

// reportVisible says what the client finds that it should not, or finds twice.
func (l *linker) reportVisible() {
	for _, s := range l.Snapshot.Skills() {
		through := l.reached[s.Dir]
		wanted := s.Offered() && l.Serve == nil
		switch {
		case len(through) > 1 || len(through) == 1 && !wanted:
			l.findings.tally(sharedWith(through), 1, s.ID)
		case !s.Offered() && l.inScope(s.Root) && l.readsInPlace(s):
			l.findings.tally(readInPlace, 1, s.ID)
		case l.AlsoUser && s.State == registry.Shadowed && !l.inScope(s.Root) && s.Winner != nil && l.inScope(s.Winner.Root):
			l.findings.tally(fromUserScope, 1, s.ID)
		}
	}
	for _, p := range l.Snapshot.Plugins() {
		if l.AlsoUser && p.ReplacedBy != nil && p.Enabled {
			l.findings.tally(fromUserScope, 1, p.Name)
		}
	}
}

func sharedWith(clients []string) topic {
	return topic{schemas.Warning, CodeVisible, fmt.Sprintf("also reads the folder of %s, where it cannot be kept from", strings.Join(clients, " and ")), "", ""}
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

// Unread words a failure to read a value that skills show.
func Unread(err error) schemas.Diagnostic {
	return schemas.Diagnostic{
		Severity: schemas.Warning, Code: CodeWithheld, Message: "skills that are linked now lack the values that you set: " + err.Error(),
		Hint: "run `agentpkg link` once they can be read",
	}
}

// Alone returns one of the report's diagnostics in words that need no heading.
func (r Report) Alone(d schemas.Diagnostic) schemas.Diagnostic {
	if d.Path == "" {
		d.Message = r.Title + " " + d.Message
	}
	return d
}
