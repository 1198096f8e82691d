package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/schemas"
)

// State says whether a skill can be used, and by which name.
type State string

// The states.
const (
	Active    State = "active"    // It has its short name.
	Shadowed  State = "shadowed"  // An earlier root's skill has the name.
	Ambiguous State = "ambiguous" // It ties for the name, so only its id resolves.
	Disabled  State = "disabled"  // It or its plugin is switched off.
	Inactive  State = "inactive"  // It is for another operating system.
	Invalid   State = "invalid"   // Its SKILL.md cannot be used.
)

// A Skill is one skill in a snapshot. It must not be changed.
type Skill struct {
	ID, Name string
	*Header
	State State
	// Reason explains any state but Active.
	Reason string
	// Winner is the skill that has the name of a Shadowed one, unless there is a tie.
	Winner *Skill
	// Always says that the user pinned the body into the catalogue.
	Always bool
	// Dir is the skill's folder. It does not exist while the plugin is Embedded.
	Dir  string
	Root *Root
	// Plugin is nil for a loose skill.
	Plugin *Plugin
	// Diagnostics have paths relative to the plugin, or else to the root.
	Diagnostics []schemas.Diagnostic

	source *found
}

// Enabled reports whether the skill is valid, switched on and for this platform.
func (s *Skill) Enabled() bool { return s.Offered() || s.State == Shadowed }

// Offered reports whether the skill is enabled and not shadowed: whether an agent
// should be given it.
func (s *Skill) Offered() bool { return s.State == Active || s.State == Ambiguous }

// Marker returns the path of the SKILL.md.disabled that switches the skill off, or "".
func (s *Skill) Marker() string {
	if !s.source.Off {
		return ""
	}
	return child(s.Dir, disabledFile)
}

// Ref returns the shortest text that resolves to the skill.
func (s *Skill) Ref() string {
	if s.State == Active && !strings.Contains(s.Name, ":") {
		return s.Name
	}
	return s.ID
}

// A Header is what the registry reads from a skill's frontmatter. Each list may
// be written as a YAML list or as text, at the top level or under metadata.
type Header struct {
	Description string
	// Revision is the SHA-256 of SKILL.md, in hexadecimal.
	Revision     string
	ArgumentHint string
	// Aliases also holds a loose skill's name field, where it differs from the folder.
	Aliases, Triggers, ExampleQueries, WhenNotToUse []string
	// Tools is allowed-tools, and Plugins the plugins that the skill needs.
	Tools, Plugins, Platforms []string
	// UserOnly is disable-model-invocation.
	UserOnly bool
	// FromCommand says that the skill was converted from a vendor's command.
	FromCommand bool
}

func readHeader(name string, doc *skill.Document, revision string) Header {
	metadata := doc.Metadata()
	list := func(separators string, fields ...string) []string {
		var items []string
		for _, field := range fields {
			values := doc.List(field)
			if len(values) > 1 {
				items = append(items, values...)
				continue
			}
			text := strings.Join(append(values, metadata[field]), "\n")
			for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || strings.ContainsRune(separators, r) }) {
				item = strings.TrimSpace(item)
				if item != "" {
					items = append(items, strings.Clone(item))
				}
			}
		}
		return items
	}
	h := Header{
		Description:    doc.Description(),
		Revision:       revision,
		ArgumentHint:   doc.Text("argument-hint"),
		Aliases:        list(",", "aliases"),
		Triggers:       list(",;", "triggers"),
		ExampleQueries: list("", "example_queries", "example-queries", "when_to_use", "when-to-use"),
		WhenNotToUse:   list("", "when_not_to_use", "when-not-to-use"),
		Tools:          doc.AllowedTools(),
		Plugins:        list(", ", "plugins"),
		Platforms:      list(", ", "platform", "platforms"),
		FromCommand:    metadata[skill.OriginKey] == skill.OriginCommand,
	}
	h.UserOnly, _ = doc.Bool("disable-model-invocation")
	if h.ArgumentHint == "" && doc.Has("argument-hint") {
		h.ArgumentHint = "[" + strings.Join(doc.List("argument-hint"), ", ") + "]" // "[file]" reads as a list.
	}
	if own := doc.Name(); own != "" && own != name {
		h.Aliases = append(h.Aliases, own)
	}
	return h
}

// revisionOf hashes a UTF-16 file as UTF-8, which is how the loader hands it over.
func revisionOf(data []byte) string {
	if encodingOf(data) != encoding.Nop {
		data = text.Decode(data)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (h *Header) runsOn(goos string) bool {
	return len(h.Platforms) == 0 || slices.ContainsFunc(h.Platforms, func(platform string) bool {
		platform = strings.ToLower(platform)
		switch platform {
		case "all", "any", "*":
			return true
		case "macos", "mac", "osx":
			return goos == "darwin"
		case "win", "win32", "win64":
			return goos == "windows"
		case "unix", "posix":
			return goos != "windows"
		}
		return platform == goos
	})
}

// A Plugin is one package in a snapshot, whether or not it loaded. It must not
// be changed.
type Plugin struct {
	// Name is the folder's name, which is the plugin's identity.
	Name string
	Dir  string
	Root *Root
	// Embedded says that the root's FS serves, since Dir does not exist.
	Embedded bool
	*Package
	// Skills holds every skill, valid or not, by name. Unless the plugin is held
	// back or replaced, they are among the snapshot's.
	Skills []*Skill
	// Enabled is the user's switch.
	Enabled bool
	// ReplacedBy is the plugin of the same name in an earlier root, or nil.
	ReplacedBy *Plugin
}

// A Package is what manifest.Load said about a plugin, less the skills.
type Package struct {
	Manifest    manifest.Manifest
	Status      manifest.Status
	MCP         mcpconfig.Config
	Diagnostics []schemas.Diagnostic
}

// HeldBack reports whether the plugin waits for its project to be trusted.
func (p *Plugin) HeldBack() bool { return p.Root.Untrusted }

// Active reports whether the plugin's skills and servers are in use.
func (p *Plugin) Active() bool { return p.Enabled && p.visible() && p.Status != manifest.Failed }

func (p *Plugin) visible() bool { return !p.HeldBack() && p.ReplacedBy == nil }

// Summary names what the plugin holds.
func (p *Plugin) Summary() manifest.Summary {
	summary := (&manifest.Package{Manifest: p.Manifest, Status: p.Status, MCP: p.MCP, Diagnostics: p.Diagnostics}).Summary()
	for _, s := range p.Skills {
		if s.source.Loads {
			summary.Skills = append(summary.Skills, s.Name)
			if s.FromCommand {
				summary.Commands = append(summary.Commands, s.Name)
			}
		}
	}
	return summary
}

// DataDir returns the plugin's PLUGIN_DATA, or "" when its root has none.
func (p *Plugin) DataDir() string {
	if p.Root.DataDir == "" {
		return ""
	}
	return filepath.Join(p.Root.DataDir, p.Name)
}

// FS returns the plugin's files.
func (p *Plugin) FS() fs.FS {
	if p.Embedded {
		return p.Root.FS
	}
	return rootfs.Dir(p.Dir)
}
