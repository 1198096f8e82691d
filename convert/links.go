package convert

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest"
)

// settle keeps a link, replaces it with a copy of its target, or skips it.
func (c *copier) settle(l *link) {
	dir := path.Dir(l.src)
	target, _, err := rootfs.Resolve(c.tree, dir, path.Base(l.src))
	switch {
	case errors.Is(err, rootfs.ErrEscapes):
		c.fail(fault.WithHint(fmt.Errorf("`%s` is a link that %w of the source", l.rel, rootfs.ErrEscapes),
			"replace the link with a copy; or, if its target is in the same repository, "+fromRepository))
		return
	case leadsNowhere(err):
		c.warn(CodeFileSkipped, l.dest, "is a link that leads to nothing, and is left out")
		return
	case err != nil:
		c.fail(err)
		return
	case insideGit(target):
		c.warn(CodeFileSkipped, l.dest, "is a link into `.git`, and is left out")
		return
	}
	way := relative(dir, target)
	reached := path.Join(path.Dir(l.dest), way)
	rewritten := c.files[reached] != nil && c.files[reached].isGenerated()
	switch {
	case c.sources[reached] == target && !rewritten && !c.mustCopy(l.mount):
		if written, _ := c.ReadLink(l.src); strings.TrimSuffix(strings.TrimPrefix(written, "./"), "/") == way {
			way = written
		}
		c.files[l.dest] = &File{Link: way}
	case l.inCycle() || target != c.root && within(target, c.root):
		c.warn(CodeFileSkipped, l.dest, "is a link to a folder that holds it, and is left out")
	default:
		if l.via == nil {
			c.info(CodeLinkCopied, l.dest, "was a link, and is now a copy of `%s`", relative(c.root, target))
		}
		c.place(mount{spot{l.rel, target}, l.dest}, l)
	}
}

// mustCopy reports a link whose place conversion or installing writes to. In a
// converted package that includes the way to each SKILL.md, so that a repair to
// one skill cannot reach another.
func (c *copier) mustCopy(m mount) bool {
	if c.files[m.dest] != nil || c.changed[m.rel] || c.changed[m.dest] || strings.EqualFold(m.dest, manifest.Namespace) {
		return true
	}
	depth := strings.Count(m.dest, "/")
	return c.layout != Native && within(manifest.SkillsDir, m.dest) && (depth < 2 || depth == 2 && isSkillFile(path.Base(m.dest)))
}

func (l *link) inCycle() bool {
	for outer := l.via; outer != nil; outer = outer.via {
		if outer.src == l.src {
			return true
		}
	}
	return false
}
