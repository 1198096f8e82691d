package convert

import (
	"fmt"
	"path"
	"strings"

	"github.com/agentpkg/agentpkg/internal/limits"
)

// glob matches a pattern in which ** stands for any number of folders.
func (p *planner) glob(pattern string) []spot {
	level := []spot{{".", p.root}}
	for element := range strings.SplitSeq(pattern, "/") {
		var next []spot
		seen := map[string]bool{}
		add := func(s spot) {
			if !seen[s.src] && !insideGit(s.src) {
				seen[s.src], next = true, append(next, s)
			}
		}
		for _, dir := range level {
			if element == "**" {
				add(dir)
			} else {
				p.matchIn(dir, element, add)
			}
		}
		for i := 0; element == "**" && i < len(next); i++ {
			p.matchIn(next[i], "*", func(s spot) {
				if p.isFolder(s) && !isDependencies(path.Base(s.rel)) {
					add(s)
				}
			})
		}
		level = next
	}
	return level
}

func (p *planner) matchIn(dir spot, pattern string, add func(spot)) {
	if p.err != nil || !p.isFolder(dir) {
		return
	}
	p.globSteps += int64(1 + len(p.children(dir.src)))
	if err := limits.SourceEntries.Check(p.globSteps); err != nil {
		p.fail(fmt.Errorf("matching the patterns of the manifest goes %w", err))
	}
	for _, n := range p.children(dir.src) {
		if matches, _ := path.Match(pattern, n.Name()); matches && (n.Name()[0] != '.' || pattern[0] == '.') {
			if src, info := p.find(dir.src, n.Name()); info != nil {
				add(spot{path.Join(dir.rel, n.Name()), src})
			}
		}
	}
}
