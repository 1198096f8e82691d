package link

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/builtins"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/link/ledger"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// A skillFolder is one of the folders in which a client looks for skills.
type skillFolder struct {
	dir string
	// own holds the entries that are not ours.
	own map[string]bool
	// isRoot says that the registry reads it too, and has ranked its skills.
	isRoot bool
}

// A placement is a skill that we put in a folder, for some client.
type placement struct {
	by *Client
	// nested says that it lies in a bundle.
	nested bool
}

func (l *linker) finds(at placement) bool { return !at.nested || !l.shallow }

// A chosen is a skill to link, under a name that no other has.
type chosen struct {
	*registry.Skill
	name   string
	prompt *prompt
	files  *node
}

func (l *linker) listFolders() {
	for _, dir := range append([]string{l.route.skills}, l.route.reads...) {
		l.Listed = append(l.Listed, dir)
		folder := skillFolder{dir: resolve(dir), own: map[string]bool{}}
		if slices.ContainsFunc(l.folders, func(f skillFolder) bool { return f.dir == folder.dir }) {
			continue
		}
		entries, _ := os.ReadDir(folder.dir) // A folder that cannot be read holds no skills.
		for _, entry := range entries {
			folder.own[entry.Name()] = !l.made.Made(filepath.Join(folder.dir, entry.Name()))
		}
		folder.isRoot = slices.ContainsFunc(l.Snapshot.Roots(), func(r *registry.Root) bool {
			return r.Kind == registry.LooseSkills && resolve(r.Dir) == folder.dir
		})
		l.folders = append(l.folders, folder)
	}
	l.Listed = append(l.Listed, l.route.plugins)
}

