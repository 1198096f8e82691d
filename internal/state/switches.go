package state

import (
	"maps"
	"strings"
)

// A Switch is what the user has set a plugin, skill, server or tool to.
type Switch string

// The settings. The zero Switch means that the user has not said.
const (
	On     Switch = "on"
	Off    Switch = "off"
	Always Switch = "always" // On, with a skill's body in the catalogue.
)

// Switches holds settings by target, for everyone and for single agent profiles.
// In a scope, a target is "plugin", a skill's id, or starts with "plugin/".
type Switches struct {
	Everyone map[string]Switch            `json:"everyone,omitempty"`
	Agents   map[string]map[string]Switch `json:"agents,omitempty"`
}

// For returns the settings that an agent profile sees, its own over everyone's.
// The agent may be "".
func (s Switches) For(agent string) map[string]Switch {
	merged := map[string]Switch{}
	maps.Copy(merged, s.Everyone)
	maps.Copy(merged, s.Agents[agent])
	return merged
}

// Set changes one target for an agent profile, or for everyone when agent is "".
// Off for everyone also ends each profile's exception.
func (s *Switches) Set(agent, target string, value Switch) {
	if agent != "" {
		s.Agents = with(s.Agents, agent, with(s.Agents[agent], target, value))
		return
	}
	if value == Off {
		s.forget(func(t string, v Switch) bool { return t == target && v != Off })
	}
	s.Everyone = with(s.Everyone, target, value)
}

func (s *Switches) forget(matches func(string, Switch) bool) {
	maps.DeleteFunc(s.Everyone, matches)
	maps.DeleteFunc(s.Agents, func(_ string, own map[string]Switch) bool {
		maps.DeleteFunc(own, matches)
		return len(own) == 0
	})
}

// SetSwitch is Switches.Set in the scope of that key.
func (s *State) SetSwitch(scopeKey, agent, target string, value Switch) {
	switches := s.Switches[scopeKey]
	switches.Set(agent, target, value)
	s.Switches = with(s.Switches, scopeKey, switches)
}

// ForgetSwitches drops the settings of a plugin, its skills and its servers.
func (s *State) ForgetSwitches(scopeKey, plugin string) {
	switches := s.Switches[scopeKey]
	switches.forget(func(target string, _ Switch) bool {
		rest, ok := strings.CutPrefix(target, plugin)
		return ok && (rest == "" || rest[0] == ':' || rest[0] == '/')
	})
	if len(switches.Everyone)+len(switches.Agents) == 0 {
		delete(s.Switches, scopeKey)
	}
}

// with sets a key in a map that may be nil.
func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}
