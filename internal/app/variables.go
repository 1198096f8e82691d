package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/credential"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/registry"
)

// A Variable is a value that a server takes, and where the user has bound it.
type Variable struct {
	mcpconfig.Need
	Binding
}

// A Binding says where a variable's value comes from. It never holds the value.
type Binding struct {
	// Env is the environment variable that supplies it.
	Env string `json:"env,omitempty"`
	// Stored means that it is among the secrets.
	Stored bool `json:"stored"`

	secretKey string
	// set tells one stored value from the next.
	set int64
}

// variableSlot names a variable of one server or, for id "", of a whole plugin.
func variableSlot(serverID, name string) string { return serverID + "/" + name }

// No variable's name has a colon.
func (s *Server) loginKey() string { return s.owner.secretKey(s.ID + "/:login") }

// binding returns a server's own binding of a variable, or else its plugin's.
func (g *Grants) binding(o owner, serverID, name string) (Binding, error) {
	stored, err := g.stored()
	for _, slot := range []string{variableSlot(serverID, name), variableSlot("", name)} {
		if env := o.grant(g.state).Env[slot]; env != "" {
			return Binding{Env: env}, nil
		}
		if set, ok := stored[o.secretKey(slot)]; ok {
			return Binding{Stored: true, secretKey: o.secretKey(slot), set: set.UnixNano()}, nil
		}
	}
	return Binding{}, err
}

func (g *Grants) value(b Binding) (value string, bound bool, err error) {
	if b.Stored {
		return g.secrets.Get(b.secretKey)
	}
	value = os.Getenv(b.Env)
	return value, value != "", nil
}

func (s *Server) readBindings() error {
	for _, need := range s.Config.Needs(s.plugin.MCP.Variables) {
		binding, err := s.grants.binding(s.owner, s.ID, need.Name)
		if err != nil {
			return err
		}
		s.Variables = append(s.Variables, Variable{need, binding})
		if need.Required && !binding.Stored && os.Getenv(binding.Env) == "" {
			s.Missing = append(s.Missing, need.Name)
		}
	}
	if s.Transport != mcpconfig.Stdio {
		stored, _ := s.grants.stored() // Connecting reports a damaged file.
		_, s.LoggedIn = stored[s.loginKey()]
	}
	return nil
}

// edition differs after a change to what the user has given the server, and holds no value.
func (s *Server) edition() string { return shortHash(fmt.Sprint(s.Variables, s.LoggedIn)) }

func (s *Server) lookup(name string) (string, bool, error) {
	return s.grants.value(s.Variables[slices.IndexFunc(s.Variables, func(v Variable) bool { return v.Name == name })].Binding)
}

// EnvNames returns the environment variables that `mcp run` reads for the server.
// A client that filters the environment has to let them through.
func (s *Server) EnvNames() []string {
	var names []string
	for _, v := range s.Variables {
		if v.Env != "" {
			names = append(names, v.Env)
		} else if v.Passed && !v.Stored {
			names = append(names, v.Name)
		}
	}
	return names
}

// skillVariable gives the value that a plugin's skills show for a variable which
// it declares, and does not call secret.
func (g *Grants) skillVariable(plugin *registry.Plugin, name string) (string, bool) {
	declared := slices.ContainsFunc(plugin.MCP.Variables, func(v mcpconfig.Variable) bool { return v.Name == name && !v.Secret })
	if !declared || credential.Named(name) {
		return "", false
	}
	o, err := g.app.ownerOf(plugin)
	if err != nil {
		return "", false
	}
	binding, _ := g.binding(o, "", name) // A value that cannot be read is not there.
	value, bound, _ := g.value(binding)
	return value, bound
}

// A Settable is a server, or a whole plugin, whose variables can be bound.
type Settable struct {
	// Name is "plugin" or "plugin/server".
	Name string
	// Missing names the variables that keep a server from starting.
	Missing []string

	app       *App
	owner     owner
	serverID  string
	servers   []*Server
	variables []mcpconfig.Variable
}

