package convert

import (
	"encoding/json"
	"io/fs"
	"slices"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
)

const originVersion = 1

// An Origin is what conversion records in plugin.json, under
// extensions["dev.agentpkg"], so that a plugin keeps working in its own client.
// Its paths are clean, and lie inside the package.
type Origin struct {
	Version int    `json:"version"`
	Layout  Layout `json:"layout"`
	// Manifest is the vendor's manifest, or "" if there was none. The paths in
	// that file are as its author wrote them, and may have moved since.
	Manifest   string      `json:"manifest,omitempty"`
	Components []Component `json:"components,omitempty"`
	// MCPFiles holds the vendor's files that the package's servers were read from.
	MCPFiles []string `json:"mcpFiles,omitempty"`
	// Dependencies names other plugins, as name or name@marketplace.
	Dependencies []string `json:"dependencies,omitempty"`
	// Fields holds the rest of the manifest, such as displayName and userConfig.
	Fields map[string]json.RawMessage `json:"fields,omitempty"`
}

// A Kind is a type of component that Agent Plugins 1.0.0 does not define.
type Kind string

// The kinds.
const (
	Agents       Kind = "agents"
	Commands     Kind = "commands"
	Hooks        Kind = "hooks"
	LSPServers   Kind = "lspServers"
	Apps         Kind = "apps"
	Rules        Kind = "rules"
	OutputStyles Kind = "outputStyles"
	Monitors     Kind = "monitors"
	Context      Kind = "context"
	Policies     Kind = "policies"
	Extensions   Kind = "extensions"
)

// A Component is all that a plugin has of one kind.
type Component struct {
	Kind Kind `json:"kind"`
	// Paths holds one file for each agent, command or rule, and one folder for each
	// extension. Hooks, language servers and apps are in JSON files that may each
	// hold several; what a manifest gave inline is such a file under dev.agentpkg/.
	Paths []string `json:"paths"`
	Count int      `json:"count"`
}

// Paths returns where the components of one kind lie.
func (o Origin) Paths(kind Kind) []string {
	if i := slices.IndexFunc(o.Components, func(c Component) bool { return c.Kind == kind }); i >= 0 {
		return o.Components[i].Paths
	}
	return nil
}

// ReadOrigin returns the record in a converted package's manifest. Since anyone
// can write one, paths that could lead outside the package are left out.
func ReadOrigin(m manifest.Manifest) (Origin, bool) {
	var o Origin
	if json.Unmarshal(m.Extensions[manifest.Namespace], &o) != nil || o.Version != originVersion ||
		!slices.ContainsFunc(vendors, func(v vendor) bool { return v.layout == o.Layout }) {
		return Origin{}, false
	}
	unsafe := func(name string) bool {
		clean, ok := localPath(name)
		return !ok || clean != name
	}
	if unsafe(o.Manifest) {
		o.Manifest = ""
	}
	o.MCPFiles = slices.DeleteFunc(o.MCPFiles, unsafe)
	for i := range o.Components {
		o.Components[i].Paths = slices.DeleteFunc(o.Components[i].Paths, unsafe)
	}
	return o, true
}

// Inspect is ReadOrigin for any package. For one that was not converted, it finds
// the components in their usual places and in a vendor's manifest beside its own.
func Inspect(fsys fs.FS, m manifest.Manifest) Origin {
	if recorded, ok := ReadOrigin(m); ok {
		return recorded
	}
	p := plannerAt(newTree(fsys), Candidate{Dir: "."})
	p.chosen.others = slices.DeleteFunc(p.present(".", manifestPlaces), func(other place) bool { return other.file == manifest.File })
	return p.nativeOrigin(m)
}

// nativeOrigin looks at a package without changing its plan.
func (p *planner) nativeOrigin(m manifest.Manifest) Origin {
	if recorded, ok := ReadOrigin(m); ok {
		return recorded
	}
	look := plannerAt(p.tree, Candidate{Dir: p.root})
	look.vendor, look.origin = vendorOf(Native), Origin{Version: originVersion, Layout: Native}
	if len(p.chosen.others) > 0 {
		look.chosen.place = p.chosen.others[0]
		look.chosen.fields, _ = p.readObject(p.root, look.chosen.file, limits.JSONValues)
		look.origin.Manifest = look.chosen.file
	}
	look.addCommands(look.findCommands())
	look.findComponents()
	// What is inline stays in the vendor's manifest, and is only counted.
	for i, c := range look.origin.Components {
		look.origin.Components[i].Paths = slices.DeleteFunc(c.Paths, func(name string) bool { return look.files[name] != nil })
	}
	return look.origin
}

// A Held is a number of components that only some clients can use.
type Held struct {
	Kind  Kind `json:"kind"`
	Count int  `json:"count"`
	// Clients names where they work.
	Clients []string `json:"clients"`
}

// Holds lists what a plugin has beyond skills and servers.
type Holds []Held

// Holds counts the components that are not portable. A converted package's
// commands are not among them, since they are skills too.
func (o Origin) Holds() Holds {
	var holds Holds
	for _, c := range o.Components {
		k, known := kindOf(c.Kind)
		if !known || c.Kind == Commands && o.Layout != Native {
			continue
		}
		clients := slices.Clone(k.clients)
		if o.Layout == Cursor || o.Layout == Gemini {
			clients = []string{vendorOf(o.Layout).client}
		}
		holds = append(holds, Held{c.Kind, c.Count, clients})
	}
	return holds
}

// String returns "3 agents (for Claude Code and Copilot CLI)".
func (h Held) String() string {
	k, _ := kindOf(h.Kind)
	return text.Count(h.Count, k.noun) + " (for " + text.List(h.Clients, "and") + ")"
}

// Sentence is the line to print, after its name, for a plugin that has no skill
// and no server.
func (h Holds) Sentence() string {
	if len(h) == 0 {
		return "has no skills, MCP servers or other components"
	}
	var parts []string
	for _, held := range h {
		parts = append(parts, held.String())
	}
	return "has no skills or MCP servers; it holds " + text.List(parts, "and")
}
