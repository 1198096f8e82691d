package app

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

// Client returns the way to a server that is ready. It starts nothing, and reads
// no secret, until it is used. Pass its errors through Advise.
func (s *Server) Client(options host.Options) (*host.Client, error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	return s.client(options), nil
}

func (s *Server) client(options host.Options) *host.Client {
	p := s.grants.app.Paths
	options.CacheDir = p.Cache("servers")
	return host.NewClient(host.Server{
		Plugin: s.Plugin, Config: s.Config, Vetoed: s.Vetoed, Edition: s.edition(), Login: s.grants.secrets.Slot(s.loginKey()),
		Setting: mcpconfig.Setting{
			Root: s.plugin.Dir, Data: s.plugin.DataDir(), Project: cmp.Or(p.Project, p.WorkDir),
			Environ: os.Environ(), Variables: s.plugin.MCP.Variables, Lookup: s.lookup,
		},
	}, options)
}

// Advise adds the way out to an error of the server's client, where there is one.
func (s *Server) Advise(err error) error {
	needed, needsLogin := errors.AsType[*host.LoginError](err)
	switch {
	case needsLogin:
		words := s.pointer("mcp", "login")
		for _, scope := range needed.Scopes {
			words = append(words, "--scope", scope)
		}
		if len(s.Variables) > 0 && !s.LoggedIn {
			return fault.WithHint(err, "run `%s`, or `%s`", command(append(s.pointer("mcp", "set"), s.Variables[0].Name)...), command(words...))
		}
		return fault.WithHint(err, "run `%s`", command(words...))
	case errors.Is(err, host.ErrVetoed):
		return fault.WithHint(err, "run `%s --tool NAME`", command("enable", s.Name()))
	}
	return err
}

// RunArguments returns the arguments with which agentpkg presents this very
// server on stdio, from any folder and with any environment.
func (s *Server) RunArguments() []string {
	p := s.grants.app.Paths
	arguments := []string{"mcp", "run", "--home", p.Home}
	switch {
	case s.Scope == paths.Project:
		arguments = append(arguments, "--project-dir", p.Project)
	case p.PluginsDir != "":
		arguments = append(arguments, "--user", "--plugins-dir", p.PluginsDir)
	default:
		arguments = append(arguments, "--user")
	}
	return append(arguments, s.Name())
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
