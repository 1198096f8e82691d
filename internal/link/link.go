// Package link works out what puts the user's skills and plugins into real agent
// clients. It only reads: the result is a ledger.Want, for the ledger to carry out.
//
// A client is a row of [Clients] over three mechanisms: single skills in a folder,
// servers in a configuration file, and bundles. A bundle is a plugin as one client
// should see it: a manifest of that client's kind, and links to the parts that are
// enabled, approved and usable there. No client is ever pointed at a package itself,
// so what a vendor's files in it declare reaches none.
//
// Each plugin or loose skill, an item, is planned in two steps. Its orders settle all
// that depends on other items, such as names, and need none of its files. Packing
// turns the orders and the files into links, and is skipped when a [Memo] shows that
// neither has changed. So a change costs little more than the items that it touches.
package link

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/configedit"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// A Target is one client to link, and what it is to have.
type Target struct {
	*Client
	Place
	// Dir is a folder of ours for this target alone, which need not exist.
	Dir string
	// Copy says that no links can be made.
	Copy bool
	// Snapshot is the registry as the client's profile sees it. In a project, the
	// client gets the project's share of it; elsewhere it must have none.
	Snapshot *registry.Snapshot
	// Servers returns a plugin's enabled servers, and Code the hooks in its files.
	Servers func(*registry.Plugin) []Server
	Code    func(*registry.Plugin, fs.FS) Code
	// Granted returns text that differs after any change to what the user has
	// approved of a plugin's Code, or set its variables to.
	Granted func(*registry.Plugin) string
	// Serve, if set, is the one server that stands for everything else.
	Serve *Server
	// AlsoUser says that this is a project's link, and the user's scope has one too.
	AlsoUser bool
}

// Runs reports whether a client starts components of a kind by itself, so that they need approval.
func Runs(kind convert.Kind) bool {
	return kind == convert.Hooks || kind == convert.LSPServers || kind == convert.Monitors || kind == convert.Extensions
}

// Code is what a plugin has of the kinds that run, and of [Frontmatter].
type Code struct {
	// Approved holds, by kind, each configuration that the user has approved.
	Approved map[convert.Kind][]json.RawMessage
	// Waiting says that there are some which are not approved.
	Waiting bool
	// Read holds the paths that this depends on, other than those read through the given files.
	Read []string
}

func (l *linker) inScope(root *registry.Root) bool {
	return (root.Scope == string(paths.Project)) == (l.Project != "")
}

// resolve follows the links in as much of a path as exists, so that two clients
// whose folders are one agree on its name.
func resolve(name string) string {
	if name == "" || name == filepath.Dir(name) {
		return name
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return filepath.Join(resolve(filepath.Dir(name)), filepath.Base(name))
}

// contained refuses a path in a project that a link leads out of it: the project
// may be a stranger's, and the link may lead to any file of the user's.
func (l *linker) contained(name string) bool {
	if l.Project == "" || !rootfs.Contains(l.Project, name) {
		return true
	}
	resolved := resolve(name)
	if _, err := os.Readlink(resolved); err != nil && rootfs.Contains(l.Project, resolved) {
		return true
	}
	l.findings.note(schemas.Error, CodeFailed, name, "replace the link with a real file or folder", "leads outside the project, so nothing is written there")
	return false
}

// configure wants one entry in a configuration file.
func configure[T any](l *linker, file string, value T, path ...string) {
	if l.contained(file) {
		encoded, _ := json.Marshal(value) // These are plain values of ours.
		l.Want.Configs[file] = append(l.Want.Configs[file], configedit.Entry{Path: path, Value: encoded})
	}
}

// Tag returns eight characters that tell a text from others, for use in a name.
func Tag(s string) string { return text.Hash(s, 8) }
