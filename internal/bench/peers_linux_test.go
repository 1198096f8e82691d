package bench

import (
	"path/filepath"
	"slices"
)

// A client is an agent that installs plugins itself.
type client struct {
	name, program, installVerb string
	// store is where it copies plugins to, in the home.
	store string
	// refuses is a plugin of the corpus that it finds invalid.
	refuses string
}

func clients() []client {
	return []client{
		{"Codex", "codex", "add", ".codex/plugins", ""},
		{"Claude Code", "claude", "install", ".claude/plugins", "pptx-deck-creation"},
		// It copies nothing, but loads each plugin from the marketplace's folder.
		{"Copilot CLI", "copilot", "install", "", ""},
	}
}

// install returns a client installing from a marketplace, or nil if it is absent.
// Source is the arguments that add the marketplace.
func (c client) install(w world, m market, plugins []string, source ...string) *contender {
	program := w.peer(c.program)
	if program == "" {
		return nil
	}
	plugins = slices.DeleteFunc(slices.Clone(plugins), func(plugin string) bool { return plugin == c.refuses })
	lines, skills := []line{slices.Concat(line{program, "plugin", "marketplace", "add"}, source)}, 0
	for _, plugin := range plugins {
		lines = append(lines, line{program, "plugin", c.installVerb, plugin + "@" + m.name})
		skills += countFiles(m.folder(plugin), "SKILL.md")
	}
	did := holds(c.store, "SKILL.md", skills)
	if c.store == "" {
		did = says("installed successfully", len(plugins))
	}
	forget := line{"rm", "-rf", filepath.Join(w.dir, "cache", c.program, "marketplaces")}
	return &contender{name: c.name, before: []line{forget}, timed: lines, did: did}
}

func clientsInstall(w world, m market, plugins []string, source string) (all []*contender) {
	for _, c := range clients() {
		all = append(all, c.install(w, m, plugins, source))
	}
	return all
}

// gitPeers install one plugin from a repository.
func gitPeers(w world, m market, url string) []*contender {
	return append(clientsInstall(w, m, []string{m.pick}, url), sparseCodex(w, m, url))
}

func sparseCodex(w world, m market, url string) *contender {
	codex := clients()[0]
	codex.name += " `--sparse`"
	return codex.install(w, m, []string{m.pick}, url, "--sparse", ".agents", "--sparse", ".claude-plugin", "--sparse", "plugins/"+m.pick)
}

// peerRuns returns a peer that runs one command, or nil if it is absent.
func peerRuns(w world, name string, did check, program string, args ...string) *contender {
	if program = w.peer(program); program == "" {
		return nil
	}
	return &contender{name: name, timed: []line{append(line{program}, args...)}, did: did}
}

// skillCopiers install a marketplace's skills, and nothing else of its plugins.
func skillCopiers(w world, m market) (gh, skills *contender) {
	did := holds(".agents/skills", "SKILL.md", countFiles(m.folder(""), "SKILL.md"))
	return peerRuns(w, "gh", did, "gh", "skill", "install", m.dir, "--from-local", "--all", "--agent", "codex", "--scope", "user"),
		peerRuns(w, "skills", did, "skills", "add", m.dir, "--global", "--agent", "codex", "--skill", "*", "--yes", "--copy")
}

// then returns an installer's next command, for a user who has run the installer.
func (c *contender) then(w world, did check, args ...string) *contender {
	if c == nil {
		return nil
	}
	return &contender{name: c.name, home: w.userAfter(c.timed...), timed: []line{append(line{c.timed[0][0]}, args...)}, did: did}
}

// as has a contender run as a user who has run the lines.
func (c *contender) as(w world, lines ...line) *contender {
	if c != nil {
		c.home = w.userAfter(lines...)
	}
	return c
}
