package registry

import (
	"io/fs"
	"path/filepath"

	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/schemas"
)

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

	looks []look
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

// Inputs returns the files and folders that the plugin was read from.
func (p *Plugin) Inputs() []string { return appendInputs(nil, p.Dir, p.looks) }
