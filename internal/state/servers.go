package state

// A Grant is what the user has allowed one plugin, from one source, in one scope.
type Grant struct {
	// Source is the identity of the plugin's source, or "" for a hand-made one.
	Source string `json:"source,omitempty"`
	// Hooks is the digest of the approved hooks.
	Hooks string `json:"hooks,omitempty"`
	// Servers holds the digest of each approved server, by id.
	Servers map[string]string `json:"servers,omitempty"`
	// Env names the environment variable that supplies a variable. The key is
	// "<server id>/<variable>", with no id for all of the plugin's servers.
	Env map[string]string `json:"env,omitempty"`
}

// Grant returns what a plugin from that source is allowed. What one of the same
// name from another source was allowed does not count.
func (s *State) Grant(scopeKey, plugin, source string) Grant {
	if grant := s.Grants[scopeKey][plugin]; grant.Source == source {
		return grant
	}
	return Grant{Source: source}
}

// ChangeGrant edits a plugin's grant, whose maps are ready to be written to.
func (s *State) ChangeGrant(scopeKey, plugin, source string, change func(*Grant)) {
	grant := s.Grant(scopeKey, plugin, source)
	if grant.Servers == nil {
		grant.Servers = map[string]string{}
	}
	if grant.Env == nil {
		grant.Env = map[string]string{}
	}
	change(&grant)
	if grant.Hooks == "" && len(grant.Servers)+len(grant.Env) == 0 {
		s.ForgetGrant(scopeKey, plugin)
		return
	}
	s.Grants = with(s.Grants, scopeKey, with(s.Grants[scopeKey], plugin, grant))
}

// ForgetGrant drops a plugin's approvals and bindings.
func (s *State) ForgetGrant(scopeKey, plugin string) {
	delete(s.Grants[scopeKey], plugin)
	if len(s.Grants[scopeKey]) == 0 {
		delete(s.Grants, scopeKey)
	}
}
