package convert

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/credential"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/schemas"
)

// A vendorServer is one entry of a vendor's MCP configuration.
type vendorServer struct {
	fields object
	// file is where it was declared, for messages.
	file string
}

// A serverSet gathers a plugin's servers and the values that they need.
type serverSet struct {
	*planner
	entries map[string]vendorServer
	// variables holds those that the plugin describes.
	variables map[string]mcpconfig.Variable
	// unstated holds those of them that are not said to be required or optional.
	unstated map[string]bool
}

// convertServers writes mcp.json, with the servers that are right for any client,
// and the extension, with the whole of each that needs more.
func (p *planner) convertServers() {
	s := serverSet{p, map[string]vendorServer{}, map[string]mcpconfig.Variable{}, map[string]bool{}}
	s.describeVariables(p.primary())
	s.gather()
	var portable []mcpconfig.Server
	var extension mcpconfig.Extension
	needed := map[string]mcpconfig.Variable{}
	for _, key := range slices.Sorted(maps.Keys(s.entries)) {
		entry := s.entries[key]
		r := serverReader{serverSet: s, vendorServer: entry, Server: mcpconfig.Server{Key: key, Extended: true}, unread: maps.Clone(entry.fields)}
		if err := r.read(); err != nil {
			p.warn(CodeServerSkipped, entry.file, "server `%s` is left out: %v", key, err)
			continue
		}
		plain, isPortable := s.portable(r.Server)
		whole := r.completed()
		if isPortable {
			portable = append(portable, plain)
		}
		plain.Extended = true
		if !isPortable || !reflect.DeepEqual(plain, whole) {
			extension.Servers = append(extension.Servers, whole)
			s.reportExtended(whole, s.need(whole, needed), isPortable)
		}
	}
	if len(portable) > 0 {
		data, err := mcpconfig.Marshal(portable)
		p.fail(err)
		p.generate(mcpconfig.File, data)
	}
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		needed[name] = s.variables[name] // A skill's text may use one that no server does.
	}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		extension.Variables = append(extension.Variables, needed[name])
	}
	if len(extension.Servers)+len(extension.Variables) > 0 {
		data, err := extension.Marshal()
		p.fail(err)
		p.generate(mcpconfig.ExtensionFile, data)
	}
}

// gather reads the default file and the declared ones. A later name wins.
func (s serverSet) gather() {
	var d declaration
	if s.layout != Skills {
		d = s.declared("mcpServers")
		if misspelt := asList(s.primary()["mcp"]); !d.replaces && len(misspelt) > 0 {
			s.addItems(&d, "mcp", misspelt)
		}
	}
	if s.additive || len(d.paths)+len(d.inline) == 0 {
		usual := s.spots(s.mcpFiles...)
		d.paths = append(usual[:min(len(usual), 1)], d.paths...)
	}
	files := distinct(d.paths)
	if len(files)+len(d.inline) == 0 && s.exists(mcpconfig.File) {
		if root, _ := s.readObject(s.root, mcpconfig.File, limits.JSONValues); schemas.DeclaredVersion(root.text("$schema")) != "" {
			files = s.spots(mcpconfig.File)
		}
	}
	for _, file := range files {
		s.readFile(file)
	}
	for _, fields := range d.inline {
		s.add(fields, s.origin.Manifest)
	}
	for _, other := range s.spots(".mcp.json", mcpconfig.File) {
		if len(files)+len(d.inline) == 0 {
			s.warn(CodeServerSkipped, s.placeOf(other.rel), "is not loaded, because nothing declares it as part of the plugin")
		}
	}
}

func (s serverSet) readFile(file spot) {
	place := s.placeOf(file.rel)
	if extension := path.Ext(file.rel); extension == ".mcpb" || extension == ".dxt" {
		s.warn(CodeServerSkipped, place, "is an MCP bundle, which is not supported")
		return
	}
	data, err := s.readSource(file.src, limits.JSONFile)
	var fields object
	if err == nil {
		fields, err = parseObject(data, limits.JSONValues)
	}
	if err != nil {
		d := unreadable(CodeServerSkipped, place, err)
		s.report(schemas.Warning, d.Code, d.Path, d.Line, "its servers are left out: "+d.Message)
		return
	}
	if place != "" {
		s.origin.MCPFiles = append(s.origin.MCPFiles, place)
	}
	s.describeVariables(object{"inputs": fields["inputs"]})
	s.add(fields, place)
}

