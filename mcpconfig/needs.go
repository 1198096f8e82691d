package mcpconfig

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
)

// A Need is a value that a server takes from the user.
type Need struct {
	Variable
	// Required means that the server cannot start without a value.
	Required bool `json:"required"`
	// Passed means that the user's environment supplies it, unless it is bound.
	Passed bool `json:"passed"`
	// Places says where the value goes: "url", "header Authorization", "args"...
	Places []string `json:"places"`
}

// Needs returns what a server takes from the user, in order of first use. A
// portable server takes nothing. Variables are the descriptions in its [Config].
func (s Server) Needs(variables []Variable) []Need {
	if !s.Extended {
		return nil
	}
	var needs []Need
	use := func(name, place string) *Need {
		i := slices.IndexFunc(needs, func(n Need) bool { return n.Name == name })
		if i < 0 {
			i, needs = len(needs), append(needs, Need{Variable: describe(variables, name)})
		}
		if !slices.Contains(needs[i].Places, place) {
			needs[i].Places = append(needs[i].Places, place)
		}
		return &needs[i]
	}
	s.eachTemplate(func(place, template string) {
		for _, reference := range References(template) {
			if !IsSupplied(reference.Name) {
				need := use(reference.Name, place)
				// A process gets HOME and the like anyway, so there is nothing to guard.
				need.Passed = s.Transport == Stdio && slices.Contains(basicVariables, need.Name)
				need.Required = need.Required || !reference.HasDefault && !need.Optional && need.Default == "" && !need.Passed
			}
		}
	})
	for _, name := range s.PassEnv {
		if s.Transport == Stdio && !IsSupplied(name) {
			need := use(name, "env "+name)
			need.Passed, need.Required = true, false
		}
	}
	return needs
}

func describe(variables []Variable, name string) Variable {
	if i := slices.IndexFunc(variables, func(v Variable) bool { return v.Name == name }); i >= 0 {
		return variables[i]
	}
	return Variable{Name: name}
}

// eachTemplate visits the fields that the server's transport uses.
func (s Server) eachTemplate(visit func(place, template string)) {
	if s.Transport == Stdio {
		visit("command", s.Command)
		for _, arg := range s.Args {
			visit("args", arg)
		}
		for _, name := range slices.Sorted(maps.Keys(s.Env)) {
			visit("env "+name, s.Env[name])
		}
		visit("cwd", s.Cwd)
		return
	}
	visit("url", s.URL)
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		visit("header "+name, s.Headers[name])
	}
	if s.OAuth != nil {
		visit("oauth", s.OAuth.ClientID)
		visit("oauth", s.OAuth.ClientSecret)
	}
}

// Digest identifies what a user approves: what is started or contacted, and
// which variables go where. Layout, descriptions, timeouts and the values that
// the user binds do not count.
func (s Server) Digest(variables []Variable) string {
	needs := s.Needs(variables)
	for i := range needs {
		needs[i].Description = ""
	}
	s.StartupTimeoutMS, s.ToolTimeoutMS, s.Disabled = 0, 0, false
	encoded, _ := json.Marshal(struct { // Strings and numbers always encode.
		Server   Server
		Extended bool
		Needs    []Need
	}{s, s.Extended, needs})
	sum := sha256.Sum256(encoded)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Offers reports whether the author's lists of tools let a tool through.
func (s Server) Offers(tool string) bool {
	return (len(s.EnabledTools) == 0 || slices.Contains(s.EnabledTools, tool)) && !slices.Contains(s.DisabledTools, tool)
}
