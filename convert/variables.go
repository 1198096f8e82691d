package convert

import (
	"maps"
	"slices"

	"github.com/agentpkg/agentpkg/internal/credential"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

// describeVariables reads each vendor's way of asking the user for values.
func (s serverSet) describeVariables(fields object) {
	add := func(name string, about object, required bool) {
		name = variableName(name)
		s.unstated[name] = !about.has("required") && !about.has("default")
		secret := about.text("sensitive", "password", "writeOnly")
		s.variables[name] = mcpconfig.Variable{
			Name: name, Description: about.text("description", "title", "name"), Default: about.text("default"), Optional: !required,
			Secret: secret == "true" || about.text("format") == "password" || secret == "" && credential.Named(name),
		}
	}
	claude := fields.object("userConfig")
	for _, name := range claude.keys() {
		add(name, claude.object(name), claude.object(name).text("required") == "true")
	}
	schema := fields.object("variables")
	cursor, required := schema.object("properties"), schema.texts("required")
	for _, name := range cursor.keys() {
		add(name, cursor.object(name), slices.Contains(required, name))
	}
	for _, item := range slices.Concat(asList(fields["settings"]), asList(fields["inputs"])) {
		if about := asObject(item); about.text("envVar", "id") != "" {
			add(about.text("envVar", "id"), about, about.has("id"))
		}
	}
}

// templates returns the values of a server that may refer to variables.
func templates(server mcpconfig.Server) []string {
	values := slices.Concat([]string{server.Command, server.Cwd, server.URL}, server.Args,
		slices.Collect(maps.Values(server.Env)), slices.Collect(maps.Values(server.Headers)))
	if server.OAuth != nil {
		values = append(values, server.OAuth.ClientID, server.OAuth.ClientSecret)
	}
	return values
}

// need adds the variables that a server refers to, and returns their names.
func (s serverSet) need(server mcpconfig.Server, needed map[string]mcpconfig.Variable) []string {
	names, inEnv := map[string]bool{}, map[string]bool{}
	for _, value := range server.Env {
		inEnv[value] = true
	}
	for _, value := range templates(server) {
		for _, r := range mcpconfig.References(value) {
			if mcpconfig.IsSupplied(r.Name) {
				continue
			}
			// Only a setting in the environment is likely to do when it is blank.
			if described := s.variables[r.Name]; s.unstated[r.Name] && !r.HasDefault && (described.Secret || !inEnv[value]) {
				described.Optional = false
				s.variables[r.Name] = described
			}
			earlier, known := needed[r.Name]
			names[r.Name] = true
			needed[r.Name] = mcpconfig.Variable{Name: r.Name, Optional: r.HasDefault && (!known || earlier.Optional), Secret: credential.Named(r.Name)}
		}
	}
	return slices.Sorted(maps.Keys(names))
}
