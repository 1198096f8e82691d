package link

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/agentpkg/agentpkg/internal/configedit"
	"github.com/agentpkg/agentpkg/internal/flat"
	"github.com/agentpkg/agentpkg/internal/link/ledger"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/registry"
)

// A Plan is what a set of targets needs.
type Plan struct {
	Want    ledger.Want
	Reports []Report
	// DataDirs holds the plugins' data folders that linked text names.
	DataDirs []string
	// Read holds the paths, other than an item's own, that the plan depends on.
	Read []string
	// listed holds the clients' folders and files that it looked at, and ownFiles
	// what it wants that belongs to no item.
	listed, ownFiles []string
	// entries holds the skills and plugins that go into a project's folders.
	entries []string
	items   []*itemMemo
}

// An item is a plugin by its name, or a loose skill by its id.
type item struct {
	Name  string
	Loose bool
}

// A planner is what all the targets of one plan share.
type planner struct {
	Plan
	made *ledger.Ledger
	// remembered holds the items of the last plan.
	remembered map[item]*itemMemo
	thorough   bool
	linkers    []*linker
	// sites differs when a target has moved, or gets its files in another way.
	sites  string
	claims claims
	// tied counts the skills that tie for a name, by what their ids come to.
	tied map[*registry.Snapshot]map[spelling]int
}

// itemsAtOnce bounds the memory that orders and shares take.
const itemsAtOnce = 64

// Prepare plans the targets of one scope. Made says what in the clients' folders is
// ours. With a nil memo the plan is thorough, as [ledger.Ledger.Compare] is, and is not
// one to remember.
func Prepare(targets []Target, made *ledger.Ledger, last *Memo) Plan {
	p := &planner{made: made, thorough: last == nil, claims: claims{}, tied: map[*registry.Snapshot]map[spelling]int{}, remembered: map[item]*itemMemo{}}
	if last != nil && last.Ledger == made.Stamp() {
		for _, it := range last.Items {
			p.remembered[it.Item] = it
		}
	}
	p.Want = ledger.Want{Files: map[string]ledger.File{}, Configs: map[string][]configedit.Entry{}}
	for _, target := range slices.SortedStableFunc(slices.Values(targets), func(a, b Target) int {
		return cmp.Compare(slices.Index(Clients, a.Client), slices.Index(Clients, b.Client))
	}) {
		l := p.newLinker(target)
		p.linkers = append(p.linkers, l)
		p.sites += fmt.Sprintf("%q %v %q %t %q %q %q\n", l.Name, l.Place, l.Dir, l.Copy, l.route.skills, l.route.plugins, l.looksIn)
	}
	p.sites = digestOf([]byte(p.sites))
	// Names go to loose skills first, then to whole plugins, and then to their single skills.
	loose, plugins := p.listItems()
	p.planAll(loose)
	for _, l := range p.linkers {
		for _, it := range plugins {
			if plugin := l.plugins[it.Name]; plugin != nil {
				l.claimBundle(plugin.Name, plugin.Dir)
			}
		}
	}
	p.planAll(plugins)
	for _, l := range p.linkers {
		l.announce()
		l.reportVisible()
		p.Reports = append(p.Reports, l.finishReport())
	}
	return p.Plan
}

// listItems returns what any target gets.
func (p *planner) listItems() (loose, plugins []item) {
	for i, l := range p.linkers {
		if i > 0 && l.Snapshot == p.linkers[i-1].Snapshot {
			continue
		}
		p.Read = append(p.Read, l.Snapshot.Inputs()...)
		for _, s := range l.Snapshot.Skills() {
			if s.Plugin == nil {
				loose = append(loose, item{s.ID, true})
			}
		}
		for _, plugin := range l.Snapshot.Plugins() {
			plugins = append(plugins, item{plugin.Name, false})
			if !slices.ContainsFunc(p.linkers, func(l *linker) bool { return l.plugins[plugin.Name] == plugin }) {
				p.Read = append(p.Read, plugin.Inputs()...)
			}
		}
	}
	seen := map[item]bool{}
	repeated := func(it item) (again bool) {
		again, seen[it] = seen[it], true
		return again
	}
	return slices.DeleteFunc(loose, repeated), slices.DeleteFunc(plugins, repeated)
}

// A job is one item on its way through a plan. It has an order and a share for each target.
type job struct {
	item
	memo   *itemMemo
	orders []order
	shares []share
	// files holds those that are not there yet as wanted, and kept the rest.
	files fileList
	kept  pathList
}

func (p *planner) planAll(items []item) {
	for batch := range slices.Chunk(items, itemsAtOnce) {
		p.planItems(batch)
	}
}

func (p *planner) planItems(items []item) {
	var jobs []*job
	for _, it := range items {
		j := &job{item: it, orders: make([]order, len(p.linkers))}
		for i, l := range p.linkers {
			j.orders[i] = l.order(it)
		}
		if slices.ContainsFunc(j.orders, func(o order) bool { return o.Dir != "" }) {
			jobs = append(jobs, j)
		}
	}
	parallel.Each(len(jobs), func(i int) { p.fill(jobs[i]) })
	for _, j := range jobs {
		placed := placements{}
		for i, l := range p.linkers {
			l.accept(j.orders[i], j.shares[i])
			placed.add(&l.site, j.orders[i], j.shares[i])
		}
		for i, l := range p.linkers {
			l.noteReached(j.orders[i], placed)
		}
		p.Want.More = append(p.Want.More, j.files.all)
		p.Want.Keep, p.items = append(p.Want.Keep, j.kept.all), append(p.items, j.memo)
	}
}

// fill packs a job's orders, unless the same ones were packed from the same files and are still in place.
func (p *planner) fill(j *job) {
	if p.thorough {
		p.sift(j, p.pack(j))
		return
	}
	orders := digestOf(flat.Append(make([]byte, 0, 4<<10), &j.orders)) + p.sites
	if last := p.remembered[j.item]; last != nil && last.Orders == orders && last.unchanged() {
		j.memo, j.kept = last, last.Made.Paths
		flat.Decode(last.Shares, &j.shares)
		return
	}
	c := p.pack(j)
	if slices.ContainsFunc(j.shares, func(s share) bool { return len(s.Findings.Notes) > 0 }) {
		orders = "" // The trouble may pass, as a failure to read does.
	}
	made := listOf(slices.Collect(maps.Keys(c.files)))
	p.sift(j, c)
	j.memo = &itemMemo{
		Item: j.item, Orders: orders, Shares: flat.Encode(&j.shares), Read: stamped{Paths: listOf(c.read)}, Made: stamped{Paths: made, Own: true},
		fresh: true, unfinished: len(c.files) > 0,
	}
}

func (p *planner) pack(j *job) *parcel {
	c := newParcel()
	for i, l := range p.linkers {
		j.shares = append(j.shares, c.pack(&l.site, j.orders[i]))
	}
	return c
}

// sift leaves in the parcel only the files that have to change.
func (p *planner) sift(j *job, c *parcel) {
	j.kept = listOf(p.made.Sift(c.files, p.thorough))
	j.files = fileListOf(c.files)
}

// want adds a file that belongs to no item.
func (p *planner) want(name string, file ledger.File) {
	p.Want.Files[name], p.ownFiles = file, append(p.ownFiles, name)
}
