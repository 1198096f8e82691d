// Package paths derives every location that agentpkg uses from the environment
// and the working folder. It creates nothing.
package paths

import (
	"errors"
	"path/filepath"
	"runtime"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
)

// A Scope says whom an installed plugin is for.
type Scope string

// The scopes.
const (
	User    Scope = "user"
	Project Scope = "project"
)

// LockfileName is the file that marks a project, and pins its plugins.
const LockfileName = "agentpkg.lock"

// Paths holds the roots. All are absolute.
type Paths struct {
	// UserHome is the user's home folder.
	UserHome string
	// Home is ~/.agentpkg, or AGENTPKG_HOME.
	Home string
	// PluginsDir is the folder given with --plugins-dir, or "".
	PluginsDir string
	WorkDir    string
	// Project is the nearest folder with a lockfile, else the git root, else the
	// working folder, with links resolved. It is "" in the home folder itself.
	Project string
}

// Discover finds the roots. PluginsDir may be empty or relative.
func Discover(getenv func(string) string, workDir, pluginsDir string) (Paths, error) {
	absolute := func(name string) string {
		if name == "" {
			return ""
		}
		if !filepath.IsAbs(name) {
			name = filepath.Join(workDir, name)
		}
		return filepath.Clean(name)
	}
	p := Paths{UserHome: absolute(getenv("HOME")), Home: absolute(getenv("AGENTPKG_HOME")), PluginsDir: absolute(pluginsDir), WorkDir: workDir}
	if runtime.GOOS == "windows" {
		p.UserHome = absolute(getenv("USERPROFILE"))
	}
	switch {
	case p.Home == "" && p.UserHome == "":
		return p, fault.WithHint(errors.New("cannot tell where your home folder is"), "set `HOME` or `AGENTPKG_HOME`")
	case p.Home == "":
		p.Home = filepath.Join(p.UserHome, ".agentpkg")
	case p.UserHome == "":
		p.UserHome = p.Home
	}
	if p.PluginsDir == filepath.Join(p.Home, "plugins") {
		p.PluginsDir = ""
	}
	p.Project = findProject(disk.Resolved(workDir), disk.Resolved(p.UserHome), disk.Resolved(p.Home))
	return p, nil
}

// findProject stops below the home folder, where .agentpkg is the user's own.
func findProject(workDir, userHome, home string) string {
	eligible := func(dir string) bool {
		return !rootfs.Contains(dir, userHome) && filepath.Join(dir, ".agentpkg") != home && dir != filepath.Dir(dir)
	}
	if !eligible(workDir) {
		return ""
	}
	for _, marker := range []string{LockfileName, ".git"} {
		for dir := workDir; eligible(dir); dir = filepath.Dir(dir) {
			if disk.Exists(filepath.Join(dir, marker)) {
				return dir
			}
		}
	}
	return workDir
}

// Plugins returns a scope's plugins folder.
func (p Paths) Plugins(scope Scope) string {
	switch {
	case scope == Project:
		return filepath.Join(p.Project, ".agentpkg", "plugins")
	case p.PluginsDir != "":
		return p.PluginsDir
	}
	return filepath.Join(p.Home, "plugins")
}

// ScopeKey names one plugins folder in the user's state, so that switches,
// approvals and secrets never pass between folders: "user", "project:<folder>"
// or "dir:<folder>".
func (p Paths) ScopeKey(scope Scope) string {
	switch {
	case scope == Project:
		return "project:" + p.Project
	case p.PluginsDir != "":
		return "dir:" + p.PluginsDir
	}
	return string(User)
}

// Data returns a plugin's PLUGIN_DATA: data/user/<plugin>, or data/<hash>/<plugin>
// for any other plugins folder.
func (p Paths) Data(scope Scope, plugin string) string {
	folder := p.ScopeKey(scope)
	if folder != string(User) {
		folder = text.Hash(folder, 16)
	}
	return filepath.Join(p.Home, "data", folder, plugin)
}

// Lockfile returns <project>/agentpkg.lock.
func (p Paths) Lockfile() string { return filepath.Join(p.Project, LockfileName) }

// State returns state.json.
func (p Paths) State() string { return filepath.Join(p.Home, "state.json") }

// Secrets returns secrets.json.
func (p Paths) Secrets() string { return filepath.Join(p.Home, "secrets.json") }

// Links returns the folder of what linking has made for clients, and of its records.
func (p Paths) Links() string { return filepath.Join(p.Home, "links") }

// Backup returns the folder for what was moved aside.
func (p Paths) Backup() string { return filepath.Join(p.Home, "backup") }

// Vouchers returns the folder that remembers which projects' receipts were written here.
func (p Paths) Vouchers() string { return filepath.Join(p.Home, "vouched") }

// Cache returns a folder under cache/, which can always be rebuilt.
func (p Paths) Cache(name string) string { return filepath.Join(p.Home, "cache", name) }

// AgentSkills returns the folder of skills that one agent profile sees.
func (p Paths) AgentSkills(agent string) string {
	return filepath.Join(p.Home, "agents", agent, "skills")
}
