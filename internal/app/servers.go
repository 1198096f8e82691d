package app

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// A ServerState says whether a server can start and, if not, the first reason.
type ServerState string

// The states.
const (
	ServerInvalid    ServerState = "invalid"
	ServerDisabled   ServerState = "disabled"
	ServerUnapproved ServerState = "unapproved"
	ServerNeedsInput ServerState = "needs-input"
	ServerReady      ServerState = "ready"
)

// A Server is one plugin's server, with what the user has decided about it.
type Server struct {
	ID        string              `json:"id"`
	Plugin    string              `json:"plugin"`
	Key       string              `json:"key"`
	Transport mcpconfig.Transport `json:"transport"`
	State     ServerState         `json:"state"`
	// Reason explains any state but ready, and Hint gives the way out.
	Reason string      `json:"reason,omitempty"`
	Hint   string      `json:"hint,omitempty"`
	Scope  paths.Scope `json:"scope"`
	// Enabled means that it is valid, and that it and its plugin are switched on and trusted.
	Enabled  bool `json:"enabled"`
	Approved bool `json:"approved"`
	// Changed means that an earlier configuration was approved.
	Changed  bool `json:"changed,omitempty"`
	LoggedIn bool `json:"loggedIn"`
	// Missing names the required variables that have no value in this process.
	Missing   []string   `json:"missing"`
	Variables []Variable `json:"variables"`
	Vetoed    []string   `json:"vetoed"`
	// Config is as the package has it: templates, never values.
	Config mcpconfig.Server `json:"config,omitzero"`
	Digest string           `json:"digest,omitempty"`

	owner       owner
	grants      *Grants
	plugin      *registry.Plugin
	switchedOff bool
	// fault is why it is invalid.
	fault error
}

// Name returns "plugin/key".
func (s *Server) Name() string { return s.Plugin + "/" + s.Key }

// Servers returns the servers of the plugins in a snapshot, but for those that
// another plugin of the same name stands in front of.
func (a *App) Servers(snapshot *registry.Snapshot, agent string) ([]*Server, error) {
	grants, err := a.Grants(agent)
	plugins := snapshot.Plugins()
	servers := make([][]*Server, len(plugins))
	parallel.Each(len(plugins), func(i int) {
		if inUse := snapshot.Plugin(plugins[i].Name); inUse == nil || inUse == plugins[i] {
			servers[i] = grants.Servers(plugins[i])
		}
	})
	return slices.Concat(servers...), err
}

// Servers returns a plugin's servers, valid or not, by key.
func (g *Grants) Servers(plugin *registry.Plugin) []*Server {
	if len(plugin.MCP.Servers)+len(plugin.MCP.Skipped) == 0 {
		return nil
	}
	owner, ownerErr := g.ownerOf(plugin)
	grant, switches := owner.grant(g.state), g.switches()[scopedPlugin{owner.scopeKey, plugin.Name}]
	var servers []*Server
	add := func(config mcpconfig.Server, invalid error) {
		s := &Server{
			ID: mcpconfig.ServerID(plugin.Name, config.Key), Plugin: plugin.Name, Key: config.Key, Scope: paths.Scope(plugin.Root.Scope),
			Transport: config.Transport, Missing: []string{}, Variables: []Variable{}, Vetoed: []string{},
			owner: owner, grants: g, plugin: plugin, fault: invalid,
		}
		if invalid == nil {
			s.Config, s.Digest = config, config.Digest(plugin.MCP.Variables)
			s.Approved = grant.Servers[s.ID] == s.Digest
			s.Changed = !s.Approved && grant.Servers[s.ID] != ""
			s.readSwitches(switches)
			s.fault = s.readBindings()
		}
		s.judge()
		servers = append(servers, s)
	}
	for _, config := range plugin.MCP.Servers {
		add(config, ownerErr)
	}
	for _, key := range plugin.MCP.Skipped {
		add(mcpconfig.Server{Key: key}, whySkipped(plugin, key))
	}
	slices.SortFunc(servers, func(a, b *Server) int { return cmp.Compare(a.Key, b.Key) })
	return servers
}

