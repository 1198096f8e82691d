// Package mcpconfig reads a plugin's MCP server configuration, and resolves a
// server to the command or URL that starts it. It starts nothing itself.
//
// [Parse] reads mcp.json by section 7.2 of Agent Plugins 1.0.0: a fault in the
// file disables all of its servers, and a fault in one entry only that one.
//
// That format has no room for a token, a login or a project folder. Such
// servers are written out whole in dev.agentpkg/mcp.json, an [Extension] that
// [Config.Extend] applies: they replace portable servers of the same key.
package mcpconfig

import (
	"strings"

	"github.com/agentpkg/agentpkg/internal/text"
)

// Where the configuration lies in a package.
const (
	File          = "mcp.json"
	ExtensionFile = "dev.agentpkg/mcp.json"
)

// Transport is how a client talks to a server.
type Transport string

// The transports.
const (
	Stdio          Transport = "stdio"
	StreamableHTTP Transport = "streamable-http"
	SSE            Transport = "sse"
)

// ProjectCwd is the Cwd of an extended server that starts in the user's project.
const ProjectCwd = "project"

// A Server is one entry of mcpServers.
type Server struct {
	// Key is the entry's name within its plugin.
	Key string `json:"-"`
	// Extended marks a server from the extension. Only there are the command,
	// arguments, environment values, cwd, URL, header values and OAuth client
	// templates, and only there may the Options be set.
	Extended bool `json:"-"`

	Transport Transport         `json:"type"`
	Command   string            `json:"command,omitempty"`
	Args      []string          `json:"args,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	Cwd       string            `json:"cwd,omitempty"`
	URL       string            `json:"url,omitempty"`
	Headers   map[string]string `json:"headers,omitempty"`
	Options
}

// Options are the settings that vendors have and Agent Plugins 1.0.0 lacks.
type Options struct {
	// PassEnv names variables that the server takes from the user's environment
	// when they are set.
	PassEnv          []string `json:"passEnv,omitempty"`
	OAuth            *OAuth   `json:"oauth,omitempty"`
	StartupTimeoutMS int      `json:"startupTimeoutMs,omitempty"`
	ToolTimeoutMS    int      `json:"toolTimeoutMs,omitempty"`
	// EnabledTools, when set, is the whole list of tools on offer.
	EnabledTools  []string `json:"enabledTools,omitempty"`
	DisabledTools []string `json:"disabledTools,omitempty"`
	// Disabled means that the author ships the server switched off.
	Disabled bool `json:"disabled,omitempty"`
}

// OAuth holds an author's hints for logging in.
type OAuth struct {
	ClientID     string   `json:"clientId,omitempty"`
	ClientSecret string   `json:"clientSecret,omitempty"`
	CallbackPort int      `json:"callbackPort,omitempty"`
	Resource     string   `json:"resource,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
}

// ServerID returns the stable id of a plugin's server: "plugin_key". It holds
// only letters, digits, "-" and single "_", so it can be part of a tool's name.
//
// Plugin names hold no "_" and no "--", so the plain form cannot collide. Any
// pair that it cannot spell exactly ends in "--" and a hash of the pair.
func ServerID(plugin, key string) string {
	exact := plugin + "_" + key
	words := strings.FieldsFunc(exact, func(r rune) bool {
		return r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	id := strings.Join(words, "_")
	if id == exact && !strings.Contains(id, "--") {
		return id
	}
	return id + "--" + text.Hash(plugin+"/"+key, 8)
}
