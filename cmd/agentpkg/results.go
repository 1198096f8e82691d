package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/schemas"
)

// A report is what install, update, remove or repair did, or would do.
type report struct {
	results []install.Result
	scope   paths.Scope
	dryRun  bool
	// update says that the JSON states are those of the update command.
	update bool
}

type resultJSON struct {
	// The plugin's own fields are there when files were written.
	*app.Plugin
	Name           string          `json:"name"`
	State          string          `json:"state"`
	Error          string          `json:"error,omitempty"`
	Hint           string          `json:"hint,omitempty"`
	SkillsChanged  install.Changes `json:"skillsChanged,omitzero"`
	ServersChanged install.Changes `json:"serversChanged,omitzero"`
	Kept           []string        `json:"kept,omitempty"`
	Restored       []string        `json:"restored,omitempty"`
	Conflicts      []string        `json:"conflicts,omitempty"`
	Backup         string          `json:"backup,omitempty"`
}

// reportResults prints a batch, and returns its failures together with err.
func (c *cli) reportResults(r report, err error) error {
	var failures []error
	for _, result := range r.results {
		if result.Err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", result.Name, result.Err))
		}
	}
	if c.json {
		failures = append(failures, printList(c, "plugins", c.resultsJSON(r)))
	} else {
		c.printResults(r, err != nil || len(failures) > 0)
	}
	c.printNotes(r)
	return errors.Join(append(failures, err)...)
}

func (c *cli) pluginOf(r report, result install.Result) app.Plugin {
	return app.NewPlugin(*result.Summary, r.scope, filepath.Join(c.app.Paths.Plugins(r.scope), result.Name), result.Receipt)
}

func (c *cli) resultsJSON(r report) []resultJSON {
	rows := make([]resultJSON, len(r.results))
	for i, result := range r.results {
		row := resultJSON{
			Name: result.Name, State: string(result.Outcome), SkillsChanged: result.Skills, ServersChanged: result.Servers,
			Kept: result.Kept, Restored: result.Restored, Conflicts: result.Conflicts, Backup: result.Backup,
		}
		switch {
		case result.Err != nil:
			row.Error, row.Hint = result.Err.Error(), fault.Hint(result.Err)
		case result.Summary != nil:
			row.Plugin = new(c.pluginOf(r, result))
		}
		if r.update && result.Changed() {
			row.State = string(install.Updated)
			if r.dryRun {
				row.State = "outdated"
			}
		}
		rows[i] = row
	}
	return rows
}

func (c *cli) printResults(r report, failed bool) {
	changed := false
	for _, kind := range []struct {
		outcome     install.Outcome
		past, would string
		mark        ui.Styled
	}{
		{install.Installed, "Installed", "Would install", ui.Green(" +")},
		{install.Updated, "Updated", "Would update", ui.Yellow(" ~")},
		{install.Replaced, "Replaced", "Would replace", ui.Yellow(" ~")},
		{install.Removed, "Removed", "Would remove", ui.Red(" -")},
	} {
		results := withOutcome(r.results, kind.outcome)
		if len(results) == 0 {
			continue
		}
		changed = true
		if r.dryRun {
			kind.past = kind.would
		}
		c.ui.Out.Linef("%s %s", kind.past, ui.Bold(text.Count(len(results), "plugin")))
		for _, result := range results {
			c.printResult(r, kind.mark, result)
		}
	}
	current := withOutcome(r.results, install.Current)
	switch {
	case len(current) == 1:
		c.ui.Out.Linef("%s is up to date", ui.Bold(current[0].Name))
	case len(current) > 1:
		c.ui.Out.Linef("%s are up to date", ui.Bold(text.Count(len(current), "plugin")))
	case !changed && !failed:
		c.ui.Out.Linef("Nothing to do")
	}
	for _, result := range current {
		c.printPaths("kept your changes to", result.Kept)
	}
}

func withOutcome(results []install.Result, outcome install.Outcome) []install.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r install.Result) bool { return r.Outcome != outcome })
}

