// Package link works out what puts the user's skills and plugins into real agent
// clients. It only reads: the result is a ledger.Want, for the ledger to carry out.
//
// A client is a row of [Clients] over three mechanisms: single skills in a folder,
// servers in a configuration file, and bundles. A bundle is a plugin as one client
// should see it: a manifest of that client's kind, and links to the parts that are
// enabled, approved and usable there. No client is ever pointed at a package itself,
// so what a vendor's files in it declare reaches none.
package link

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/configedit"
	"github.com/agentpkg/agentpkg/internal/link/ledger"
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
	// Servers returns a plugin's enabled servers, and Code its hooks.
	Servers func(*registry.Plugin) []Server
	Code    func(*registry.Plugin) Code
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
}

// A Plan is what a set of targets needs.
type Plan struct {
	Want    ledger.Want
	Reports []Report
	// DataDirs holds the plugins' data folders that linked text names.
	DataDirs []string
	// Read holds the packages' and skills' paths that the plan depends on, and
	// Listed the clients' folders and files that it looked at.
	Read, Listed []string
	// entries holds the skills and plugins that go into the clients' folders.
	entries []string
}

// A planner is what all the targets of one plan share.
type planner struct {
	Plan
	made     *ledger.Ledger
	contents map[string]*contents
	// placed holds the skills that the targets so far put in each folder, by id.
	placed  map[string]map[string]placement
	laidOut map[string]laidOut
	// held counts the bytes of prompts that are as their files have them.
	held atomic.Int64
}

// Prepare plans the targets of one scope. Made says what in the clients' folders is ours.
func Prepare(targets []Target, made *ledger.Ledger) Plan {
	p := &planner{made: made, contents: map[string]*contents{}, placed: map[string]map[string]placement{}, laidOut: map[string]laidOut{}}
	p.Want = ledger.Want{Files: map[string]ledger.File{}, Configs: map[string][]configedit.Entry{}}
	targets = slices.Clone(targets)
	slices.SortStableFunc(targets, func(a, b Target) int { return slices.Index(Clients, a.Client) - slices.Index(Clients, b.Client) })
	var linkers []*linker
	for i, target := range targets {
		l := &linker{planner: p, Target: target, route: target.route(target.Place), report: newReport(target), claimed: map[string]bool{}}
		l.last = i == len(targets)-1
		linkers = append(linkers, l)
		l.link()
	}
	for _, l := range linkers {
		l.reportVisible()
		p.Reports = append(p.Reports, l.report.finish())
	}
	return p.Plan
}

// A linker plans one target.
type linker struct {
	*planner
	Target
	// last says that no later target needs what has been read.
	last    bool
	route   route
	report  *report
	folders []skillFolder
	bundles []bundle
	// claimed holds the paths of the single skills so far.
	claimed map[string]bool
	// tied counts the skills that tie for a name, by what their ids come to.
	tied map[spelling]int
	// serverNames holds how often each name is wanted, and ownServers the file
	// of each of the user's.
	serverNames map[string]int
	ownServers  map[string]string
	// serversUnreadable says that the file for servers will be left alone, which the ledger reports.
	serversUnreadable bool
}

// pluginsAtOnce is how many are read before they are linked, and so bounds memory.
const pluginsAtOnce = 256

func (l *linker) link() {
	if !l.contained(l.route.skills) || !l.contained(l.route.plugins) {
		return
	}
	l.route.skills, l.route.plugins = resolve(l.route.skills), resolve(l.route.plugins)
	l.listFolders()
	l.listServers()
	if l.Serve != nil {
		l.serve()
		return
	}
	plugins := slices.DeleteFunc(slices.Clone(l.Snapshot.Plugins()), func(p *registry.Plugin) bool { return !p.Active() || !l.inScope(p.Root) })
	loose := slices.DeleteFunc(slices.Clone(l.Snapshot.Skills()), func(s *registry.Skill) bool { return s.Plugin != nil || !l.inScope(s.Root) })
	l.readLoose(loose)
	for _, skill := range l.choose(loose, nil) {
		l.placeSingle(skill, "")
	}
	for batch := range slices.Chunk(plugins, pluginsAtOnce) {
		if l.last {
			l.held.Store(0)
		}
		l.readPlugins(batch)
		for _, plugin := range batch {
			if l.linkPlugin(plugin); l.last {
				delete(l.contents, plugin.Dir)
			}
		}
	}
	l.announce()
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
	l.report.note(schemas.Error, CodeFailed, name, "replace the link with a real file or folder", "leads outside the project, so nothing is written there")
	return false
}

// configure wants one entry in a configuration file.
func configure[T any](l *linker, file string, value T, path ...string) {
	if l.contained(file) {
		encoded, _ := json.Marshal(value) // These are plain values of ours.
		l.Want.Configs[file] = append(l.Want.Configs[file], configedit.Entry{Path: path, Value: encoded})
	}
}

// isTaken reports whether a path in a client's folder holds something that is not ours.
func (l *linker) isTaken(name string) bool {
	_, err := os.Lstat(name)
	return err == nil && !l.made.Made(name)
}

func (l *linker) noteTaken(name, what string) {
	l.report.note(schemas.Warning, CodeTaken, name, "move it aside to get ours, and run `agentpkg link`", "is your own, so "+what+" is not linked")
}

// Tag returns eight characters that tell a text from others, for use in a name.
func Tag(s string) string { return text.Hash(s, 8) }
