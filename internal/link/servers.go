package link

import (
	"slices"

	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// A Server is how a client reaches one MCP server. It holds no secret.
type Server struct {
	// Name is "plugin/key". The client knows it by Key where that is free.
	Name, Key string
	// Unapproved and NeedsInput say why the client does not get it yet.
	Unapproved, NeedsInput bool
	// URL is set when the client can connect by itself. Otherwise it runs Command.
	URL     string
	Command []string
	// Env names the variables that the command needs from the client's environment.
	Env []string
}

// A serverEntry is a server in any client's configuration.
type serverEntry struct {
	Type string `json:"type,omitempty"`
	// Command is a program or, in OpenCode, a whole command line.
	Command any      `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	URL     string   `json:"url,omitempty"`
	EnvVars []string `json:"env_vars,omitempty"`
	Tools   []string `json:"tools,omitempty"`
}

func typedEntry(s Server) serverEntry {
	if s.URL != "" {
		return serverEntry{Type: "http", URL: s.URL}
	}
	return serverEntry{Type: "stdio", Command: s.Command[0], Args: s.Command[1:]}
}

// codexEntry names the variables to pass, since Codex filters the environment.
func codexEntry(s Server) serverEntry {
	entry := typedEntry(s)
	entry.Type, entry.EnvVars = "", s.Env
	return entry
}

// copilotEntry spells out a default that Copilot would add when it next saves the
// file, after which the entry would no longer be ours to remove.
func copilotEntry(s Server) serverEntry {
	entry := typedEntry(s)
	entry.Tools = []string{"*"}
	return entry
}

func openCodeEntry(s Server) serverEntry {
	if s.URL != "" {
		return serverEntry{Type: "remote", URL: s.URL}
	}
	return serverEntry{Type: "local", Command: s.Command}
}

// listServers finds the names that more than one server wants.
func (l *linker) listServers() {
	l.serverNames, l.ownServers = map[string]int{}, map[string]string{}
	for _, plugin := range l.Snapshot.Plugins() {
		if plugin.Active() {
			for _, server := range l.Servers(plugin) {
				l.serverNames[server.Key]++
				l.serverNames[mcpconfig.ServerID(plugin.Name, server.Key)]++
			}
		}
	}
	for _, file := range append(slices.Clone(l.route.ownServers), l.route.servers) {
		if file == "" {
			continue
		}
		l.listed = append(l.listed, file)
		names, readable := l.made.Others(file, l.serversKey)
		l.serversUnreadable = file == l.route.servers && !readable
		for _, name := range names {
			l.ownServers[name] = file
		}
	}
}

// nameServers returns a plugin's servers that the client gets, each under a key
// that no other server has there.
func (l *linker) nameServers(plugin *registry.Plugin) []Server {
	var servers []Server
	for _, server := range l.Servers(plugin) {
		id := mcpconfig.ServerID(plugin.Name, server.Key)
		switch own := l.ownServers[server.Key]; {
		case server.Unapproved:
			l.findings.tally(unapproved("server"), 1, server.Name)
			continue
		case server.NeedsInput:
			l.findings.tally(needsInput, 1, server.Name)
			continue
		case l.prefixes:
		case own != "":
			l.findings.note(schemas.Warning, CodeTaken, own, "", "has your own server `"+server.Key+"`, which is left alone, so `"+server.Name+"` is `"+id+"` there")
			server.Key = id
		case l.serverNames[server.Key] > 1 || !isPlain(server.Key):
			server.Key = id
		}
		servers = append(servers, server)
	}
	return servers
}

// isPlain reports whether every client takes a key, as it does a server's id.
func isPlain(key string) bool { return mcpconfig.ServerID("p", key) == "p_"+key }

func (l *linker) configureServers(servers []Server) {
	file := l.route.servers
	for _, server := range servers {
		if l.route.schema != "" && len(l.Want.Configs[file]) == 0 {
			if keys, _ := l.made.Others(file); !slices.Contains(keys, "$schema") {
				configure(l, file, l.route.schema, "$schema")
			}
		}
		configure(l, file, l.entry(server), l.serversKey, server.Key)
		if !l.serversUnreadable {
			l.report.Servers = append(l.report.Servers, server.Name)
		}
	}
}

// serve gives the client the one server, by the route that any other would take.
func (l *linker) serve() {
	p := &packer{parcel: newParcel(), site: &l.site, order: order{Servers: []Server{*l.Serve}, Bundle: l.placeBundle(l.Serve.Key, "")}}
	if server := &p.order.Servers[0]; l.prefixes { // The plugin's name is in each tool's already, and room is scarce.
		server.Key = "mcp"
		server.Command = append(slices.Clone(server.Command), "--client-prefix", "mcp__plugin_"+p.order.Bundle.Name+"_"+server.Key+"__")
	}
	if l.route.servers == "" && p.hasRoom() {
		p.deliver(p.newDraft())
	}
	for name, file := range p.files {
		l.want(name, file)
	}
	l.accept(p.order, p.share)
}
