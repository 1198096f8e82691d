package link

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
)

// An order is what one target is to have of one item. Whatever packing needs to know of
// other items, the user's state or the client's own files must be in an exported field,
// since equal orders for unchanged files are not packed again.
type order struct {
	// Dir is the item's folder, or "" when the target gets nothing of it.
	Dir     string
	Skills  []orderedSkill
	Servers []Server
	Bundle  bundlePlace
	// Granted is that of the target, and DataDir the plugin's.
	Granted, DataDir string

	// plugin is nil for a loose skill.
	plugin *registry.Plugin
}

// An orderedSkill is one that the client should have, under a name that no other has.
type orderedSkill struct {
	ID, Name string
	// InPlace says that the client finds it with no link, and Rival is the user's
	// own skill of that name.
	InPlace bool
	Rival   string
	// Entry is its path as a single skill, where it can be one. It may be Taken by
	// the user, or Claimed for something else of ours.
	Entry          string
	Taken, Claimed bool

	skill *registry.Skill
}

// A bundlePlace is where a plugin would go whole.
type bundlePlace struct {
	// Entry is its path in the client's folder, or "" when it stays in ours.
	Name, Entry string
	Taken       bool
}

// A skillFolder is one of the folders in which a client looks for skills.
type skillFolder struct {
	dir string
	// own holds the entries that are not ours.
	own map[string]bool
	// isRoot says that the registry reads it too, and has ranked its skills.
	isRoot bool
	// covers holds the roots whose every skill the client finds through it.
	covers []*registry.Root
}

func (l *linker) listFolders() {
	for _, dir := range append([]string{l.route.skills}, l.route.reads...) {
		l.listed = append(l.listed, dir)
		folder := skillFolder{dir: resolve(dir), own: map[string]bool{}}
		if slices.Contains(l.looksIn, folder.dir) {
			continue
		}
		entries, _ := os.ReadDir(folder.dir) // A folder that cannot be read holds no skills.
		for _, entry := range entries {
			if !l.made.Made(filepath.Join(folder.dir, entry.Name())) {
				folder.own[entry.Name()] = true
			}
		}
		for _, root := range l.Snapshot.Roots() {
			if dir := resolve(root.Dir); root.Kind == registry.LooseSkills && rootfs.Contains(folder.dir, dir) {
				folder.isRoot, folder.covers = folder.isRoot || dir == folder.dir, append(folder.covers, root)
			}
		}
		if !folder.isRoot || l.shallow {
			folder.covers = nil
		}
		l.folders, l.looksIn = append(l.folders, folder), append(l.looksIn, folder.dir)
	}
	l.listed = append(l.listed, l.route.plugins)
}

// order decides what the target gets of an item, and claims its paths.
func (l *linker) order(it item) order {
	if s := l.loose[it.Name]; it.Loose && s != nil {
		return order{Dir: s.Dir, Skills: l.orderSkills([]*registry.Skill{s}, true)}
	}
	if p := l.plugins[it.Name]; !it.Loose && p != nil {
		return order{
			Dir: p.Dir, Bundle: l.placeBundle(p.Name, p.Dir), Skills: l.orderSkills(p.Skills, !l.takesBundles() || l.route.lastResort),
			Servers: l.nameServers(p), Granted: l.Granted(p), DataDir: p.DataDir(), plugin: p,
		}
	}
	return order{}
}

func (l *linker) orderSkills(skills []*registry.Skill, maybeSingle bool) []orderedSkill {
	ordered := make([]orderedSkill, 0, len(skills))
	for _, s := range skills {
		if !s.Offered() {
			continue
		}
		o := orderedSkill{ID: s.ID, Name: l.nameOf(s), InPlace: l.readsInPlace(s), skill: s}
		if !o.InPlace {
			o.Rival = l.rival(o.Name)
		}
		if maybeSingle && !o.InPlace && o.Rival == "" {
			o.Entry = filepath.Join(l.route.skills, o.Name)
			o.Taken, o.Claimed = l.isTaken(o.Entry), !l.claims.claim(l.route.skills, o.Name, s.Dir)
		}
		ordered = append(ordered, o)
	}
	return ordered
}

