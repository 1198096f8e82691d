package app

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/agentpkg/agentpkg/internal/credential"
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
// it declares, and does not call secret. One that cannot be read is not there.
func (g *Grants) skillVariable(plugin *registry.Plugin, name string) (string, bool) {
	declared := slices.ContainsFunc(plugin.MCP.Variables, func(v mcpconfig.Variable) bool { return v.Name == name && !v.Secret })
	if !declared || credential.Named(name) {
		return "", false
	}
	o, err := g.ownerOf(plugin)
	if err != nil {
		return "", false
	}
	binding, bindingErr := g.binding(o, "", name)
	value, bound, valueErr := g.value(binding)
	if err := cmp.Or(bindingErr, valueErr); err != nil {
		g.unread.Store(&err)
	}
	return value, bound
}