// FindSettable returns "plugin/server", or "plugin" for all its servers and its skills.
func (a *App) FindSettable(scope paths.Scope, ref string) (*Settable, error) {
	t, err := a.findTarget("", scope, ref)
	if err != nil {
		return nil, err
	}
	s := &Settable{Name: ref, app: a, servers: []*Server{t.server}}
	switch {
	case ServersFault(t.plugin) != nil:
		return nil, ServersFault(t.plugin)
	case t.server == nil:
		s.servers, s.variables = t.grants.Servers(t.plugin), slices.Clone(t.plugin.MCP.Variables)
	case t.server.State == ServerInvalid:
		return nil, t.server.Err()
	default:
		s.serverID = t.server.ID
	}
	for _, server := range s.servers {
		s.Missing = append(s.Missing, server.Missing...)
		for _, v := range server.Variables {
			s.variables = append(s.variables, v.Variable)
		}
	}
	s.Missing = slices.Compact(slices.Sorted(slices.Values(s.Missing)))
	s.owner, err = a.ownerOf(t.plugin)
	return s, err
}

// Variable returns the description of a variable that it takes, in either case.
func (s *Settable) Variable(name string) (mcpconfig.Variable, error) {
	var names []string
	for _, v := range s.variables {
		names = append(names, v.Name)
	}
	i := slices.Index(names, name)
	if i < 0 {
		i = slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	}
	if i >= 0 {
		return s.variables[i], nil
	}
	if len(names) == 0 {
		return mcpconfig.Variable{}, fault.WithHint(fmt.Errorf("`%s` takes no variables", s.Name), "only a server in `%s` can", mcpconfig.ExtensionFile)
	}
	// What was typed is not repeated, in case it was the secret itself.
	return mcpconfig.Variable{}, fault.WithHint(fmt.Errorf("`%s` takes no variable of that name", s.Name),
		"it takes %s", text.Literals(slices.Compact(slices.Sorted(slices.Values(names))), "and"))
}

// Store binds a variable to a value, which is kept among the secrets.
func (s *Settable) Store(ctx context.Context, name, value string) error {
	if strings.ContainsRune(value, 0) {
		return errors.New("the value holds a NUL character")
	}
	if err := s.app.secrets().Set(ctx, s.owner.secretKey(variableSlot(s.serverID, name)), value); err != nil {
		return err
	}
	return s.rebind(ctx, name, Binding{Stored: true})
}

// BindEnv binds a variable to the environment variable env, as it is at each start.
func (s *Settable) BindEnv(ctx context.Context, name, env string) error {
	return s.rebind(ctx, name, Binding{Env: env})
}

// Unset takes a variable's binding away.
func (s *Settable) Unset(ctx context.Context, name string) error {
	return s.rebind(ctx, name, Binding{})
}

// rebind clears whatever would stand in front of a binding. For a whole plugin
// that includes each server's own.
func (s *Settable) rebind(ctx context.Context, name string, binding Binding) error {
	own := variableSlot(s.serverID, name)
	slots := []string{own}
	for _, server := range s.servers {
		slots = append(slots, variableSlot(server.ID, name))
	}
	err := s.app.UpdateState(ctx, func(st *state.State) error {
		s.owner.change(st, func(grant *state.Grant) {
			for _, slot := range slots {
				delete(grant.Env, slot)
			}
			if binding.Env != "" {
				grant.Env[own] = binding.Env
			}
		})
		return nil
	})
	for _, slot := range slots {
		if err == nil && (slot != own || !binding.Stored) {
			_, err = s.app.secrets().Delete(ctx, s.owner.secretKey(slot))
		}
	}
	return err
}

// Logout deletes a server's tokens, and reports whether there were any.
func (s *Server) Logout(ctx context.Context) (had bool, err error) {
	// Under the login's lock, so that a refresh in flight cannot bring them back.
	if s.LoggedIn && s.grants.secrets.Slot(s.loginKey()).Update(ctx, func(string) (string, error) { return "", nil }) == nil {
		had = true
	}
	// A keyring that cannot be read must not keep the user logged in.
	deleted, err := s.grants.secrets.Delete(ctx, s.loginKey())
	return had || deleted, err
}
