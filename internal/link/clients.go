package link

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/convert"
)

// A Client is one agent program, and the way into it.
type Client struct {
	// Name is what users type. It is also the client's agent profile and its program.
	Name, Title string
	// Variables are those of the environment that say where the client looks.
	Variables []string
	// ProjectAs names the client whose files this one reads in a project.
	ProjectAs string

	home func(Place) string
	// user and project give the routes. Their dir is the client's home, or the project.
	user, project func(p Place, dir string) route

	// manifest is the file that makes a folder a plugin to the client.
	manifest string
	// dialect is the layout in which it reads agents, commands and hooks, and parts
	// holds the kinds that it reads.
	dialect convert.Layout
	parts   []convert.Kind
	// camelHooks says that it also reads hooks with events such as "sessionStart".
	camelHooks bool
	// shallow says that it does not look for skills below a folder's own entries.
	shallow bool
	// prefixes says that it puts a plugin's name before those of its skills and servers.
	prefixes bool
	// noDots says that it refuses a dot in a plugin's name.
	noDots bool
	// policyFile says that it hides a skill from the model by agents/openai.yaml.
	policyFile bool

	// serversKey is where its configuration lists servers, and entry shapes one.
	serversKey string
	entry      func(Server) serverEntry
}

// A route is where things go for one client in one scope.
type route struct {
	// skills takes single skills, and reads holds the other folders of skills.
	skills string
	reads  []string
	// plugins is the folder that takes whole plugins. Where it is "" and there is
	// an announce, they stay in our own folder. With neither, the client gets none.
	plugins string
	// announce puts the plugins into the client's settings.
	announce func(l *linker, plugins []bundle)
	// inner is the folder that the client wants below each plugin's name.
	inner string
	// copies says that a plugin may hold no links.
	copies bool
	// lastResort says that only a plugin with more than skills and servers goes whole.
	lastResort bool
	// servers is the file that takes servers, or "" when they go in each plugin's
	// manifest. The user's own are there, and in ownServers.
	servers    string
	ownServers []string
	// schema is the $schema that the client would otherwise write into that file.
	schema string
}

// A Place is where a client is, for one user and scope.
type Place struct {
	UserHome string
	// Env holds the client's Variables that are set.
	Env map[string]string
	// Project is "" for the user's scope.
	Project string
	// Market names our plugins' source to the client.
	Market string
}

func (p Place) or(variable string, fallback ...string) string {
	return cmp.Or(p.Env[variable], p.in(fallback...))
}

func (p Place) in(elements ...string) string { return join(p.UserHome, elements...) }

func join(dir string, elements ...string) string {
	return filepath.Join(dir, filepath.Join(elements...))
}

func skillsIn(dir string, folders ...string) []string {
	for i, folder := range folders {
		folders[i] = join(dir, folder, "skills")
	}
	return folders
}

