package state

// A Link is one client that the user has linked, in one scope. What was made for it
// is in that scope's ledger.
type Link struct {
	Client string `json:"client"`
	// Project is "" for the user's scope.
	Project string `json:"project,omitempty"`
	// Env holds the variables that said where the client looks, so that any later
	// command finds the same place.
	Env map[string]string `json:"env,omitempty"`
	// PluginsDir is the --plugins-dir with which it was linked.
	PluginsDir string `json:"pluginsDir,omitempty"`
	// Serve says that it gets `agentpkg serve` in place of plugins, and Copy that it
	// gets copies in place of links.
	Serve bool `json:"serve,omitempty"`
	Copy  bool `json:"copy,omitempty"`
}

// LinksIn returns the links of a project or, for "", of the user's scope.
func (s *State) LinksIn(project string) []Link {
	var links []Link
	for _, link := range s.Links {
		if link.Project == project {
			links = append(links, link)
		}
	}
	return links
}
