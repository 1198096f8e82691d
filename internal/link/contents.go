package link

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
)

// contents is one package or loose skill, read once for all the clients.
type contents struct {
	dir string
	// fsys notes whatever is read through it.
	fsys fs.FS
	root *node
	// nodes holds each file and folder by its link-free path.
	nodes  map[string]*node
	origin convert.Origin
	// prompts holds the skills, agents and commands by path, as clients should read them.
	prompts map[string]*prompt
	// snapshot fills in their variables, and held counts the bytes of those that are as their files have them.
	snapshot *registry.Snapshot
	held     int
	code     *Code
	// parcel collects the paths that are read.
	parcel *parcel
	// usersOwn says that its links may lead anywhere.
	usersOwn bool
}

// A node is a file or a folder, with links followed.
type node struct {
	// path is absolute, and "" for a link that leads outside or nowhere.
	path     string
	children map[string]*node
	// hazard says that it is or holds what a client would load unasked, such as a
	// SKILL.md. Size counts it and all below.
	hazard   bool
	size     int64
	complete bool
}

func (n *node) at(name string) *node {
	for element := range strings.SplitSeq(name, "/") {
		if n != nil && element != "." {
			n = n.children[element]
		}
	}
	return n
}

// source returns the contents of the order's item, which it reads if no target has yet.
func (p *packer) source() *contents {
	c := p.contents[p.order.Dir]
	if c != nil {
		return c
	}
	c = &contents{dir: p.order.Dir, snapshot: p.Snapshot, parcel: p.parcel, nodes: map[string]*node{}, prompts: map[string]*prompt{}}
	if p.order.plugin != nil {
		c.readPlugin(p.order.plugin)
	} else {
		c.usersOwn = p.Project == ""
		c.list(rootfs.Dir(c.dir))
		c.addPrompt(skill.File, c.absolute(skill.File), p.order.Skills[0].skill)
	}
	p.contents[c.dir] = c
	return c
}

// code returns that of the order's plugin, which takes reading all its prompts again.
func (p *packer) code() Code {
	c := p.source()
	if c.code == nil {
		c.code = new(p.Code(p.order.plugin, c.fsys))
		p.dependOn(c.code.Read...)
	}
	return *c.code
}

func (c *contents) absolute(name string) string { return filepath.Join(c.dir, name) }

func (c *contents) list(fsys fs.FS) {
	c.fsys = rootfs.Witnessed(fsys, func(name string, _ bool) { c.parcel.dependOn(c.absolute(name)) })
	c.root = c.folder(".")
}

func (c *contents) folder(dir string) *node {
	if known := c.nodes[dir]; known != nil {
		if !known.complete {
			return &node{hazard: true} // A loop, which leads to everything.
		}
		return known
	}
	n := &node{path: c.absolute(dir), children: map[string]*node{}, size: 1}
	c.nodes[dir] = n
	entries, _ := fs.ReadDir(c.fsys, dir) // What cannot be listed is not linked.
	for _, entry := range entries {
		if entry.Name() == ".git" {
			continue
		}
		child := c.child(dir, entry)
		n.children[entry.Name()] = child
		n.hazard = n.hazard || child.hazard
		n.size = min(n.size+child.size, limits.SourceEntries.Max+1)
	}
	n.complete = true
	return n
}

func (c *contents) child(dir string, entry fs.DirEntry) *node {
	name, mode := path.Join(dir, entry.Name()), entry.Type()
	isSkill := strings.EqualFold(entry.Name(), skill.File)
	if strings.EqualFold(entry.Name(), ".claude-plugin") {
		return &node{hazard: true} // It would make a plugin of a skill, with servers and hooks.
	}
	if rootfs.IsLink(mode) {
		resolved, info, err := rootfs.Resolve(c.fsys, dir, entry.Name())
		if err != nil {
			return c.outside(name, isSkill)
		}
		name, mode = resolved, info.Mode()
	}
	switch {
	case mode.IsDir():
		return c.folder(name)
	case mode.IsRegular():
		return &node{path: c.absolute(name), hazard: isSkill, size: 1}
	}
	return &node{}
}

// outside follows a link that leaves a skill of the user's own, as dotfile managers make.
func (c *contents) outside(name string, isSkill bool) *node {
	n := &node{hazard: isSkill}
	if info, err := os.Stat(c.absolute(name)); c.usersOwn && err == nil && (info.IsDir() || info.Mode().IsRegular()) {
		if n.path = resolve(c.absolute(name)); info.IsDir() {
			n.children = map[string]*node{}
		}
		c.parcel.dependOn(n.path)
	}
	return n
}

func (c *contents) readPlugin(plugin *registry.Plugin) {
	c.parcel.dependOn(plugin.Inputs()...)
	c.list(plugin.FS())
	c.origin = convert.Inspect(c.fsys, plugin.Manifest)
	add := func(name string, s *registry.Skill) {
		if n := c.root.at(name); n != nil && n.path != "" && n.children == nil {
			c.addPrompt(name, n.path, s)
		}
	}
	for _, s := range plugin.Skills {
		add(path.Join(skillPath(s), skill.File), s)
	}
	for _, name := range otherPrompts(c.origin) {
		add(name, wholePlugin(plugin))
	}
}

// wholePlugin stands for a plugin where the registry fills in a skill's variables.
func wholePlugin(plugin *registry.Plugin) *registry.Skill {
	return &registry.Skill{Plugin: plugin, Root: plugin.Root}
}

// skillPath returns a skill's folder within its contents.
func skillPath(s *registry.Skill) string {
	if s.Plugin == nil {
		return "."
	}
	return path.Join(manifest.SkillsDir, filepath.Base(s.Dir))
}
