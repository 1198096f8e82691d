package convert

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
)

// How many folders down a search goes.
const (
	skillDepth  = 6
	pluginDepth = 4
)

// A spot is a file or folder of a plugin.
type spot struct {
	// rel is its path from the plugin's root, which may pass through links.
	rel string
	// src is its link-free path in the source.
	src string
}

// isNoise reports a folder whose manifests and skills are not on offer, unless
// something points at them.
func isNoise(name string) bool {
	switch strings.ToLower(name) {
	case "node_modules", "vendor", "test", "tests", "__tests__", "testdata", "fixtures", "__fixtures__", "template", "templates", "example", "examples", "__macosx":
		return true
	}
	return name[0] == '.'
}

func isDependencies(name string) bool { return name == "node_modules" }

// skillFile returns the name of dir's SKILL.md, however it is capitalised, or "".
func (t *tree) skillFile(dir string) string {
	found := ""
	for _, n := range t.children(dir) {
		if isSkillFile(n.Name()) && (found == "" || n.Name() == skill.File) && t.isFile(dir, n.Name()) {
			found = n.Name()
		}
	}
	return found
}

// subfolders returns the folders in dir, those behind links included.
func (t *tree) subfolders(dir spot) []spot {
	var found []spot
	for _, n := range t.children(dir.src) {
		if !n.IsDir() && !rootfs.IsLink(n.Type()) || isGit(n.Name()) {
			continue
		}
		if src := t.folder(dir.src, n.Name()); src != "" && !insideGit(src) {
			found = append(found, spot{path.Join(dir.rel, n.Name()), src})
		}
	}
	return found
}

// skillsBelow finds the skills under dir, stopping at each one. Only a search that
// is aimed at dir enters submodules and folders that are taken for noise.
func (t *tree) skillsBelow(dir spot, depth int, aimed bool) []spot {
	var found []spot
	seen := map[string]bool{dir.src: true}
	for level := []spot{dir}; len(level) > 0 && depth > 0; depth-- {
		var next []spot
		for _, parent := range level {
			for _, child := range t.subfolders(parent) {
				name := path.Base(child.rel)
				switch {
				case !aimed && (isNoise(name) || t.unfetched(child.src)):
				case t.skillFile(child.src) != "":
					found = append(found, child)
				case !seen[child.src] && !isDependencies(name) && !within(child.src, dir.src):
					seen[child.src], next = true, append(next, child)
				}
			}
		}
		level = next
	}
	return found
}

// skillsAt returns the skill that a folder is, or else those that it holds.
func (t *tree) skillsAt(dir spot) []spot {
	// A SKILL.md directly in skills/ beside real skills is only their index.
	if t.skillFile(dir.src) != "" && (dir.rel != manifest.SkillsDir || len(t.skillsBelow(dir, 1, true)) == 0) {
		return []spot{dir}
	}
	return t.skillsBelow(dir, skillDepth, dir.rel != ".")
}

// skillsFolder returns the skills in root's skills folder. One that is spelt with
// a capital works where its author made it, so it counts too.
func (t *tree) skillsFolder(root string) []spot {
	var found []spot
	for _, n := range t.children(root) {
		if strings.EqualFold(n.Name(), manifest.SkillsDir) {
			if src := t.folder(root, n.Name()); src != "" {
				found = append(found, t.skillsAt(spot{n.Name(), src})...)
			}
		}
	}
	return found
}

// looseSkills finds the skills of a folder that nothing describes: itself; else
// skills/; else any folder; else the clients' own, such as .claude/skills.
func (t *tree) looseSkills(root string) []spot {
	top := spot{".", root}
	if t.skillFile(root) != "" {
		return []spot{top}
	}
	if found := t.skillsFolder(root); len(found) > 0 {
		return found
	}
	found := slices.DeleteFunc(t.skillsBelow(top, skillDepth, path.Base(root) == manifest.SkillsDir), func(s spot) bool { return t.inPluginBelow(root, s) })
	if len(found) > 0 {
		return found
	}
	names := map[string]bool{}
	for _, client := range t.subfolders(top) {
		if client.rel[0] != '.' {
			continue
		}
		for _, s := range t.skillsFolder(client.src) {
			// Each client's folder holds a copy of the same skills.
			if name := path.Base(s.rel); !names[name] {
				names[name], found = true, append(found, spot{path.Join(client.rel, s.rel), s.src})
			}
		}
	}
	return found
}

// inPluginBelow reports a skill that belongs to a plugin somewhere below root.
func (t *tree) inPluginBelow(root string, s spot) bool {
	for rel := path.Dir(s.rel); rel != "."; rel = path.Dir(rel) {
		if t.guessLayout(t.folder(root, rel)) != "" {
			return true
		}
	}
	return false
}

// impliedLayout is the layout of a plugin that has no manifest.
func (t *tree) impliedLayout(root string, e *entry) Layout {
	switch {
	case e != nil:
		return e.layout
	case t.skillFile(root) == "" && t.hasClaudeParts(root):
		return Claude
	}
	return Skills
}

// hasClaudeParts recognises a Claude plugin that does without its optional
// manifest. A .mcp.json alone is more often the repository's own configuration.
func (t *tree) hasClaudeParts(root string) bool {
	for _, name := range []string{"commands", "agents"} {
		if src := t.folder(root, name); src != "" && slices.ContainsFunc(t.children(src), func(n *node) bool { return isComponentFile(n.Name(), []string{".md"}) }) {
			return true
		}
	}
	if t.isFile(root, "hooks/hooks.json") {
		return true
	}
	servers, _ := rootfs.ReadFile(t, root, ".mcp.json", limits.JSONFile)
	return bytes.Contains(servers, []byte("CLAUDE_PLUGIN_ROOT"))
}

// findPlugins returns the plugins below a folder that has no manifest, and the
// folder itself if it holds skills or components of its own.
func (t *tree) findPlugins(root string) []string {
	var found []string
	seen := map[string]bool{root: true}
	level := []spot{{".", root}}
	for depth := 0; len(level) > 0 && depth < pluginDepth; depth++ {
		var next []spot
		for _, parent := range level {
			for _, child := range t.subfolders(parent) {
				name, inPlugins := path.Base(child.rel), path.Base(parent.src) == "plugins"
				noise := isNoise(name) && child.rel != ".github" && (!inPlugins || name[0] == '.')
				if seen[child.src] || !within(root, child.src) || noise || !inPlugins && t.unfetched(child.src) {
					continue
				}
				seen[child.src] = true
				switch {
				case t.guessLayout(child.src) != "", inPlugins && (len(t.skillsFolder(child.src)) > 0 || t.hasClaudeParts(child.src)):
					found = append(found, child.src)
				case t.skillFile(child.src) == "":
					next = append(next, child)
				}
			}
		}
		level = next
	}
	slices.Sort(found)
	ownSkill := func(s spot) bool {
		return !slices.ContainsFunc(found, func(plugin string) bool { return within(plugin, s.src) })
	}
	if slices.ContainsFunc(append(t.skillsFolder(root), t.skillsBelow(spot{".", root}, 1, false)...), ownSkill) || len(found) == 0 && (len(t.looseSkills(root)) > 0 || t.hasClaudeParts(root)) {
		found = slices.Insert(found, 0, root)
	}
	return found
}