// reads reports whether the client finds a skill without anything from its own link.
func (l *linker) reads(s *registry.Skill) bool {
	return slices.ContainsFunc(l.folders, func(f skillFolder) bool {
		if at, ok := l.placed[f.dir][s.ID]; ok && l.finds(at) {
			return true
		}
		if f.own[s.Name] && resolve(filepath.Join(f.dir, s.Name)) == resolve(s.Dir) {
			return true
		}
		return s.Plugin == nil && f.isRoot && !l.shallow && rootfs.Contains(f.dir, resolve(s.Root.Dir))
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

// choose returns those of a plugin's skills, or of the loose ones, that the client
// should have and lacks.
func (l *linker) choose(skills []*registry.Skill, plugin *contents) []chosen {
	var all []chosen
	for _, s := range skills {
		if !s.Offered() {
			continue
		}
		from := cmp.Or(plugin, l.contents[s.Dir])
		c := chosen{s, l.nameOf(s), from.prompts[path.Join(skillPath(s), skill.File)], from.root.at(skillPath(s))}
		// What was imported into my-skills is the same skill, under any prefix.
		prefixed := l.prefixes && s.Plugin != nil && s.Plugin.Name != builtins.MySkills
		switch rival := l.rival(c.name); {
		case l.reads(s):
			l.report.Skills = append(l.report.Skills, s.ID)
		case rival != "" && !prefixed:
			l.noteTaken(rival, "the skill `"+s.ID+"`")
		case c.prompt == nil || !c.prompt.hasFrontmatter || c.files == nil || c.files.size > limits.SourceEntries.Max:
			l.report.note(schemas.Warning, CodeUnusable, s.Dir, "check its "+skill.File, "cannot be linked as it is")
		default:
			all = append(all, c)
		}
	}
	return all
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
	if l.tied == nil {
		l.tied = map[spelling]int{}
		for _, s := range l.Snapshot.Skills() {
			if s.State == registry.Ambiguous {
				l.tied[spellingOf(s)]++
			}
		}
	}
	return l.tied
}

// This file, in a skill's agents folder, tells Codex that only the user may start it.
const policyFile, policy = "openai.yaml", "policy:\n  allow_implicit_invocation: false\n"

// addSkill puts a skill's folder at a path in a tree, and reports whether that is
// just a link to the folder itself.
func (l *linker) addSkill(t tree, at string, c chosen) (plain bool) {
	var renamed []byte
	if !skill.SameName(c.prompt.name, c.name) {
		renamed = c.prompt.renamed(c.name)
	}
	hide := l.policyFile && c.UserOnly && c.files.at("agents") == nil
	plain = renamed == nil && !c.prompt.changed && !hide && !t.copies
	for name, child := range c.files.children {
		// Codex passes over a SKILL.md that is itself a link.
		plain = plain && (!child.hazard || name == skill.File && child.path == filepath.Join(c.files.path, name))
	}
	if plain {
		t.files[at] = ledger.File{Link: c.files.path}
		return true
	}
	data := renamed
	if data == nil {
		data = c.prompt.text()
	}
	if data == nil {
		l.report.note(schemas.Warning, CodeUnusable, c.Dir, "run `agentpkg link` again", "changed while it was being linked")
		return false
	}
	t.put(at, c.files)
	t.write(path.Join(at, skill.File), data)
	if hide && t.copies {
		t.write(path.Join(at, "agents", policyFile), []byte(policy))
	} else if hide {
		shared := filepath.Join(l.Dir, ".user-only")
		l.Want.Files[filepath.Join(shared, policyFile)] = ledger.File{Data: []byte(policy)}
		t.files[path.Join(at, "agents")] = ledger.File{Link: shared}
	}
	return false
}

// placeSingle puts a skill in the client's skills folder. View is the skill's folder
// among our own, where its plugin has been laid out there.
func (l *linker) placeSingle(c chosen, view string) {
	at := filepath.Join(l.route.skills, c.name)
	if l.isTaken(at) || l.claimed[at] {
		l.noteTaken(at, "the skill `"+c.ID+"`")
		return
	}
	t := newTree(l.Copy)
	switch {
	case l.addSkill(t, ".", c) || l.Copy:
		l.plant(at, t)
	case view == "":
		view = filepath.Join(l.Dir, ".skills", c.name)
		l.plant(view, t)
		fallthrough
	default:
		l.Want.Files[at] = ledger.File{Link: view}
	}
	l.claimed[at], l.entries = true, append(l.entries, at)
	l.gave(c, l.route.skills, false)
}

// gave records that a skill is in a folder, where other clients may find it too.
func (l *linker) gave(c chosen, folder string, nested bool) {
	if l.placed[folder] == nil {
		l.placed[folder] = map[string]placement{}
	}
	l.placed[folder][c.ID] = placement{l.Client, nested}
	l.report.Skills = append(l.report.Skills, c.ID)
	if c.name != c.Name && (!nested || !l.prefixes) {
		l.report.tally(renamed, c.name, 1)
	}
	l.noteText(c.Plugin, c.prompt)
}

// noteText deals with what a prompt names, or has lost.
func (l *linker) noteText(plugin *registry.Plugin, p *prompt) {
	if p.disarmed {
		l.report.tally(disarmed, plugin.Name, 1)
	}
	if p.changed {
		l.noteDataDir(plugin, p.data)
	}
}

// reportVisible says what the client finds that it should not, or finds twice.
func (l *linker) reportVisible() {
	for _, s := range l.Snapshot.Skills() {
		var through []string
		for _, f := range l.folders {
			if at, ok := l.placed[f.dir][s.ID]; ok && l.finds(at) {
				through = append(through, at.by.Title)
			}
		}
		wanted := s.Offered() && l.Serve == nil
		switch {
		case len(through) > 1 || len(through) == 1 && !wanted:
			l.report.tally(sharedWith(through), s.ID, 1)
		case !s.Offered() && l.inScope(s.Root) && l.reads(s):
			l.report.tally(readInPlace, s.ID, 1)
		case l.AlsoUser && s.State == registry.Shadowed && !l.inScope(s.Root) && s.Winner != nil && l.inScope(s.Winner.Root):
			l.report.tally(fromUserScope, s.ID, 1)
		}
	}
	for _, p := range l.Snapshot.Plugins() {
		if l.AlsoUser && p.ReplacedBy != nil && p.Enabled {
			l.report.tally(fromUserScope, p.Name, 1)
		}
	}
}

func sharedWith(clients []string) topic {
	return topic{schemas.Warning, CodeVisible, fmt.Sprintf("also reads the folder of %s, where it cannot be kept from", strings.Join(clients, " and ")), "", ""}
}
