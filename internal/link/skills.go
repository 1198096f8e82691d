package link

import (
	"path"
	"path/filepath"

	"github.com/agentpkg/agentpkg/internal/builtins"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/link/ledger"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// A chosen is a skill to link, with its files.
type chosen struct {
	*registry.Skill
	// index is its place in the order.
	index  int
	name   string
	prompt *prompt
	files  *node
}

// choose returns those of the order's skills that the client lacks, and can have.
func (p *packer) choose() []chosen {
	var all []chosen
	for i, ordered := range p.order.Skills {
		s := ordered.skill
		if ordered.InPlace || len(p.placed.through(p.site, s.Dir)) > 0 {
			p.share.Skills[i] = foundAnyway
			continue
		}
		from := p.source()
		c := chosen{s, i, ordered.Name, from.prompts[path.Join(skillPath(s), skill.File)], from.root.at(skillPath(s))}
		// What was imported into my-skills is the same skill, under any prefix.
		prefixed := p.prefixes && s.Plugin != nil && s.Plugin.Name != builtins.MySkills
		switch {
		case ordered.Rival != "" && !prefixed:
			p.noteTaken(ordered.Rival, "the skill `"+s.ID+"`")
		case c.prompt == nil || !c.prompt.hasFrontmatter || c.files == nil || c.files.size > limits.SourceEntries.Max:
			p.share.Findings.note(schemas.Warning, CodeUnusable, s.Dir, "check its "+skill.File, "cannot be linked as it is")
		default:
			all = append(all, c)
		}
	}
	return all
}

// This file, in a skill's agents folder, tells Codex that only the user may start it.
const policyFile, policy = "openai.yaml", "policy:\n  allow_implicit_invocation: false\n"

// addSkill puts a skill's folder at a path in a tree, and reports whether that is
// just a link to the folder itself.
func (p *packer) addSkill(t tree, at string, c chosen) (plain bool) {
	var renamed []byte
	if !skill.SameName(c.prompt.name, c.name) {
		renamed = c.prompt.renamed(c.name)
	}
	hide := p.policyFile && c.UserOnly && c.files.at("agents") == nil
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
		p.share.Findings.note(schemas.Warning, CodeUnusable, c.Dir, "run `agentpkg link` again", "changed while it was being linked")
		return false
	}
	t.put(at, c.files)
	t.write(path.Join(at, skill.File), data)
	if hide && t.copies {
		t.write(path.Join(at, "agents", policyFile), []byte(policy))
	} else if hide {
		shared := filepath.Join(p.Dir, ".user-only")
		p.files[filepath.Join(shared, policyFile)] = ledger.File{Data: []byte(policy)}
		t.files[path.Join(at, "agents")] = ledger.File{Link: shared}
	}
	return false
}

// placeSingle puts a skill in the client's skills folder. View is the skill's folder
// among our own, where its plugin has been laid out there.
func (p *packer) placeSingle(c chosen, view string) {
	at := p.order.Skills[c.index].Entry
	switch ordered := p.order.Skills[c.index]; {
	case ordered.Taken:
		p.noteTaken(at, "the skill `"+c.ID+"`")
		return
	case ordered.Claimed:
		p.noteClaimed(at, c.ID)
		return
	}
	t := newTree(p.Copy)
	switch {
	case p.addSkill(t, ".", c) || p.Copy:
		p.plant(at, t)
	case view == "":
		view = filepath.Join(p.Dir, ".skills", c.name)
		p.plant(view, t)
		fallthrough
	default:
		p.files[at] = ledger.File{Link: view}
	}
	p.gave(c, single)
}

// gave records that the client has a skill.
func (p *packer) gave(c chosen, how outcome) {
	p.share.Skills[c.index] = how
	if c.name != c.Name && (how == single || !p.prefixes) {
		p.share.Findings.tally(renamed, 1, c.name)
	}
	p.noteText(c.prompt)
}

// noteText deals with what a prompt names, or has lost.
func (p *packer) noteText(text *prompt) {
	if text.disarmed {
		p.share.Findings.tally(disarmed, 1, p.order.plugin.Name)
	}
	if text.changed {
		p.noteDataDir(text.data)
	}
}
