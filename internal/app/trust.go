package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/registry"
)

// SetTrust lets the project load its skills and plugins, or stops it.
func (a *App) SetTrust(ctx context.Context, trusted bool) error {
	if a.Paths.Project == "" {
		return fault.WithHint(errors.New("this folder is not in a project"), "run it in the project's folder; your home folder is never one")
	}
	return a.decide(ctx, func(s *state.State) { s.SetTrust(a.Paths.ScopeKey(paths.Project), trusted) })
}

// ProjectContent is what a project brings, trusted or not.
type ProjectContent struct {
	// Skills holds the ids of its loose skills.
	Skills  []string `json:"skills"`
	Plugins []string `json:"plugins"`
	// HeldBack says that there is something, and that it waits for trust.
	HeldBack bool `json:"heldBack"`
}

// InProject returns the project's share of a snapshot.
func InProject(snapshot *registry.Snapshot) ProjectContent {
	content := ProjectContent{Skills: []string{}, Plugins: []string{}}
	for _, skill := range slices.Concat(snapshot.HeldBack(), snapshot.Skills()) {
		if skill.Plugin == nil && skill.Root.Scope == string(paths.Project) {
			content.Skills, content.HeldBack = append(content.Skills, skill.ID), skill.Root.Untrusted
		}
	}
	for _, plugin := range snapshot.Plugins() {
		if plugin.Root.Scope == string(paths.Project) {
			content.Plugins, content.HeldBack = append(content.Plugins, plugin.Name), plugin.HeldBack()
		}
	}
	return content
}

// String returns "2 skills and 1 plugin".
func (p ProjectContent) String() string {
	skills, plugins := text.Count(len(p.Skills), "skill"), text.Count(len(p.Plugins), "plugin")
	switch {
	case len(p.Plugins) == 0:
		return skills
	case len(p.Skills) == 0:
		return plugins
	}
	return skills + " and " + plugins
}

// Notice says what is held back, and names the first few.
func (p ProjectContent) Notice(project string) string {
	return fmt.Sprintf("held back %s, because `%s` is not trusted: %s", p, project, text.FirstFew(slices.Concat(p.Plugins, p.Skills)))
}

// Trust is a project's standing.
type Trust struct {
	// Project is "" outside one.
	Project string `json:"project"`
	Trusted bool   `json:"trusted"`
	ProjectContent
}
