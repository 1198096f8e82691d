package main

import (
	"cmp"
	"errors"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
)

type candidateJSON struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Layout      convert.Layout `json:"layout"`
	Remote      bool           `json:"remote"`
	Unavailable string         `json:"unavailable,omitempty"`
}

// listCandidates is install --list.
func (c *cli) listCandidates(sources []opened) error {
	var failures []error
	candidates := []candidateJSON{}
	for _, s := range sources {
		if s.err == nil && s.entry != "" {
			s.Candidates, s.err = findAll(s.Offer, []string{s.entry})
		}
		if s.err == nil {
			s.err = s.Describe()
		}
		failures = append(failures, s.err)
		if s.err != nil {
			continue
		}
		c.printCatalogueFaults(s.Offer)
		for _, candidate := range s.Candidates {
			// An entry with no folder here, such as an npm package, lies elsewhere too.
			remote := candidate.Remote != nil || candidate.Dir == ""
			candidates = append(candidates, candidateJSON{candidate.Name, candidate.Description, candidate.Layout, remote, candidate.Unavailable})
		}
	}
	if c.json {
		return errors.Join(append(failures, printList(c, "candidates", candidates))...)
	}
	rows := make([][]ui.Styled, len(candidates))
	for i, candidate := range candidates {
		rows[i] = []ui.Styled{ui.Bold(candidate.Name), ui.Dim(cmp.Or(string(candidate.Layout), "remote")), ui.Plain(text.OneLine(candidate.Description))}
		if candidate.Unavailable != "" {
			rows[i][1], rows[i][2] = ui.Yellow("unavailable"), ui.Plain(candidate.Unavailable)
		}
	}
	if len(rows) > 0 {
		c.ui.Out.Table([]string{"PLUGIN", "LAYOUT", "DESCRIPTION"}, rows)
	}
	return errors.Join(failures...)
}
