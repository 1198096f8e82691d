package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/registry"
)

// A Switched is one switch that was set.
type Switched struct {
	// Kind is "plugin", "skill", "server" or "tool".
	Kind   string       `json:"kind"`
	Target string       `json:"target"`
	Agent  string       `json:"agent,omitempty"`
	Value  state.Switch `json:"value"`
	// Caveat says why the switch does not have its whole effect.
	Caveat string `json:"caveat,omitempty"`
}

// SetSwitch sets a plugin or a skill, for one agent profile or for everyone. A
// bare name is a plugin's, or else a skill's.
func (a *App) SetSwitch(ctx context.Context, agent, target string, value state.Switch) (Switched, error) {
	if NamesServer(target) {
		return a.SetServerSwitch(ctx, agent, target, "", value)
	}
	snapshot, err := a.PluginRegistry(agent, target)
	if err != nil {
		return Switched{}, err
	}
	done := Switched{Kind: "plugin", Target: target, Agent: agent, Value: value}
	var root *registry.Root
	if plugin := snapshot.Plugin(target); plugin != nil && value != state.Always {
		root = plugin.Root
	} else {
		if snapshot, err = a.Registry(agent); err != nil {
			return Switched{}, err
		}
		skill, err := skillToSwitch(snapshot, target, value)
		if err != nil {
			return Switched{}, err
		}
		done.Kind, done.Target, root = "skill", skill.ID, skill.Root
	}
	key := a.switchKey(root)
	err = a.decide(ctx, func(s *state.State) {
		s.SetSwitch(key, agent, done.Target, value)
		done.Caveat = exceptions(s.Switches[key], done)
	})
	if err != nil || done.Kind != "skill" || value == state.Off {
		return done, err
	}
	config, err := a.RegistryConfig(agent)
	if skill, err := snapshot.Reload(config).Resolve(done.Target); err == nil && !skill.Enabled() {
		done.Caveat = fmt.Sprintf("it is still %s: %s", skill.State, skill.Reason)
	}
	return done, err
}

func skillToSwitch(snapshot *registry.Snapshot, target string, value state.Switch) (*registry.Skill, error) {
	// Disabling a skill passes its name on, and enabling that name should undo it.
	off := slices.DeleteFunc(slices.Clone(snapshot.Named(target)), func(s *registry.Skill) bool { return !s.Root.Disabled[s.ID] })
	skill, err := snapshot.Resolve(target)
	if len(off) == 1 && value == state.On {
		skill, err = off[0], nil
	}
	switch {
	case errors.Is(err, registry.ErrNotFound) && !strings.Contains(target, ":"):
		return nil, nothingToSwitch(snapshot, target, fault.Hint(err))
	case err == nil && value != state.Off && skill.Marker() != "":
		return nil, fault.WithHint(fmt.Errorf("`%s` is switched off by `%s`", skill.ID, skill.Marker()), "rename that file to `SKILL.md`, or delete it if there is one already")
	case err == nil && value == state.Always && skill.UserOnly:
		return nil, fault.WithHint(fmt.Errorf("`%s` is hidden from the model, so it cannot be pinned", skill.ID), "remove `disable-model-invocation` from its SKILL.md")
	}
	return skill, err
}

func nothingToSwitch(snapshot *registry.Snapshot, target, hint string) error {
	var names []string
	for _, plugin := range snapshot.Plugins() {
		switch {
		case plugin.Name != target:
			names = append(names, plugin.Name)
		case plugin.HeldBack():
			return fault.WithHint(fmt.Errorf("`%s` is held back with the rest of the project", target), "run `agentpkg trust` first")
		default:
			return fault.WithHint(fmt.Errorf("`%s` is a plugin, and only a skill can be pinned", target), "name one as `%s:SKILL`", target)
		}
	}
	return fault.WithHint(fmt.Errorf("no plugin or skill is named `%s`", target), "%s", text.DidYouMean(target, names, hint))
}

// SetToolSwitch sets one of a host's tools, or of those that serve offers.
func (a *App) SetToolSwitch(ctx context.Context, agent, tool string, value state.Switch) (Switched, error) {
	done := Switched{Kind: "tool", Target: tool, Agent: agent, Value: value}
	if tool == "" || strings.ContainsAny(tool, "(), \t\n") {
		return done, fault.WithHint(fmt.Errorf("`%s` is not a tool's name", tool), "give one name as `agentpkg skills tools` shows it")
	}
	if err := CheckAgent(agent); err != nil {
		return done, err
	}
	err := a.decide(ctx, func(s *state.State) {
		s.Tools.Set(agent, tool, value)
		done.Caveat = exceptions(s.Tools, done)
	})
	return done, err
}

// exceptions names the profiles that keep off what was switched on for everyone.
func exceptions(switches state.Switches, done Switched) string {
	var agents []string
	for agent, own := range switches.Agents {
		if done.Agent == "" && done.Value != state.Off && own[done.Target] == state.Off {
			agents = append(agents, agent)
		}
	}
	if len(agents) == 0 {
		return ""
	}
	slices.Sort(agents)
	return "it stays off for " + text.Literals(agents, "and") + ", until you enable it with `--agent`"
}

// decide records one of the user's decisions about skills.
func (a *App) decide(ctx context.Context, change func(*state.State)) error {
	err := a.UpdateState(ctx, func(s *state.State) error {
		change(s)
		return nil
	})
	if err != nil {
		return err
	}
	return a.Seed(ctx)
}