// Clients lists the clients. One whose folders others read comes before those.
var Clients = []*Client{
	{
		Name: "claude", Title: "Claude Code", Variables: []string{"CLAUDE_CONFIG_DIR"},
		home:     func(p Place) string { return p.or("CLAUDE_CONFIG_DIR", ".claude") },
		user:     claudeRoute,
		project:  func(p Place, dir string) route { return claudeRoute(p, join(dir, ".claude")) },
		manifest: ".claude-plugin/plugin.json", dialect: convert.Claude, shallow: true, prefixes: true,
		parts: []convert.Kind{convert.Agents, convert.Commands, convert.Hooks, convert.LSPServers, convert.OutputStyles, convert.Monitors},
		entry: typedEntry,
	},
	{
		Name: "codex", Title: "Codex", Variables: []string{"CODEX_HOME"},
		home:     codexHome,
		user:     func(p Place, dir string) route { return codexRoute(p, dir, p.UserHome) },
		project:  func(p Place, dir string) route { return codexRoute(p, join(dir, ".codex"), dir) },
		manifest: ".codex-plugin/plugin.json", dialect: convert.Claude, noDots: true, policyFile: true,
		parts:      []convert.Kind{convert.Hooks, convert.Apps},
		serversKey: "mcp_servers", entry: codexEntry,
	},
	{
		Name: "copilot", Title: "Copilot CLI", Variables: []string{"COPILOT_HOME"},
		home: func(p Place) string { return p.or("COPILOT_HOME", ".copilot") },
		user: func(p Place, dir string) route {
			// A plugin's own servers would start in its folder, and not know the project.
			r := route{skills: join(dir, "skills"), announce: marketplace(join(dir, "settings.json")), servers: join(dir, "mcp-config.json")}
			if dir == p.in(".copilot") {
				r.reads = skillsIn(p.UserHome, ".agents")
			}
			return r
		},
		project: func(_ Place, dir string) route {
			return route{
				skills: join(dir, ".github", "skills"), reads: skillsIn(dir, ".agents", ".claude"),
				announce:   marketplace(join(dir, ".github", "copilot", "settings.json")),
				ownServers: []string{join(dir, ".mcp.json"), join(dir, ".github", "mcp.json")},
			}
		},
		manifest: ".claude-plugin/plugin.json", dialect: convert.Claude, camelHooks: true,
		parts:      []convert.Kind{convert.Agents, convert.Commands, convert.Hooks, convert.LSPServers, convert.Extensions},
		serversKey: "mcpServers", entry: copilotEntry,
	},
	{
		Name: "gemini", Title: "Gemini CLI", Variables: []string{"GEMINI_CLI_HOME"},
		home: func(p Place) string { return join(p.or("GEMINI_CLI_HOME"), ".gemini") },
		user: func(_ Place, dir string) route {
			return route{
				skills: join(dir, "skills"), reads: skillsIn(filepath.Dir(dir), ".agents"),
				plugins: join(dir, "extensions"), ownServers: []string{join(dir, "settings.json")},
			}
		},
		project: func(_ Place, dir string) route {
			return route{skills: join(dir, ".gemini", "skills"), reads: skillsIn(dir, ".agents"), servers: join(dir, ".gemini", "settings.json")}
		},
		manifest: "gemini-extension.json", dialect: convert.Gemini, shallow: true, noDots: true,
		parts:      []convert.Kind{convert.Agents, convert.Hooks, convert.Context, convert.Policies},
		serversKey: "mcpServers", entry: typedEntry,
	},
	{
		Name: "opencode", Title: "OpenCode", Variables: []string{"XDG_CONFIG_HOME", "OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS"},
		home: func(p Place) string { return join(p.or("XDG_CONFIG_HOME", ".config"), "opencode") },
		user: func(p Place, dir string) route { return openCodeRoute(p, dir, p.UserHome, join(dir, "config.json")) },
		project: func(p Place, dir string) route {
			return openCodeRoute(p, join(dir, ".opencode"), dir, join(dir, "opencode.json"), join(dir, "opencode.jsonc"))
		},
		serversKey: "mcp", entry: openCodeEntry,
	},
	{
		Name: "cursor", Title: "Cursor",
		home: func(p Place) string { return p.in(".cursor") },
		user: func(p Place, dir string) route {
			r := cursorRoute(p, p.UserHome)
			r.plugins, r.copies, r.servers, r.ownServers = join(dir, "plugins", "local"), true, "", []string{r.servers}
			return r
		},
		project:  cursorRoute,
		manifest: ".cursor-plugin/plugin.json", dialect: convert.Cursor, camelHooks: true,
		parts:      []convert.Kind{convert.Agents, convert.Hooks, convert.Rules},
		serversKey: "mcpServers", entry: typedEntry,
	},
	{
		Name: "vscode", Title: "VS Code", Variables: []string{"XDG_CONFIG_HOME", "APPDATA"}, ProjectAs: "copilot",
		home: vsCodeHome,
		user: func(p Place, dir string) route {
			return route{
				skills: p.in(".copilot", "skills"), reads: skillsIn(p.UserHome, ".agents"),
				announce: pluginLocations(join(dir, "settings.json")), servers: join(dir, "mcp.json"),
			}
		},
		manifest: ".claude-plugin/plugin.json", dialect: convert.Claude, camelHooks: true,
		parts:      []convert.Kind{convert.Agents, convert.Commands, convert.Hooks},
		serversKey: "servers", entry: typedEntry,
	},
}

