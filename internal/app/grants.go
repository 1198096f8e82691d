package app

import (
	"os"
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
