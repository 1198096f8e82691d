package app

import (
	"context"
	"fmt"
	"maps"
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

// switchTarget is the server's name among the switches. A tool's adds "/<tool>".
func (s *Server) switchTarget() string { return s.Plugin + "/" + s.ID }

func (s *Server) readSwitches(switches map[string]state.Switch) {
	own := switches[s.switchTarget()]
	s.switchedOff = own == state.Off || own == "" && s.Config.Disabled
	for target, value := range switches {
		if tool, ok := strings.CutPrefix(target, s.switchTarget()+"/"); ok && value == state.Off {
			s.Vetoed = append(s.Vetoed, tool)
		}
	}
	s.Vetoed = append(s.Vetoed, slices.Collect(maps.Keys(s.vetoedByFullName()))...)
	slices.Sort(s.Vetoed)
	s.Vetoed = slices.Compact(s.Vetoed)
}

// vetoedByFullName maps the tools that were switched off as agents know them,
// "mcp__<id>__<tool>" or "<id>__<tool>", to that name.
func (s *Server) vetoedByFullName() map[string]string {
	vetoed := map[string]string{}
	for name, value := range s.grants.state.Tools.For(s.grants.agent) {
		if tool, ok := strings.CutPrefix(strings.TrimPrefix(name, "mcp__"), s.ID+"__"); ok && value == state.Off {
			vetoed[tool] = name
		}
	}
	return vetoed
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
	case value == state.On && s.vetoedByFullName()[tool] != "":
		return "it stays off until you run `" + command("enable", "--tool", s.vetoedByFullName()[tool]) + "`"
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
