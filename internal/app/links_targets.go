package app

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/link"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/secrets"
	"github.com/agentpkg/agentpkg/internal/stamp"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/registry"
)

// A targetMaker turns the links of one scope into targets, reading each package once.
type targetMaker struct {
	grants  *Grants
	program string
	last    *registry.Snapshot
	lastKey string
	read    []string
}

// target takes the app by value, to see the link's own folders and not this command's.
func (m *targetMaker) target(a App, l state.Link) (link.Target, error) {
	a.Paths.Project, a.Paths.WorkDir, a.Paths.PluginsDir = l.Project, cmp.Or(l.Project, a.Paths.UserHome), l.PluginsDir
	config, err := a.RegistryConfig(l.Client)
	if err != nil {
		return link.Target{}, err
	}
	grants := m.grants.as(l.Client)
	grants.app = &a
	config.Variable = grants.skillVariable
	m.load(config, grants)
	t := link.Target{
		Client: link.Find(l.Client), Place: a.placeOf(l), Copy: l.Copy, Snapshot: m.last,
		Dir:      filepath.Join(a.Paths.Links(), linksName(l.Project), l.Client),
		Servers:  func(plugin *registry.Plugin) []link.Server { return grants.linkedServers(plugin, m.program) },
		Code:     grants.linkedCode,
		Granted:  grants.granted,
		AlsoUser: l.Project != "" && slices.ContainsFunc(grants.state.LinksIn(""), func(u state.Link) bool { return u.Client == l.Client }),
	}
	if home := t.Home(t.Place); l.Project == "" && home != t.Home(link.Place{UserHome: a.Paths.UserHome}) {
		t.Dir += "-" + link.Tag(home)
	}
	if l.Serve {
		command := []string{m.program, "serve", "--agent", l.Client, "--home", a.Paths.Home}
		if l.Project != "" {
			command = append(command, "--project-dir", l.Project)
		} else if l.PluginsDir != "" {
			command = append(command, "--plugins-dir", l.PluginsDir)
		}
		var env []string
		for _, plugin := range m.last.Plugins() {
			for _, server := range grants.linkedServers(plugin, m.program) {
				env = append(env, server.Env...)
			}
		}
		t.Serve = &link.Server{Name: "agentpkg", Key: "agentpkg", Command: command, Env: slices.Compact(slices.Sorted(slices.Values(env)))}
	}
	return t, nil
}

// load reads a profile's registry, unless the last profile's is the same: they
// differ only in their switches, and in a folder of their own if there is one.
func (m *targetMaker) load(config registry.Config, grants *Grants) {
	var key strings.Builder
	for _, root := range config.Roots {
		m.read = append(m.read, root.Dir)
		if root.Scope != agentScope || stamp.Of(root.Dir).Exists() {
			fmt.Fprintln(&key, root.Dir, root.Disabled)
		}
	}
	if key.String() != m.lastKey {
		m.last, m.lastKey = m.last.Reload(config), key.String()
		// What is granted to these goes by their receipts, which planning would read one at a time.
		owned := slices.DeleteFunc(slices.Clone(m.last.Plugins()), func(p *registry.Plugin) bool {
			return !p.Active() || len(p.MCP.Servers)+len(p.MCP.Variables) == 0
		})
		parallel.Each(len(owned), func(i int) { _, _ = grants.ownerOf(owned[i]) })
		for _, plugin := range owned {
			m.read = append(m.read, receiptOf(plugin))
		}
	}
}

func (g *Grants) linkedServers(plugin *registry.Plugin, program string) []link.Server {
	var servers []link.Server
	for _, s := range g.Servers(plugin) {
		if !s.Enabled {
			continue
		}
		arguments := s.RunArguments()
		server := link.Server{
			Name: s.Name(), Key: s.Key, Unapproved: !s.Approved,
			// The client's environment may have what this process's lacks.
			NeedsInput: slices.ContainsFunc(s.Variables, func(v Variable) bool { return v.Required && !v.Stored && v.Env == "" }),
			Command:    slices.Concat([]string{program}, slices.Insert(arguments, len(arguments)-1, "--agent", g.agent)),
			Env:        append(s.EnvNames(), secrets.KeyringVariable, "DBUS_SESSION_BUS_ADDRESS"),
		}
		// With nothing for us to add or filter, the client connects and logs in by itself.
		if c := s.Config; c.Transport == mcpconfig.StreamableHTTP && !c.Extended && !s.LoggedIn && len(c.Headers)+len(s.Vetoed) == 0 && !strings.ContainsAny(c.URL, "${?") {
			server.URL, server.Env = c.URL, nil
		}
		servers = append(servers, server)
	}
	return servers
}

// granted says which hooks are approved, and where each value that skills show comes from.
func (g *Grants) granted(plugin *registry.Plugin) string {
	// This is the grant of any source, since finding the plugin's own would read every receipt.
	grant := g.state.Grants[g.app.Paths.ScopeKey(paths.Scope(plugin.Root.Scope))][plugin.Name]
	granted := fmt.Appendln(nil, grant.Source, grant.Hooks)
	for _, v := range plugin.MCP.Variables {
		if !v.Secret {
			o, ownerErr := g.ownerOf(plugin)
			binding, err := g.binding(o, "", v.Name)
			granted = fmt.Appendln(granted, binding, os.Getenv(binding.Env), ownerErr, err)
		}
	}
	return string(granted)
}

func receiptOf(plugin *registry.Plugin) string { return filepath.Join(plugin.Dir, install.ReceiptFile) }

func (g *Grants) linkedCode(plugin *registry.Plugin, fsys fs.FS) (code link.Code) {
	if hooks := g.hooksIn(plugin, fsys); hooks != nil {
		if code.Waiting, code.Read = !hooks.Approved, []string{receiptOf(plugin)}; hooks.Approved {
			code.Approved = hooks.Configs
		}
	}
	return code
}