// ServersFault returns the fault in a whole file that has left a plugin with no
// servers, or nil.
func ServersFault(plugin *registry.Plugin) error {
	for _, d := range plugin.Diagnostics {
		if d.Severity == schemas.Error && len(plugin.MCP.Servers)+len(plugin.MCP.Skipped) == 0 &&
			(d.Path == mcpconfig.File || d.Path == mcpconfig.ExtensionFile || plugin.Status == manifest.Failed) {
			return fault.WithHint(fmt.Errorf("the servers of `%s` cannot be loaded: %s", plugin.Name, d), "%s", d.Hint)
		}
	}
	return nil
}

func whySkipped(plugin *registry.Plugin, key string) error {
	for _, d := range plugin.Diagnostics {
		if reason, ok := strings.CutPrefix(d.Message, "server `"+key+"`: "); ok && d.Severity == schemas.Error {
			return fault.WithHint(errors.New(reason), "%s", d.Hint)
		}
	}
	return fault.WithHint(errors.New("its entry breaks the specification"), "run `%s` to see how", command("show", plugin.Name))
}

// command is one of ours as it is typed, for a hint.
func command(words ...string) string { return "agentpkg " + text.Command(words...) }

// pointer is the server's name in a command, with its scope where that is needed.
func (s *Server) pointer(words ...string) []string {
	return slices.Concat(words, []string{s.Name()}, s.grants.app.ScopeFlag(s.Scope, s.Plugin))
}

// ScopeFlag returns the flag that picks a scope, if the other has one of the plugins too.
func (a *App) ScopeFlag(scope paths.Scope, plugins ...string) []string {
	other := paths.Project
	if scope == paths.Project {
		other = paths.User
	}
	for _, plugin := range plugins {
		if disk.Exists(filepath.Join(a.Paths.Plugins(other), plugin)) && a.Paths.Project != "" {
			return []string{"--" + string(scope)}
		}
	}
	return nil
}

// judge sets the state from the rest.
func (s *Server) judge() {
	s.State, s.Reason, s.Hint = ServerReady, "", ""
	set := func(state ServerState, reason string, way ...string) {
		s.State, s.Reason, s.Hint = state, reason, "run `"+command(way...)+"`"
	}
	switch {
	case s.fault != nil:
		s.State, s.Reason, s.Hint = ServerInvalid, s.fault.Error(), fault.Hint(s.fault)
	case s.plugin.HeldBack():
		set(ServerDisabled, "its project is not trusted", "trust")
	case !s.plugin.Enabled:
		set(ServerDisabled, "its plugin is switched off", "enable", s.Plugin)
	case s.switchedOff:
		set(ServerDisabled, "it is switched off", "enable", s.Name())
	case !s.Approved && s.Changed:
		set(ServerUnapproved, "it has changed since it was approved", s.pointer("approve")...)
	case !s.Approved:
		set(ServerUnapproved, "it has not been approved", s.pointer("approve")...)
	case len(s.Missing) > 0:
		set(ServerNeedsInput, "it needs a value for "+text.Literals(s.Missing, "and"), append(s.pointer("mcp", "set"), s.Missing[0])...)
		for _, v := range s.Variables {
			if v.Name == s.Missing[0] && v.Env != "" {
				s.Hint = "set `" + v.Env + "` in the environment, or " + s.Hint
			}
		}
	}
	s.Enabled = s.State != ServerInvalid && s.State != ServerDisabled
}

// Err says why the server cannot start, or is nil.
func (s *Server) Err() error {
	if s.State == ServerReady {
		return nil
	}
	return fault.WithHint(fmt.Errorf("server `%s` cannot start (%s): %s", s.Name(), s.State, s.Reason), "%s", s.Hint)
}
