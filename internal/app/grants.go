package app

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/secrets"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/registry"
)

// Grants is what the user had allowed plugins to run at one moment.
type Grants struct {
	app     *App
	state   *state.State
	agent   string
	secrets *secrets.Store
	// stored holds the keys that have a secret, and when each was set.
	stored func() (map[string]time.Time, error)
}

// Grants reads the user's approvals, as one agent profile sees them; agent may be
// "". With the error of a damaged state file it also returns those of an empty one.
func (a *App) Grants(agent string) (*Grants, error) {
	s, err := a.State()
	return a.grantsIn(s, agent), err
}

func (a *App) grantsIn(s *state.State, agent string) *Grants {
	store := a.secrets()
	return &Grants{app: a, state: s, agent: agent, secrets: store, stored: sync.OnceValues(store.Keys)}
}

func (a *App) secrets() *secrets.Store { return secrets.Open(a.Paths.Secrets(), os.Getenv) }

// An owner is whom approvals and secrets belong to: a plugin, from one source, in one scope.
type owner struct{ scopeKey, plugin, source string }

func (a *App) ownerOf(plugin *registry.Plugin) (owner, error) {
	o := owner{scopeKey: a.Paths.ScopeKey(paths.Scope(plugin.Root.Scope)), plugin: plugin.Name}
	receipt, err := install.ReadReceipt(plugin.Dir)
	if receipt != nil {
		o.source = receipt.Identity()
	}
	return o, err
}

func (o owner) grant(s *state.State) state.Grant { return s.Grant(o.scopeKey, o.plugin, o.source) }

func (o owner) change(s *state.State, change func(*state.Grant)) {
	s.ChangeGrant(o.scopeKey, o.plugin, o.source, change)
}

// secretsPrefix starts the keys of the plugin's secrets, from whatever source.
func (o owner) secretsPrefix() string { return shortHash(o.scopeKey) + "/" + o.plugin + "/" }

func (o owner) secretKey(slot string) string {
	return o.secretsPrefix() + shortHash(o.source) + "/" + slot
}

func shortHash(s string) string { return text.Hash(s, 24) }

// succeedsAnother reports whether a new plugin may have the name of another whose
// folder was deleted by hand. Nothing tells one hand-made plugin from the next.
func (a *App) succeedsAnother(scope paths.Scope, r install.Result) bool {
	if r.Outcome != install.Installed {
		return false
	}
	if r.Receipt == nil {
		return true
	}
	s, _ := a.State() // A damaged file grants nothing.
	grant, granted := s.Grants[a.Paths.ScopeKey(scope)][r.Name]
	return granted && grant.Source != r.Receipt.Identity()
}

// forgetSecrets deletes the secrets and logins of plugins that have gone.
func (a *App) forgetSecrets(ctx context.Context, scope paths.Scope, plugins []string) error {
	store := a.secrets()
	// A file that cannot be read does not stop a removal; doctor reports it.
	if keys, err := store.Keys(); err != nil || len(keys) == 0 {
		return nil
	}
	var errs []error
	for _, name := range plugins {
		_, err := store.Delete(ctx, owner{scopeKey: a.Paths.ScopeKey(scope), plugin: name}.secretsPrefix())
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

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
	var all []Runnables
	for _, name := range names {
		plugin, err := a.findPlugin("", scope, name)
		if err != nil {
			return nil, err
		}
		if found := grants.Runnables(plugin); !found.Empty() {
			all = append(all, found)
		}
	}
	return all, nil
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
