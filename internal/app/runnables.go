package app

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/registry"
)

// Runnables are the things of one plugin that start only once approved.
type Runnables struct {
	Plugin  string    `json:"plugin"`
	Servers []*Server `json:"servers"`
	// Hooks is nil when there are none.
	Hooks *Hooks `json:"hooks,omitempty"`
}

// Empty reports whether there is nothing to approve.
func (r Runnables) Empty() bool { return len(r.Servers) == 0 && r.Hooks == nil }

// Unapproved returns those that wait for approval. One that is off does not.
func (r Runnables) Unapproved() Runnables {
	r.Servers = slices.DeleteFunc(slices.Clone(r.Servers), func(s *Server) bool { return s.Approved || s.switchedOff })
	if r.Hooks != nil && r.Hooks.Approved {
		r.Hooks = nil
	}
	return r
}

// Runnables returns a plugin's valid servers and its hooks.
func (g *Grants) Runnables(plugin *registry.Plugin) Runnables {
	servers := slices.DeleteFunc(g.Servers(plugin), func(s *Server) bool { return s.State == ServerInvalid })
	return Runnables{Plugin: plugin.Name, Servers: append([]*Server{}, servers...), Hooks: g.Hooks(plugin)}
}

// FindRunnables returns what "plugin" or "plugin/server" names. Scope may be "".
func (a *App) FindRunnables(scope paths.Scope, ref string) (Runnables, error) {
	target, err := a.findTarget("", scope, ref)
	switch {
	case err != nil:
		return Runnables{}, err
	case target.server != nil && target.server.State == ServerInvalid:
		return Runnables{}, target.server.Err()
	case target.server != nil:
		return Runnables{Plugin: target.plugin.Name, Servers: []*Server{target.server}}, nil
	}
	found := target.grants.Runnables(target.plugin)
	if servers := target.grants.Servers(target.plugin); found.Empty() && len(servers) > 0 {
		return found, servers[0].Err()
	}
	if found.Empty() {
		return found, ServersFault(target.plugin)
	}
	return found, nil
}

// InstalledRunnables returns those of the named plugins in a scope, if they have any.
func (a *App) InstalledRunnables(scope paths.Scope, names []string) ([]Runnables, error) {
	grants, err := a.Grants("")
	if err != nil {
		return nil, err
	}
	config, err := a.RegistryConfig("")
	if err != nil {
		return nil, err
	}
	all, errs := make([]Runnables, len(names)), make([]error, len(names))
	parallel.Each(len(names), func(i int) {
		var plugin *registry.Plugin
		if plugin, errs[i] = a.findPluginIn(config, scope, names[i]); errs[i] == nil {
			all[i] = grants.Runnables(plugin)
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, Runnables.Empty), nil
}

// SetApproved approves exactly the configurations that were read, and so shown,
// or takes their approval away.
func (a *App) SetApproved(ctx context.Context, all []Runnables, approved bool) error {
	return a.UpdateState(ctx, func(s *state.State) error {
		for _, r := range all {
			for _, server := range r.Servers {
				server.owner.change(s, func(grant *state.Grant) {
					delete(grant.Servers, server.ID)
					if approved {
						grant.Servers[server.ID] = server.Digest
					}
				})
				server.Approved = approved
				server.judge()
			}
			if r.Hooks != nil {
				r.Hooks.owner.change(s, func(grant *state.Grant) {
					grant.Hooks = ""
					if approved {
						grant.Hooks = r.Hooks.digest
					}
				})
				r.Hooks.Approved = approved
			}
		}
		return nil
	})
}