func claudeRoute(_ Place, dir string) route {
	return route{skills: join(dir, "skills"), plugins: join(dir, "skills")}
}

func codexHome(p Place) string { return p.or("CODEX_HOME", ".codex") }

// codexRoute uses the public skills folder and server table. The layout of the
// plugin cache is Codex's own affair, so only hooks and apps take that way.
func codexRoute(p Place, dir, top string) route {
	config := join(dir, "config.toml")
	return route{
		skills: join(dir, "skills"), reads: skillsIn(top, ".agents"), servers: config,
		plugins: join(codexHome(p), "plugins", "cache", p.Market), inner: "local", copies: true, lastResort: true,
		announce: pluginTables(config),
	}
}

func openCodeRoute(p Place, dir, top string, configs ...string) route {
	r := route{
		skills: join(dir, "skills"), reads: skillsIn(top, ".agents", ".opencode"),
		servers: join(dir, "opencode.json"), ownServers: append(configs, join(dir, "opencode.json"), join(dir, "opencode.jsonc")),
		schema: "https://opencode.ai/config.json",
	}
	if _, err := os.Stat(r.servers + "c"); err == nil {
		r.servers += "c"
	}
	on := func(variable string) bool {
		return p.Env[variable] == "1" || strings.EqualFold(p.Env[variable], "true")
	}
	if !on("OPENCODE_DISABLE_CLAUDE_CODE") && !on("OPENCODE_DISABLE_CLAUDE_CODE_SKILLS") {
		r.reads = append(r.reads, skillsIn(top, ".claude")...)
	}
	return r
}

func cursorRoute(_ Place, top string) route {
	return route{skills: join(top, ".cursor", "skills"), reads: skillsIn(top, ".agents", ".claude", ".codex"), servers: join(top, ".cursor", "mcp.json")}
}

func vsCodeHome(p Place) string {
	settings := p.or("XDG_CONFIG_HOME", ".config")
	switch runtime.GOOS {
	case "darwin":
		settings = p.in("Library", "Application Support")
	case "windows":
		settings = p.or("APPDATA", "AppData", "Roaming")
	}
	return join(settings, "Code", "User")
}

// Find returns the client that a name or title means, or nil.
func Find(name string) *Client {
	plain := strings.NewReplacer(" ", "", "-", "", "_", "")
	name = plain.Replace(name)
	if i := slices.IndexFunc(Clients, func(c *Client) bool {
		return strings.EqualFold(name, c.Name) || strings.EqualFold(name, plain.Replace(c.Title))
	}); i >= 0 {
		return Clients[i]
	}
	return nil
}

// Home returns the folder of the client's own settings.
func (c *Client) Home(p Place) string { return c.home(p) }

// Present reports whether the client has a home folder, or a program on PATH.
func (c *Client) Present(p Place) bool {
	if info, err := os.Stat(c.home(p)); err == nil && info.IsDir() {
		return true
	}
	_, err := exec.LookPath(strings.TrimPrefix(c.Name, "vs")) // VS Code's program is `code`.
	return err == nil
}

func (c *Client) route(p Place) route {
	if p.Project != "" {
		return c.project(p, p.Project)
	}
	return c.user(p, c.home(p))
}

// Reads reports whether the client looks for skills in another's folder.
func (c *Client) Reads(p Place, other *Client, at Place) bool {
	return slices.Contains(c.route(p).reads, other.route(at).skills)
}
