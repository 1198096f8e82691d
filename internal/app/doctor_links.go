package app

import (
	"context"
	"slices"

	"github.com/agentpkg/agentpkg/internal/link"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/schemas"
)

// checkLinks compares the clients with what they should have.
func (c *checkup) checkLinks(context.Context) {
	if c.stateErr != nil {
		return // Nobody knows what they should have.
	}
	for _, project := range c.linkedProjects(c.state) {
		basis := linkBasis{snapshot: c.snapshot}
		c.snapshot = nil // Planning makes one of its own from this, and needs the room.
		sync, err := c.compareLinks(c.state, project, basis)
		if err != nil {
			c.reportError(link.CodeFailed, c.ledgerPath(project), err)
			continue
		}
		const fix = "run `agentpkg repair`, which brings every link into step"
		broken := slices.Concat(sync.made.Dangling(), sync.change.Missing)
		if len(broken) > 0 {
			c.report(schemas.Error, link.CodeBroken, "", fix, "linked paths are missing or lead nowhere: %s", text.FirstFew(broken))
		}
		slices.Sort(broken)
		drifted := slices.DeleteFunc(sync.change.Paths(), func(name string) bool {
			_, found := slices.BinarySearch(broken, name)
			return found
		})
		switch {
		case sync.unread != nil: // The links may hold the value, and be right.
			c.Diagnostics = append(c.Diagnostics, link.Unread(*sync.unread))
		case len(drifted) > 0:
			c.report(schemas.Warning, link.CodeDrifted, "", fix, "linked clients are out of step with what is installed: %s", text.FirstFew(drifted))
		}
		c.Diagnostics = append(c.Diagnostics, link.Diagnose(sync.change.Problems)...)
		for _, report := range sync.plan.Reports {
			for _, d := range report.Diagnostics {
				if d.Severity != schemas.Info {
					c.Diagnostics = append(c.Diagnostics, report.Alone(d))
				}
			}
		}
	}
}
