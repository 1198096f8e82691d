package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/registry"
)

// A target is a plugin, and perhaps one of its servers.
type target struct {
	grants *Grants
	plugin *registry.Plugin
	server *Server
}

func (a *App) findTarget(agent string, scope paths.Scope, ref string) (t target, err error) {
	name, key, namesServer := strings.Cut(ref, "/")
	if t.plugin, err = a.findPlugin(agent, scope, name); err != nil {
		return t, err
	}
	if broken := ServersFault(t.plugin); broken != nil && (namesServer || t.plugin.Status == manifest.Failed) {
		return t, broken
	}
	if t.grants, err = a.Grants(agent); err != nil || !namesServer {
		return t, err
	}
	var names []string
	for _, server := range t.grants.Servers(t.plugin) {
		names = append(names, server.Name())
		if server.Key == key {
			t.server = server
			return t, nil
		}
	}
	hint := "run `" + command("show", name) + "` to see what it has"
	if len(names) > 0 {
		hint = text.DidYouMean(ref, names, "it has "+text.Literals(names, "and"))
	}
	return t, fault.WithHint(fmt.Errorf("`%s` has no server `%s`", name, key), "%s", hint)
}

// FindServer returns the server "plugin/key", or the only server of "plugin".
// Scope "" means the plugin of that name that is in use.
func (a *App) FindServer(agent string, scope paths.Scope, ref string) (*Server, error) {
	t, err := a.findTarget(agent, scope, ref)
	if err != nil || t.server != nil {
		return t.server, err
	}
	servers := t.grants.Servers(t.plugin)
	if len(servers) == 1 {
		return servers[0], nil
	}
	if broken := ServersFault(t.plugin); broken != nil {
		return nil, broken
	}
	err, hint := fmt.Errorf("`%s` has %s", ref, text.Count(len(servers), "server")), "run `agentpkg mcp list` to see the servers"
	if len(servers) > 0 {
		hint = "name one, such as `" + servers[0].Name() + "`"
	}
	return nil, fault.WithHint(err, "%s", hint)
}

// findPlugin returns the plugin of a name in a scope or, for scope "", the one in
// use. Its skills are not read.
func (a *App) findPlugin(agent string, scope paths.Scope, name string) (*registry.Plugin, error) {
	config, err := a.RegistryConfig(agent)
	if err != nil {
		return nil, err
	}
	return a.findPluginIn(config, scope, name)
}

func (a *App) findPluginIn(config registry.Config, scope paths.Scope, name string) (*registry.Plugin, error) {
	// An empty name would mean every plugin.
	config.OnlyPlugin, config.OnlyServers = cmp.Or(name, "."), true
	snapshot := registry.Load(config)
	if plugin := snapshot.Plugin(name); plugin != nil && scope == "" {
		return plugin, nil
	}
	for _, plugin := range snapshot.Plugins() {
		if plugin.Name == name && (scope == "" || plugin.Root.Scope == string(scope)) {
			return plugin, nil
		}
	}
	config.OnlyPlugin = ""
	var names []string
	for _, plugin := range registry.Load(withoutLoose(config)).Plugins() {
		names = append(names, plugin.Name)
	}
	if slices.Contains(names, name) {
		return nil, fault.WithHint(fmt.Errorf("`%s` is not installed in the %s scope", name, scope), "run `agentpkg list` to see where it is")
	}
	return nil, install.NotInstalled(name, names)
}
