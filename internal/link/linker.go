package link

import (
	"unicode/utf8"

	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// A linker plans one target.
type linker struct {
	*planner
	site
	report   Report
	findings findings
	// plugins and loose hold what the target gets, as items name them.
	plugins map[string]*registry.Plugin
	loose   map[string]*registry.Skill
	folders []skillFolder
	bundles []bundle
	// reached holds, by folder, the skills that it finds twice or was not given, and the
	// titles of the clients by whose links it does.
	reached map[string][]string
	// serverNames holds how often each name is wanted, and ownServers the file
	// of each of the user's.
	serverNames map[string]int
	ownServers  map[string]string
	// serversUnreadable says that the file for servers will be left alone, which the ledger reports.
	serversUnreadable bool
}

func (p *planner) newLinker(target Target) *linker {
	l := &linker{
		planner: p, site: site{Target: target, route: target.route(target.Place)}, report: newReport(target),
		plugins: map[string]*registry.Plugin{}, loose: map[string]*registry.Skill{}, reached: map[string][]string{},
	}
	if !utf8.ValidString(l.Dir) {
		l.findings.note(schemas.Error, CodeFailed, l.Dir, "set `AGENTPKG_HOME` to another folder", "is not UTF-8, so a client's settings cannot name it")
		return l
	}
	if !l.contained(l.route.skills) || !l.contained(l.route.plugins) {
		return l
	}
	l.route.skills, l.route.plugins = resolve(l.route.skills), resolve(l.route.plugins)
	l.listFolders()
	l.listServers()
	if l.Serve != nil {
		l.serve()
		return l
	}
	for _, plugin := range l.Snapshot.Plugins() {
		if plugin.Active() && l.inScope(plugin.Root) {
			l.plugins[plugin.Name] = plugin
		}
	}
	for _, s := range l.Snapshot.Skills() {
		if s.Plugin == nil && s.Offered() && l.inScope(s.Root) {
			l.loose[s.ID] = s
		}
	}
	return l
}

// accept adds what came of an order to the target's report and configuration.
func (l *linker) accept(o order, s share) {
	l.findings.merge(s.Findings)
	for i, outcome := range s.Skills {
		if outcome != leftOut {
			l.report.Skills = append(l.report.Skills, o.Skills[i].ID)
		}
		if outcome == single {
			l.hide(o.Skills[i].Entry)
		}
	}
	for kind, count := range s.Parts {
		l.report.Parts[kind] += count
	}
	if s.NamesDataDir {
		l.DataDirs = append(l.DataDirs, o.DataDir)
	}
	if s.Bundled {
		l.bundles = append(l.bundles, bundle{o.Bundle.Name, l.bundleDir(o.Bundle)})
		l.hide(o.Bundle.Entry)
	}
	if l.route.servers != "" && !s.Refused {
		l.configureServers(o.Servers)
	} else if s.Bundled {
		for _, server := range o.Servers {
			l.report.Servers = append(l.report.Servers, server.Name)
		}
	}
}
