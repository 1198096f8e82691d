package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
	"github.com/agentpkg/agentpkg/schemas"
)

// The codes of doctor's checks on servers.
const (
	CodeSecrets          schemas.Code = "secrets-file"
	CodeServerUnapproved schemas.Code = "server-unapproved"
	CodeServerNeedsInput schemas.Code = "server-needs-input"
	CodeServerConnect    schemas.Code = "server-connect"
)

// ServerHealth is one server in doctor's report.
type ServerHealth struct {
	*Server
	// Connection is set for the servers that were tried.
	Connection *Connection `json:"connection,omitempty"`
}

// A Connection is what came of starting a server and listing its tools.
type Connection struct {
	OK       bool   `json:"ok"`
	Revision string `json:"revision,omitempty"`
	Tools    int    `json:"tools"`
	Error    string `json:"error,omitempty"`

	hint string
}

func (c *checkup) checkServers(ctx context.Context) {
	if _, err := c.secrets().Keys(); err != nil {
		c.reportError(CodeSecrets, c.Paths.Secrets(), err)
	}
	servers, _ := c.App.Servers(c.snapshot, c.Agent) // Its error is the state's.
	c.Health.Servers = make([]ServerHealth, len(servers))
	// Most of the time is spent waiting, so that a few that hang cost one timeout.
	var tries errgroup.Group
	tries.SetLimit(16)
	for i, server := range servers {
		health := &c.Health.Servers[i]
		health.Server = server
		if c.Connect && server.State == ServerReady {
			tries.Go(func() error {
				health.Connection = server.try(ctx, c.Host)
				return nil
			})
		}
	}
	_ = tries.Wait() // Failures are in the connections.
	for _, s := range c.Health.Servers {
		switch {
		case s.Connection != nil && !s.Connection.OK:
			c.report(schemas.Error, CodeServerConnect, "", s.Connection.hint, "%s", s.Connection.Error)
		case s.State == ServerNeedsInput:
			c.report(schemas.Warning, CodeServerNeedsInput, "", s.Hint, "server `%s`: %s", s.Name(), s.Reason)
		case s.State == ServerUnapproved && s.Changed:
			c.report(schemas.Warning, CodeServerUnapproved, "", s.Hint, "server `%s`: %s", s.Name(), s.Reason)
		case s.State == ServerUnapproved:
			c.report(schemas.Info, CodeServerUnapproved, "", s.Hint, "server `%s`: %s", s.Name(), s.Reason)
		}
	}
}

// try starts a server that is ready, lists its tools, and stops it.
func (s *Server) try(ctx context.Context, options host.Options) *Connection {
	client := s.client(options)
	defer client.Close()
	info, err := client.Connect(ctx)
	var tools []host.Tool
	if err == nil {
		tools, err = client.Tools(ctx)
	}
	if err == nil {
		return &Connection{OK: true, Revision: info.Revision, Tools: len(tools)}
	}
	hint := fmt.Sprintf("mend what it reports, or run `%s`", command("disable", s.Name()))
	if errors.Is(err, host.ErrTimeout) {
		hint = "allow longer with `--timeout`, or " + hint
	}
	return &Connection{Error: err.Error(), hint: cmp.Or(fault.Hint(s.Advise(err)), hint)}
}
