package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

// NamesServer reports whether a target has the form "plugin/server".
func NamesServer(target string) bool {
	plugin, _, found := strings.Cut(target, "/")
	return found && plugin != "" && !strings.Contains(plugin, ":")
}

// SetServerSwitch sets a server or, when tool is not "", one of its tools.
func (a *App) SetServerSwitch(ctx context.Context, agent, ref, tool string, value state.Switch) (Switched, error) {
	server, err := a.FindServer(agent, "", ref)
	if err != nil {
		return Switched{}, err
	}
	if value == state.Always {
		return Switched{}, fault.WithHint(fmt.Errorf("`%s` is a server, and only a skill can be pinned", ref), "leave out `--always`")
	}
	done := Switched{Kind: "server", Target: server.switchTarget(), Agent: agent, Value: value}
	name := server.Name()
	if tool != "" {
		done.Kind, done.Target, name = "tool", done.Target+"/"+tool, name+"/"+tool
	}
	err = a.UpdateState(ctx, func(s *state.State) error {
		s.SetSwitch(server.owner.scopeKey, agent, done.Target, value)
		done.Caveat = exceptions(s.Switches[server.owner.scopeKey], done)
		return nil
	})
	done.Target = name
	if err != nil || done.Caveat != "" {
		return done, err
	}
	if server, err = a.FindServer(agent, "", ref); err == nil {
		done.Caveat = server.caveat(tool, value)
	}
	return done, err
}

// caveat says why a switch that was just set does not do what the user meant.
func (s *Server) caveat(tool string, value state.Switch) string {
	switch {
	case tool == "" && value == state.On && s.State != ServerReady:
		return s.Reason + "; " + s.Hint
	case tool == "":
		return ""
	case value == state.On && !s.Config.Offers(tool):
		return "the plugin itself keeps that tool off"
	}
	unfiltered := *s
	unfiltered.Vetoed = nil
	client := unfiltered.client(host.Options{})
	defer client.Close()
	tools, known := client.RememberedTools()
	if known && s.Config.Offers(tool) && !slices.ContainsFunc(tools, func(t host.Tool) bool { return t.Name == tool }) {
		return "the server had no tool of that name when it was last listed"
	}
	return ""
}
