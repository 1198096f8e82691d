// Package registry answers "which skills does this agent have, and why?".
//
// [Load] reads a list of roots into an immutable [Snapshot], which is safe for
// concurrent use. It never fails: what cannot be loaded is listed with the reason.
// [Snapshot.Reload] makes the next snapshot for about two stats a skill.
//
// Every skill has an id that always resolves: "plugin:skill", or "@scope:path"
// for a loose one. The order of the roots decides only who gets the short name,
// and two skills in one root that want the same name both go without. Disabled,
// invalid and wrong-platform skills shadow nothing, and never reach a model.
//
// The cache is optional and never stale: an entry counts only while the size,
// times and inode of everything that was looked at are unchanged, and old enough
// that another write would have moved them.
//
// The package starts nothing and reaches no network. It writes only the cache,
// and what an [Author] is told to.
package registry

import "io/fs"

// Config says where skills are, and what the user has decided about them.
type Config struct {
	// Roots is in order of precedence: an earlier root wins a short name, and its
	// plugin replaces a later one of the same name whole.
	Roots []Root
	// Tools holds the user's switch for a host's tool: false is a veto.
	Tools map[string]bool
	// CacheDir keeps what was read between processes. It may be "".
	CacheDir string
	// Platform is the operating system as GOOS names it. It defaults to this one.
	Platform string
	// Generated is a folder of copies made from these roots. A link that leads from
	// a loose root into it is no skill of its own. It may be "".
	Generated string
	// OnlyPlugin, when set, loads the plugins of that name and looks at nothing else.
	OnlyPlugin string
	// OnlyServers, with OnlyPlugin, leaves that plugin's skills unread.
	OnlyServers bool
	// Variable gives the value of a ${user_config.NAME} in a plugin's skills. It
	// must not return secrets, since the text goes to a model. It may be nil.
	Variable func(plugin *Plugin, name string) (value string, ok bool)
}

// RootKind says what a root holds.
type RootKind string

// The kinds of root.
const (
	// LooseSkills is a folder that is searched recursively for skills.
	LooseSkills RootKind = "skills"
	// PluginsFolder is a folder of packages.
	PluginsFolder RootKind = "plugins"
	// OnePackage is a single package. If it lies in a PluginsFolder, that root
	// leaves it out, so it can have a precedence of its own.
	OnePackage RootKind = "package"
)

// A Root is one place that holds skills. It need not exist.
type Root struct {
	Kind RootKind
	// Scope says whose it is, such as "user" or "project".
	Scope string
	// Dir is an absolute path. It may be "" when FS is set.
	Dir string
	// FS is a OnePackage root's content for as long as Dir does not exist.
	FS fs.FS
	// IDPrefix starts the ids of loose skills. It defaults to "@" + Scope + ":".
	IDPrefix string
	// DataDir holds each plugin's PLUGIN_DATA, in a folder of the plugin's name.
	DataDir string
	// BuiltIn marks skills that an Author cannot delete.
	BuiltIn bool
	// Untrusted holds the root back: its plugins are listed as inactive, and its
	// skills are only counted.
	Untrusted bool
	// Disabled holds the names of plugins and the ids of skills that are switched
	// off, and Always the ids of skills whose bodies go into the catalogue.
	Disabled, Always map[string]bool
}
