package app

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"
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
	// switches holds the agent's switches of servers and their tools, by plugin.
	switches func() map[scopedPlugin]map[string]state.Switch
	// owners holds a readOwner by *registry.Plugin, so that no receipt is read twice.
	owners *sync.Map
	// unread is why some value that a skill shows could not be read.
	unread *atomic.Pointer[error]
}

type readOwner struct {
	owner owner
	err   error
}

type scopedPlugin struct{ scopeKey, name string }

// as returns the same grants as another agent profile sees them.
func (g Grants) as(agent string) *Grants {
	g.agent = agent
	g.switches = sync.OnceValue(func() map[scopedPlugin]map[string]state.Switch {
		byPlugin := map[scopedPlugin]map[string]state.Switch{}
		for scopeKey, switches := range g.state.Switches {
			for target, value := range switches.For(agent) {
				if name, _, found := strings.Cut(target, "/"); found {
					plugin := scopedPlugin{scopeKey, name}
					if byPlugin[plugin] == nil {
						byPlugin[plugin] = map[string]state.Switch{}
					}
					byPlugin[plugin][target] = value
				}
			}
		}
		return byPlugin
	})
	return &g
}

// Grants reads the user's approvals, as one agent profile sees them; agent may be
// "". With the error of a damaged state file it also returns those of an empty one.
func (a *App) Grants(agent string) (*Grants, error) {
	s, err := a.State()
	return a.grantsIn(s, agent), err
}

func (a *App) grantsIn(s *state.State, agent string) *Grants {
	store := a.secrets()
	return Grants{app: a, state: s, secrets: store, stored: sync.OnceValues(store.Keys), owners: &sync.Map{}, unread: &atomic.Pointer[error]{}}.as(agent)
}

func (a *App) secrets() *secrets.Store { return secrets.Open(a.Paths.Secrets(), os.Getenv) }

// An owner is whom approvals and secrets belong to: a plugin, from one source, in one scope.
type owner struct{ scopeKey, plugin, source string }

func (g *Grants) ownerOf(plugin *registry.Plugin) (owner, error) {
	read, known := g.owners.Load(plugin)
	if !known {
		o := owner{scopeKey: g.app.Paths.ScopeKey(paths.Scope(plugin.Root.Scope)), plugin: plugin.Name}
		receipt, err := install.ReadReceipt(plugin.Dir)
		if receipt != nil {
			o.source = receipt.Identity()
		}
		read, _ = g.owners.LoadOrStore(plugin, readOwner{o, err})
	}
	return read.(readOwner).owner, read.(readOwner).err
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