// add takes {mcpServers: {...}}, {servers: {...}} or a flat map.
func (s serverSet) add(fields object, file string) {
	for _, value := range fields {
		values, _ := jsondoc.CountValues(value) // It has been checked as part of its file.
		s.serverBytes, s.serverValues = s.serverBytes+int64(len(value)), s.serverValues+values+1
	}
	if err := cmp.Or(limits.JSONFile.Check(s.serverBytes), limits.JSONValues.Check(s.serverValues)); err != nil {
		s.fail(fmt.Errorf("the plugin's MCP files together are %w", err))
		return
	}
	flat := true
	for _, key := range []string{"mcpServers", "mcp_servers", "servers"} {
		if inner := fields.object(key); flat && inner != nil && inner.text("command", "url") == "" {
			fields, flat = inner, false
		}
	}
	for _, key := range fields.keys() {
		switch server := fields.object(key); {
		case server != nil:
			s.entries[key] = vendorServer{server, file}
		case !flat && !strings.HasPrefix(key, "_") && !strings.HasPrefix(key, "//"), key == "mcpServers" && fields.has(key):
			s.warn(CodeServerSkipped, file, "`%s` is left out: it is not an object", key)
		}
	}
}

func (s serverSet) reportExtended(server mcpconfig.Server, variables []string, isPortable bool) {
	needs := "has settings that Agent Plugins cannot express"
	switch {
	case len(variables) > 0:
		needs = "takes " + text.Literals(variables, "and") + " from the user"
	case server.OAuth != nil:
		needs = "has OAuth settings"
	case isPortable && reflect.DeepEqual(server.Options, mcpconfig.Options{}) && server.Transport == mcpconfig.Stdio:
		s.info(CodeServerExtended, mcpconfig.ExtensionFile, "server `%s` starts in the project, as it does in %s", server.Key, s.client)
		return
	}
	others := "`" + mcpconfig.File + "` has it without that, for clients that ignore our extension"
	if !isPortable {
		others = "it is left out of `" + mcpconfig.File + "`"
	}
	s.warn(CodeServerExtended, mcpconfig.ExtensionFile, "server `%s` %s; %s", server.Key, needs, others)
}

// portable returns the server as a client that ignores the extension may have it.
func (s serverSet) portable(server mcpconfig.Server) (mcpconfig.Server, bool) {
	ok := !server.Disabled
	// fill puts in the defaults. A secret never has one.
	fill := func(value string) (filled string, complete bool) {
		complete = true
		filled = mcpconfig.Expand(value, func(r mcpconfig.Reference) string {
			variable := s.variables[r.Name]
			switch {
			case mcpconfig.IsSupplied(r.Name):
				complete = complete && server.Transport == mcpconfig.Stdio && r.Name != mcpconfig.ProjectDir
				return r.String()
			case !r.HasDefault && (variable.Default == "" || variable.Secret):
				complete = false
			}
			return cmp.Or(r.Default, variable.Default)
		})
		return filled, complete && !strings.Contains(strings.NewReplacer(rootTemplate, "", dataTemplate, "").Replace(filled), "${")
	}
	must := func(value string) string {
		filled, complete := fill(value)
		ok = ok && complete
		return filled
	}
	plain := mcpconfig.Server{Key: server.Key, Transport: server.Transport, Command: must(server.Command), Cwd: must(server.Cwd), URL: must(server.URL)}
	for _, arg := range server.Args {
		plain.Args = append(plain.Args, must(arg))
	}
	for name, value := range server.Env {
		put(&plain.Env, name, must(value))
		ok = ok && !isSecret(name, plain.Env[name])
	}
	for name, value := range server.Headers {
		blank := slices.ContainsFunc(mcpconfig.References(value), func(r mcpconfig.Reference) bool { return r.Default == "" && s.variables[r.Name].Default == "" })
		if filled, complete := fill(value); complete && !blank && !isSecret(name, filled) {
			put(&plain.Headers, name, filled)
		}
	}
	top, _, _ := strings.Cut(plain.Cwd, "/")
	return plain, ok && slices.Contains([]string{"", ".", rootTemplate, dataTemplate}, top) && !strings.HasPrefix(plain.Cwd, "/") && s.checkServer(plain) == nil
}

// isSecret reports a value that mcp.json must not hold.
func isSecret(name, value string) bool {
	return credential.Given(name, value) && !strings.Contains(value, "${")
}

func put(values *map[string]string, name, value string) {
	if *values == nil {
		*values = map[string]string{}
	}
	(*values)[name] = value
}

// checkServer applies the loader's rules. The paths are clean, so they need no
// package to be judged against, but for a command with a space in its name.
func (p *planner) checkServer(server mcpconfig.Server) error {
	if rest, bundled := strings.CutPrefix(server.Command, "./"); bundled && p.files[rest] != nil {
		server.Command = "bundled"
	}
	if d, failed := schemas.FirstError(server.Check(embed.FS{})); failed {
		return errors.New(strings.TrimPrefix(d.Message, "server `"+server.Key+"`: "))
	}
	return nil
}
