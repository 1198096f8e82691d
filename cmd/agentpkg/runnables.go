package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

func runnableNames(r app.Runnables) string {
	var parts, servers []string
	for _, server := range r.Servers {
		servers = append(servers, server.Name())
	}
	if len(servers) > 0 {
		parts = append(parts, text.Literals(servers, "and"))
	}
	if r.Hooks != nil {
		parts = append(parts, "`"+r.Plugin+"`'s "+r.Hooks.Noun()+"s")
	}
	return strings.Join(parts, " and ")
}

// printRunnables shows all that an approval covers, with nothing cut short.
func printRunnables(out *ui.Stream, lead string, r app.Runnables) {
	for _, server := range r.Servers {
		out.Linef("%s the server `%s` (%s)", lead, ui.Bold(server.Name()), server.Transport)
		printServerConfig(out, server)
	}
	if r.Hooks == nil {
		return
	}
	out.Linef("%s %s of `%s`", lead, text.Count(len(r.Hooks.Handlers), r.Hooks.Noun()), ui.Bold(r.Plugin))
	for _, hook := range r.Hooks.Handlers {
		out.Linef("  %s %s", ui.Dim(strings.TrimSpace(hook.Event+" "+hook.Matcher)+":"), withBreaksShown(hook.Runs))
	}
}

// withBreaksShown keeps a second command from reading as the first one's arguments.
func withBreaksShown(command string) string {
	return strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(command)
}

func printServerConfig(out *ui.Stream, server *app.Server) {
	config := server.Config
	line := func(label, value string) {
		if value != "" {
			out.Linef("  %s %s", ui.Dim(label+strings.Repeat(" ", 8-len(label))), withBreaksShown(value))
		}
	}
	if server.Transport == mcpconfig.Stdio {
		line("runs", serverTarget(config))
		line("in", config.Cwd)
	} else {
		line("contacts", config.URL)
	}
	for _, name := range slices.Sorted(maps.Keys(config.Env)) {
		line("env", name+"="+config.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(config.Headers)) {
		line("header", name+": "+config.Headers[name])
	}
	if oauth := config.OAuth; oauth != nil {
		line("client", oauth.ClientID)
		line("resource", oauth.Resource)
		line("scopes", strings.Join(oauth.Scopes, " "))
	}
	for _, v := range server.Variables {
		source := "not set"
		switch {
		case v.Stored:
			source = "your stored value"
		case v.Env != "":
			source = "your environment's " + v.Env
		case v.Passed:
			source = "your environment's, if set"
		case v.Default != "":
			source = "by default " + v.Default
		case !v.Required:
			source = "optional, not set"
		}
		line("receives", v.Name+" ("+source+") in "+strings.Join(v.Places, ", "))
	}
}