func (c *cli) printResult(r report, mark ui.Styled, result install.Result) {
	out := c.ui.Out
	if result.Summary == nil {
		out.Linef("%s %s", mark, ui.Bold(result.Name))
	} else {
		p := c.pluginOf(r, result)
		version := p.Version
		if result.OldVersion != "" && result.OldVersion != version {
			version = result.OldVersion + " -> " + cmp.Or(version, "no version")
		}
		status := ui.Plain("")
		if p.Status != manifest.OK {
			status = ui.Yellow(" [" + string(p.Status) + "]")
		}
		out.Linef("%s %s%s: %s%s %s", mark, ui.Bold(p.Name), strings.TrimRight(" "+version, " "), contents(p), status, ui.Dim("("+pinned(p)+")"))
		if len(p.Skills)+len(p.Servers) == 0 && result.Receipt != nil {
			out.Linef("     it %s", p.Holds.Sentence())
		} else {
			for _, held := range p.Holds {
				out.Linef("     also %s", held)
			}
		}
	}
	c.printChanges("skills", result.Skills)
	c.printChanges("servers", result.Servers)
	c.printPaths("kept your changes to", result.Kept)
	c.printPaths("restored", result.Restored)
	if result.Backup != "" {
		out.Linef("     your copy is backed up in %s", result.Backup)
	}
}

func (c *cli) printChanges(what string, changes install.Changes) {
	var parts []string
	for i, names := range [][]string{changes.Added, changes.Changed, changes.Removed} {
		for _, name := range names {
			parts = append(parts, "+~-"[i:i+1]+name)
		}
	}
	if len(parts) > 0 {
		c.ui.Out.Linef("     %s: %s", what, strings.Join(parts, " "))
	}
}

func (c *cli) printPaths(what string, names []string) {
	if len(names) > 0 {
		c.ui.Out.Linef("     %s %s", what, text.SomeOf(names))
	}
}

// printNotes shows what was skipped, repaired or dropped. In a large batch
// conversion's warnings are counted instead, so that errors stay in sight.
func (c *cli) printNotes(r report) {
	const fewPlugins = 5
	written := slices.DeleteFunc(slices.Clone(r.results), func(r install.Result) bool { return r.Summary == nil || r.Err != nil })
	var noted []string
	for _, result := range written {
		found := slices.DeleteFunc(slices.Clone(result.Summary.Diagnostics), func(d schemas.Diagnostic) bool {
			// A field of the wrong type matters to the author, not to whoever installs.
			return d.Code == skill.CodeField
		})
		if result.Receipt != nil {
			found = append(found, result.Receipt.Notes...)
		}
		for _, d := range found {
			switch {
			case d.Code == convert.CodeNotPortable:
				// The plugin's own lines say this.
			case d.Severity == schemas.Error || d.Severity == schemas.Warning && len(written) <= fewPlugins:
				d.Path = strings.TrimSuffix(result.Name+"/"+d.Path, "/")
				c.ui.Err.Diagnostic("", d)
			case d.Severity == schemas.Warning:
				noted = append(noted, result.Name)
			}
		}
	}
	if len(noted) > 0 {
		c.ui.Warnf("%s about what was repaired or left out, in %s", text.Count(len(noted), "note"), text.SomeOf(slices.Compact(noted)))
		c.ui.Hintf("`agentpkg show NAME` lists a plugin's notes")
	}
}

// contents counts what a plugin has: "3 skills, 1 command, 2 servers".
func contents(p app.Plugin) string {
	var parts []string
	for _, part := range []struct {
		count int
		noun  string
	}{{len(p.Skills) - len(p.Commands), "skill"}, {len(p.Commands), "command"}, {len(p.Servers), "server"}} {
		if part.count > 0 {
			parts = append(parts, text.Count(part.count, part.noun))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no skills or servers")
}

// pinned is a plugin's source with the start of its commit.
func pinned(p app.Plugin) string {
	if p.Pin == "" || strings.Contains(p.Pin, ":") {
		return p.Source
	}
	return cmp.Or(p.Remote, p.Source) + " at " + p.Pin[:min(len(p.Pin), 7)]
}