func (l *linker) placeBundle(name, dir string) bundlePlace {
	place := l.claimBundle(name, dir)
	place.Taken = place.Entry != "" && l.route.inner == "" && l.isTaken(place.Entry)
	return place
}

func (l *linker) claimBundle(name, dir string) bundlePlace {
	if !manifest.ValidName(name) {
		name = manifest.Slug(name + "-" + Tag(name))
	}
	if l.noDots {
		name = strings.ReplaceAll(name, ".", "--") // No plugin's name has two hyphens.
	}
	place := bundlePlace{Name: name}
	if l.route.plugins != "" {
		for !l.claims.claim(l.route.plugins, name, dir) {
			name += ".plugin" // A single skill has the name, in a folder that takes both.
		}
		place.Entry = filepath.Join(l.route.plugins, name)
	}
	return place
}

// claims holds the folder from which each of our entries comes. Clients may share a
// folder of entries, and yet see different skills under one name.
type claims map[string]map[string]string

// claim reports whether an entry is this source's, which it is if it was free.
func (c claims) claim(folder, entry, source string) bool {
	if c[folder] == nil {
		c[folder] = map[string]string{}
	}
	owner, claimed := c[folder][entry]
	if !claimed {
		c[folder][entry] = source
	}
	return !claimed || owner == source
}

// isTaken reports whether a path in a client's folder holds something that is not ours.
func (l *linker) isTaken(name string) bool { return !l.made.Made(name) && disk.Exists(name) }

// readsInPlace reports whether the client finds a skill without any link.
func (l *linker) readsInPlace(s *registry.Skill) bool {
	return slices.ContainsFunc(l.folders, func(f skillFolder) bool {
		if slices.Contains(f.covers, s.Root) {
			return true
		}
		if !f.own[s.Name] {
			return false
		}
		entry := filepath.Join(f.dir, s.Name)
		return entry == s.Dir || resolve(entry) == resolve(s.Dir)
	})
}

// rival returns the user's own skill of a name in one of the client's folders, or "".
func (l *linker) rival(name string) string {
	for _, f := range l.folders {
		if f.own[name] && !f.isRoot {
			if _, err := os.Stat(filepath.Join(f.dir, name, skill.File)); err == nil {
				return filepath.Join(f.dir, name)
			}
		}
	}
	return ""
}

// nameOf gives a skill that ties for its name a longer one, from its id.
func (l *linker) nameOf(s *registry.Skill) string {
	if s.State != registry.Ambiguous {
		return s.Name
	}
	name := skill.Slug(s.ID)
	if s.Plugin == nil {
		_, place, _ := strings.Cut(s.ID, ":")
		name = skill.Slug(place)
	}
	// Another skill may have that name, or another tie may come to it.
	clash := len(l.Snapshot.Named(name)) > 0 && name != s.Name || l.ties()[spellingOf(s)] > 1
	if clash || len([]rune(s.ID)) > skill.MaxName {
		runes := []rune(name)
		name = skill.Slug(string(runes[:min(len(runes), skill.MaxName-9)]) + "-" + Tag(s.ID))
	}
	return name
}

// A spelling is the same for ids that differ only in their punctuation.
type spelling struct {
	slug   string
	length int
}

func spellingOf(s *registry.Skill) spelling { return spelling{skill.Slug(s.ID), len(s.ID)} }

func (l *linker) ties() map[spelling]int {
	tied := l.tied[l.Snapshot]
	if tied == nil {
		tied = map[spelling]int{}
		for _, s := range l.Snapshot.Skills() {
			if s.State == registry.Ambiguous {
				tied[spellingOf(s)]++
			}
		}
		l.tied[l.Snapshot] = tied
	}
	return tied
}
