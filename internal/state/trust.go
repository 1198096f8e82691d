package state

import "slices"

// Trusts reports whether the project with that scope key may load its skills and
// plugins. Trust does not pass to a project inside it, such as a cloned repository.
func (s *State) Trusts(scopeKey string) bool { return slices.Contains(s.Trusted, scopeKey) }

// SetTrust grants or revokes a project's trust.
func (s *State) SetTrust(scopeKey string, trusted bool) {
	s.Trusted = slices.DeleteFunc(s.Trusted, func(key string) bool { return key == scopeKey })
	if trusted {
		s.Trusted = append(s.Trusted, scopeKey)
		slices.Sort(s.Trusted)
	}
}
