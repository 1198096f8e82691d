package convert

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

const (
	receiptFile = manifest.Namespace + "/receipt.json"
	// originalsDir keeps the source's files whose place a generated one takes.
	originalsDir = manifest.Namespace + "/original"
)

// A mount puts a file or folder of the source at dest in the package.
type mount struct {
	spot
	dest string
}

// A link is one that has been met, and waits until its target's place is known.
type link struct {
	mount
	// via is the link whose target was being copied when this one was met.
	via *link
}

// A copier fills the package from the source.
type copier struct {
	*planner
	links   []*link
	entries int64
	// changed holds each folder in which something is moved, left out or written.
	changed map[string]bool
}

// move takes a path out of its place, to dest or, if that is "", to nowhere.
func (p *planner) move(s spot, dest string) {
	p.moves[s.rel] = dest
	if dest != "" {
		p.mounts = append(p.mounts, mount{s, dest})
	}
}

// placeOf returns where a path from the plugin's root lies in the package, or "".
func (p *planner) placeOf(rel string) string {
	for dir := rel; dir != "." && dir != "/" && dir != ""; dir = path.Dir(dir) {
		if dest, moved := p.moves[dir]; moved && dest == "" {
			return ""
		} else if moved {
			return dest + rel[len(dir):]
		}
	}
	return rel
}

// setAsideReserved clears the names that mean something in a package, and leaves
// out the catalogues, which describe a repository and not this plugin.
func (p *planner) setAsideReserved() {
	for _, n := range p.children(p.root) {
		name := n.Name()
		switch fold(name) {
		case manifest.SkillsDir:
			if name != manifest.SkillsDir || p.folder(p.root, name) == "" {
				p.setAside(name)
			}
		case manifest.File, mcpconfig.File, manifest.Namespace:
			p.setAside(name)
		}
	}
	for _, catalogue := range p.present(p.root, cataloguePlaces) {
		p.moves[catalogue.file] = ""
		p.info(CodeFileSkipped, catalogue.file, "describes the marketplace and not this plugin, and is left out")
	}
	p.moves[receiptFile] = ""
}

// setAside moves a path under originalsDir.
func (p *planner) setAside(rel string) {
	if _, moved := p.moves[rel]; moved {
		return
	}
	if dir := p.folder(p.root, path.Dir(rel)); dir != "" {
		p.move(spot{rel, path.Join(dir, path.Base(rel))}, path.Join(originalsDir, rel))
	}
}

func (p *planner) copyTree() {
	c := copier{planner: p, changed: map[string]bool{}}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(p.moves)), slices.Collect(maps.Keys(p.files))) {
		for dir := path.Dir(name); dir != "." && !c.changed[dir]; dir = path.Dir(dir) {
			c.changed[dir] = true
		}
	}
	if !p.onlyMounts {
		c.folder(mount{spot{".", p.root}, "."}, nil)
	}
	for _, m := range p.mounts {
		if within(originalsDir, m.dest) {
			before := len(p.files)
			c.place(m, nil)
			if len(p.files) > before {
				p.info(CodeFileMoved, m.dest, "is the source's `%s`, whose place the package needs", m.rel)
			}
		} else {
			c.place(m, nil)
		}
	}
	for i := 0; i < len(c.links) && p.err == nil; i++ {
		c.settle(c.links[i])
	}
}

// place copies whatever m.src is.
func (c *copier) place(m mount, via *link) {
	if m.src == "." || m.src == c.root {
		c.folder(m, via)
		return
	}
	info, err := c.Lstat(m.src)
	if err != nil {
		c.fail(fmt.Errorf("`%s`: %w", m.rel, rootfs.Cause(err)))
		return
	}
	c.entry(m, info.(*node), via)
}

func (c *copier) folder(m mount, via *link) {
	nodes, err := c.list(m.src)
	if err != nil {
		c.fail(err)
		return
	}
	if _, known := c.sources[m.dest]; !known {
		c.sources[m.dest] = m.src
	}
	for _, n := range nodes {
		name := n.Name()
		child := mount{spot{join(m.rel, name), join(m.src, name)}, join(m.dest, name)}
		if _, moved := c.moves[child.rel]; moved || c.err != nil || isGit(name) || name == finderIcon {
			continue
		}
		if m.rel == "." && m.dest != "." && isPluginPlumbing(name) && !c.onlyMounts {
			continue // The root, as a skill, does without what makes it a plugin.
		}
		c.entry(child, n, via)
	}
}

func isPluginPlumbing(name string) bool {
	return ownerOf(name) != name || name == manifest.SkillsDir || name == ".mcp.json" || isPluginFile(name) && !isSkillFile(name)
}

func (c *copier) entry(m mount, n *node, via *link) {
	c.entries++
	if err := limits.PluginEntries.Check(c.entries); err != nil {
		c.fail(fault.WithHint(fmt.Errorf("the plugin is %w", err), "name a smaller folder with `--path`"))
	}
	c.fail(checkPath(m.dest, n.Name()))
	switch mode := n.Type(); {
	case c.err != nil, strings.EqualFold(m.dest, receiptFile):
	case rootfs.IsLink(mode):
		c.links = append(c.links, &link{m, via})
	case mode.IsDir() && c.unfetched(m.src) && !c.needs(m):
		c.warn(CodeFileSkipped, m.dest, "is a submodule that nothing in the plugin names, and is left out")
	case mode.IsDir():
		c.folder(m, via)
	case mode.IsRegular():
		c.file(m, n)
	default:
		c.warn(CodeFileSkipped, m.dest, "is a device, pipe or socket, and is left out")
	}
}

func (c *copier) file(m mount, n *node) {
	info, err := n.stat()
	if err != nil {
		c.fail(err)
		return
	}
	f := c.files[m.dest]
	if f == nil {
		f = &File{From: m.src}
		c.files[m.dest] = f
	} else if !f.isGenerated() && f.From != m.src {
		c.fail(fmt.Errorf("`%s` and `%s` would both be `%s` in the package", c.sources[m.dest], m.src, m.dest))
	}
	f.Executable = info.Mode()&0o100 != 0
	c.sources[m.dest], c.inputs[m.src] = m.src, true
}

// needs reports whether a submodule is part of a skill, or is named by the
// plugin's configuration. Any other may be large, or private.
func (c *copier) needs(m mount) bool {
	if within(manifest.SkillsDir, m.dest) {
		return true
	}
	return slices.ContainsFunc([]string{c.chosen.file, mcpconfig.File, ".mcp.json", "hooks/hooks.json", "hooks.json"}, func(file string) bool {
		data, _ := rootfs.ReadFile(c.tree, c.root, file, limits.JSONFile)
		return bytes.Contains(data, []byte(m.rel+"/")) || bytes.Contains(data, []byte("/"+m.rel))
	})
}
