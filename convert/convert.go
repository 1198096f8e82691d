// Package convert turns a plugin in any vendor's layout into an Agent Plugins
// 1.0.0 package.
//
// [Detect] finds the plugins that a source offers, and [Plan] lists the files of
// the package for one of them. Neither uses the network, writes or runs anything,
// and the same source gives the same result on every system.
//
// A native package is copied byte for byte and never repaired. Any other layout
// is copied whole, less the skills that it does not select, with the smallest
// repairs that make it load without an error. Each repair and each loss is a
// diagnostic. What the specification has no room for stays as files, which an
// [Origin] in plugin.json describes.
//
// Nothing outside the fs.FS is read: links are resolved here, so it must
// implement fs.ReadLinkFS if it has any. An FS that fetches lazily may have two
// more methods:
//
//	Prefetch(names []string) error // fetches files, folders and what their links lead to
//	Unfetched(name string) bool    // reports a folder that is costly to enter
//
// The limit on a plugin's bytes is left to whoever copies the files.
package convert

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/agentpkg/agentpkg/schemas"
)

// A Layout is a vendor's way of arranging a plugin.
type Layout string

// The layouts.
const (
	Native  Layout = "native"
	Claude  Layout = "claude"
	Codex   Layout = "codex"
	Copilot Layout = "copilot"
	Cursor  Layout = "cursor"
	Gemini  Layout = "gemini"
	// Skills is one or more skills with no manifest.
	Skills Layout = "skills"
)

// ErrNoPlugin is in the chain of the error for a source that offers nothing.
var ErrNoPlugin = errors.New("no plugin found")

// A Listing is what a source offers.
type Listing struct {
	// Name is the catalogue's name, if it has one.
	Name      string
	Catalogue bool
	// Candidates is never empty, and is in the catalogue's order.
	Candidates []Candidate
	// Renames maps a former name to the present one, or to "" for a withdrawn plugin.
	Renames map[string]string
	// Diagnostics holds the faults of the catalogue, with paths in the source.
	Diagnostics []schemas.Diagnostic
}

// A Candidate is a plugin that can be picked.
type Candidate struct {
	// Name is what users type. It is unique in a Listing.
	Name        string
	Description string
	Version     string
	// Keywords holds the keywords, tags and category.
	Keywords []string
	// Layout is "" for a remote entry. For a local one it may be only the
	// catalogue's until [Describe] has run.
	Layout Layout
	// Dir is the plugin's root in the source.
	Dir string
	// Remote is set for a plugin that lies in another source.
	Remote *Remote
	// Unavailable says why the plugin cannot be installed, and how to get it.
	Unavailable string

	entry   *entry
	fetched bool
}

// A Remote is where a catalogue says that a plugin lies. It is never a local path.
type Remote struct {
	Archive bool
	// URL is a git URL or owner/repo, or the URL of an archive.
	URL string
	// Commit beats Ref when both are set.
	Ref, Commit string
	// Path is the plugin's folder in that source, or "".
	Path   string
	SHA256 string
}

// Fetched returns the candidate for a remote entry whose source has been
// fetched, and in which the entry's path is dir.
func (c Candidate) Fetched(dir string) Candidate {
	c.Dir, c.Remote, c.fetched = dir, nil, true
	return c
}

// A Package is the plan of a converted plugin.
type Package struct {
	// Name is the name in its plugin.json.
	Name, Version string
	Layout        Layout
	// Files is sorted by path, and holds no folders.
	Files []File
	// Inputs holds the sorted, link-free source paths of the regular files that
	// the output depends on, other than the catalogue.
	Inputs []string
	// Diagnostics holds a Warning for each repair or loss, and an Info for each
	// choice that cost nothing. No path in them depends on the machine.
	Diagnostics []schemas.Diagnostic
	// Holds lists the components that only some clients can use.
	Holds Holds
}

// A ManifestError refuses a plugin whose manifest cannot be used.
type ManifestError struct {
	Diagnostics []schemas.Diagnostic
}

func (e *ManifestError) Error() string {
	var faults []string
	for _, d := range e.Diagnostics {
		if d.Severity == schemas.Error {
			faults = append(faults, d.String())
		}
	}
	const shown = 3
	if len(faults) > shown {
		faults = append(faults[:shown], "and more")
	}
	return strings.Join(faults, "; ")
}

// Hint returns the way to mend the first fault.
func (e *ManifestError) Hint() string {
	first, _ := schemas.FirstError(e.Diagnostics)
	return first.Hint
}

// The codes that this package reports.
const (
	CodeCatalogue         schemas.Code = "catalogue"
	CodeManifestRepaired  schemas.Code = "manifest-repaired"
	CodeManifestIgnored   schemas.Code = "manifest-ignored"
	CodePathMissing       schemas.Code = "path-missing"
	CodeDependency        schemas.Code = "dependency"
	CodeNotPortable       schemas.Code = "not-portable"
	CodeSkillRepaired     schemas.Code = "skill-repaired"
	CodeSkillMoved        schemas.Code = "skill-moved"
	CodeSkillSkipped      schemas.Code = "skill-skipped"
	CodeSkillUnselected   schemas.Code = "skill-unselected"
	CodeCommandConverted  schemas.Code = "command-converted"
	CodeCommandSkipped    schemas.Code = "command-skipped"
	CodeReferenceRepaired schemas.Code = "reference-repaired"
	CodeReferenceBroken   schemas.Code = "reference-broken"
	CodeServerRepaired    schemas.Code = "server-repaired"
	CodeServerExtended    schemas.Code = "server-extended"
	CodeServerSkipped     schemas.Code = "server-skipped"
	CodeFileMoved         schemas.Code = "file-moved"
	CodeFileSkipped       schemas.Code = "file-skipped"
	CodeFileName          schemas.Code = "file-name"
	CodeLinkCopied        schemas.Code = "link-copied"
)

type prefetcher interface {
	Prefetch(names []string) error
}

func prefetch(fsys fs.FS, names []string) error {
	if lazy, ok := fsys.(prefetcher); ok && len(names) > 0 {
		return lazy.Prefetch(names)
	}
	return nil
}
