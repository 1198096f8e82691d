package convert

import (
	"bytes"
	"fmt"
	"path"
	"strings"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
)

// maxOtherEntries is how much a repository may hold beside its skills and still be
// taken for a collection of skills. Past it, it is a project that ships a few.
const maxOtherEntries = 1000

// leaveOutProject drops the top folders of a large repository without a manifest,
// but for those that its skills lie in or refer to.
func (p *planner) leaveOutProject(skills []spot) {
	isSkill := map[string]bool{}
	var skillFiles []string
	for _, s := range skills {
		isSkill[s.src] = true
		skillFiles = append(skillFiles, join(s.src, p.skillFile(s.src)))
	}
	if p.countBeside(p.root, isSkill, maxOtherEntries) >= 0 {
		return
	}
	p.note(prefetch(p.FS, skillFiles))
	named := map[string]bool{"skills": true}
	for _, file := range skillFiles {
		data, _ := p.readSource(file, limits.SkillFile)
		eachReference(string(data), func(_ int, written string, fromRoot bool) {
			if !fromRoot {
				written = relative(p.root, path.Join(path.Dir(file), written))
			}
			if top, _, _ := strings.Cut(written, "/"); !named[top] && !insideAny(isSkill, join(p.root, written)) && p.exists(written) {
				named[top] = true
			}
		})
	}
	left := 0
	for _, n := range p.children(p.root) {
		if _, moved := p.moves[n.Name()]; !moved && !n.Type().IsRegular() && !named[n.Name()] && !isGit(n.Name()) {
			p.moves[n.Name()], left = "", left+1
		}
	}
	if left > 0 {
		p.warn(CodeFileSkipped, "", "left out %s of the repository that no skill refers to", text.Count(left, "folder"))
	}
}

// countBeside takes the entries outside the skills from a budget, until that is negative.
func (p *planner) countBeside(dir string, isSkill map[string]bool, budget int) int {
	if isSkill[dir] || p.unfetched(dir) {
		return budget
	}
	for _, n := range p.children(dir) {
		if child := join(dir, n.Name()); budget >= 0 && !isSkill[child] && !isGit(n.Name()) {
			budget--
			if n.IsDir() {
				budget = p.countBeside(child, isSkill, budget)
			}
		}
	}
	return budget
}

// insideAny reports whether a clean path is one of the folders, or lies below one.
func insideAny(dirs map[string]bool, name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if dirs[name] {
			return true
		}
	}
	return dirs["."]
}

// refuseEmptySubmodule fails when a path that the plugin needs lies in a submodule
// that was never checked out, as in an archive or a plain clone.
func (p *planner) refuseEmptySubmodule(rel string) {
	dir := p.folder(p.root, rel)
	for ; dir == ""; dir = p.folder(p.root, rel) {
		if rel == "." {
			return
		}
		rel = path.Dir(rel)
	}
	if len(p.children(dir)) > 0 {
		return
	}
	for top := dir; top != "."; {
		top = path.Dir(top)
		modules, _ := rootfs.ReadFile(p.tree, top, ".gitmodules", limits.JSONFile)
		for line := range bytes.Lines(modules) {
			if key, value, _ := strings.Cut(string(line), "="); strings.TrimSpace(key) == "path" && strings.TrimSpace(value) == relative(top, dir) {
				p.fail(fault.WithHint(fmt.Errorf("the plugin needs `%s`, a git submodule that this copy lacks", dir),
					"install from the repository's URL, or run `git submodule update --init` first"))
			}
		}
	}
}
