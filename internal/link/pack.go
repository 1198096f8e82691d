package link

import (
	"bytes"
	"cmp"
	"path/filepath"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/link/ledger"
	"github.com/agentpkg/agentpkg/schemas"
)

// A site is a target whose folders have been found. Packers share it, so they take
// servers and grants from their orders, and never ask the target for them.
type site struct {
	Target
	route route
	// looksIn holds the folders in which the client looks for skills.
	looksIn []string
}

func (s *site) takesBundles() bool { return s.route.plugins != "" || s.route.announce != nil }

// bundlesCopy reports whether bundles may hold no links, and so lie in the client's folder.
func (s *site) bundlesCopy() bool { return s.Copy || s.route.copies }

func (s *site) bundleDir(place bundlePlace) string {
	if place.Entry != "" && s.bundlesCopy() {
		return filepath.Join(place.Entry, s.route.inner)
	}
	return filepath.Join(s.Dir, place.Name)
}

// A share is what came of an order, apart from its files.
type share struct {
	// Skills holds the outcome for each of the order's.
	Skills []outcome
	// Refused says that nothing of the plugin is linked, and Bundled that it goes whole.
	Refused, Bundled bool
	// NamesDataDir says that linked text names the plugin's data folder.
	NamesDataDir bool
	Parts        map[convert.Kind]int
	Findings     findings
}

type outcome int

const (
	leftOut outcome = iota
	// foundAnyway is a skill that the client has without this link.
	foundAnyway
	single
	inBundle
)

// placements holds the skills that we put in each folder, by their own folders: agent
// profiles may have different skills under one id.
type placements map[string]map[string]placement

// A placement is a skill that we put in a folder, for some client.
type placement struct {
	by *Client
	// nested says that it lies in a bundle.
	nested bool
}

func (p placements) add(at *site, o order, s share) {
	for i, outcome := range s.Skills {
		folder := at.route.skills
		if outcome == inBundle {
			folder = cmp.Or(at.route.plugins, at.Dir)
		} else if outcome != single {
			continue
		}
		if p[folder] == nil {
			p[folder] = map[string]placement{}
		}
		p[folder][o.Skills[i].skill.Dir] = placement{at.Client, outcome == inBundle}
	}
}

// through returns the titles of the clients by whose links one finds a skill.
func (p placements) through(reader *site, skillDir string) (titles []string) {
	for _, dir := range reader.looksIn {
		if at, ok := p[dir][skillDir]; ok && (!at.nested || !reader.shallow) {
			titles = append(titles, at.by.Title)
		}
	}
	return titles
}

// A parcel is the files that one item gives to all the targets.
type parcel struct {
	files map[string]ledger.File
	// read holds the paths that they depend on.
	read     []string
	contents map[string]*contents
	placed   placements
	// laidOut is the first bundle that was put among our own folders.
	laidOut struct {
		dir   string
		files map[string]ledger.File
	}
}

func newParcel() *parcel {
	return &parcel{files: map[string]ledger.File{}, contents: map[string]*contents{}, placed: placements{}}
}

func (c *parcel) dependOn(paths ...string) { c.read = append(c.read, paths...) }

// A packer fills one order. It sees no other item, so items are packed at the same
// time, and what came of one can be remembered.
type packer struct {
	*parcel
	*site
	order order
	share share
}

// pack adds a target's files. One whose folders others read must come before those.
func (c *parcel) pack(at *site, o order) share {
	p := &packer{c, at, o, share{Skills: make([]outcome, len(o.Skills))}}
	if o.plugin != nil {
		p.packPlugin()
	} else {
		for _, skill := range p.choose() {
			p.placeSingle(skill, "")
		}
	}
	c.placed.add(at, o, p.share)
	return p.share
}

func (p *packer) noteTaken(name, what string) {
	p.share.Findings.note(schemas.Warning, CodeTaken, name, "move it aside to get ours, and run `agentpkg link`", "is your own, so "+what+" is not linked")
}

// noteClaimed is for a skill whose place holds another client's.
func (p *packer) noteClaimed(name, id string) {
	p.share.Findings.note(schemas.Warning, CodeTaken, name, "rename one of the two", "is another skill or plugin, in a folder that clients share, so the skill `"+id+"` is not linked")
}

func (p *packer) noteDataDir(text []byte) {
	if p.order.DataDir != "" && bytes.Contains(text, []byte(p.order.DataDir)) {
		p.share.NamesDataDir = true
	}
}
