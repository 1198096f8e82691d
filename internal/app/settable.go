package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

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
	s.owner, err = t.grants.ownerOf(t.plugin)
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
