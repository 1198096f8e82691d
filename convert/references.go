package convert

import (
	"bytes"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/schemas"
)

// pathStarts holds what a path in text may follow: the plugin's root, a Markdown
// link, or the skill's folder. A path that starts with "../" may stand anywhere.
var pathStarts = []string{"PLUGIN_ROOT}/", `PLUGIN_ROOT}"/`, "PLUGIN_ROOT/", `PLUGIN_ROOT"/`, "](", "](<", "SKILL_DIR}/", "baseDir}/"}

func isPathRune(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) || strings.ContainsRune("_.%+@/-", r)
}

// eachReference visits the paths in text, with their offsets, in order.
func eachReference(content string, visit func(at int, written string, fromRoot bool)) {
	found := map[int]bool{} // whether the path at an offset is from the root
	for _, start := range append(slices.Clip(pathStarts), "../") {
		for at := 0; ; {
			i := strings.Index(content[at:], start)
			if i < 0 {
				break
			}
			before, _ := utf8.DecodeLastRuneInString(content[:at+i])
			at += i + len(start)
			if start != "../" {
				found[at] = strings.HasPrefix(start, "PLUGIN_ROOT")
			} else if !isPathRune(before) && before != '}' {
				found[at-len(start)] = false
			}
		}
	}
	done := 0
	for _, at := range slices.Sorted(maps.Keys(found)) {
		if at < done {
			continue
		}
		rest := strings.TrimLeftFunc(content[at:], isPathRune)
		written := content[at : len(content)-len(rest)]
		done = at + len(written)
		if !strings.HasSuffix(written, "..") {
			written = strings.TrimRight(written, ".") // The end of a sentence.
		}
		if written != "" {
			visit(at, written, found[at])
		}
	}
}

// A relocator mends the paths in a package whose files have moved.
type relocator struct {
	*planner
	// places is the reverse of sources.
	places map[string]string
}

// repairReferences keeps paths in Markdown true, and paths from the plugin's root
// in configuration and scripts. It reports those that lead to something left behind.
func (p *planner) repairReferences() {
	r := relocator{planner: p}
	p.bytesRead = 0 // Skills are read a second time.
	moved := p.onlyMounts
	for _, m := range p.mounts {
		moved = moved || within(manifest.SkillsDir, m.dest)
	}
	for _, dest := range slices.Sorted(maps.Keys(p.files)) {
		f, src := p.files[dest], p.sources[dest]
		if src == "" || p.err != nil || within(originalsDir, dest) {
			continue
		}
		extension := strings.ToLower(path.Ext(dest))
		displaced := src != join(p.root, dest) && extension == ".md"
		if !f.isGenerated() && !displaced && !p.reachesOut[dest] && (!moved || !slices.Contains([]string{".md", ".json", ".sh", ".py", ".js", ".mjs", ".ts"}, extension)) {
			continue
		}
		data, _ := r.content(*f, dest)
		mayRefer := bytes.Contains(data, []byte("../")) || (moved || displaced) && (bytes.Contains(data, []byte("](")) || bytes.Contains(data, []byte("PLUGIN_ROOT")))
		if mayRefer && utf8.Valid(data) {
			r.repair(dest, string(data), extension == ".md")
		}
	}
}

func (r *relocator) content(f File, dest string) ([]byte, error) {
	if f.isGenerated() {
		return f.generated(), nil
	}
	return r.readSource(r.sources[dest], limits.SkillFile)
}

// mend returns the content with its paths made true, if any was not.
func (r *relocator) mend(dest, content string, markdown bool) (data []byte, repaired int, broken []string) {
	var out strings.Builder
	const shown = 5
	done, start := 0, 0
	if path.Base(dest) == skill.File {
		// The frontmatter has been checked, and only paths from the root, such as
		// those of a skill's own hooks, are worth the risk of changing it.
		start = strings.Index(content, "\n---")
	}
	eachReference(content, func(at int, written string, fromRoot bool) {
		if !fromRoot && (at < start || !markdown) || int64(len(written)) > limits.PathBytes.Max {
			return
		}
		switch mended, ok := r.follow(dest, written, fromRoot); {
		case !ok && len(broken) < shown && !slices.Contains(broken, written):
			broken = append(broken, written)
		case ok && mended != written:
			out.WriteString(content[done:at] + mended)
			done, repaired = at+len(written), repaired+1
		}
	})
	if repaired > 0 {
		data = []byte(out.String() + content[done:])
	}
	return data, repaired, broken
}

func (r *relocator) repair(dest, content string, markdown bool) {
	data, repaired, broken := r.mend(dest, content, markdown)
	if repaired > 0 {
		r.replace(dest, data, repaired, markdown)
	}
	// A dead link in the repository's own notes does no harm.
	name, _, _ := strings.Cut(strings.TrimPrefix(dest, manifest.SkillsDir+"/"), "/")
	if len(broken) > 0 && within(manifest.SkillsDir, dest) && r.skillNames[fold(name)] {
		r.warn(CodeReferenceBroken, dest, "refers to %s, which the package does not hold", text.Literals(broken, "and"))
	}
}

func (r *relocator) replace(dest string, data []byte, repaired int, markdown bool) {
	if dir := path.Dir(dest); path.Base(dest) == skill.File && path.Dir(dir) == manifest.SkillsDir {
		if doc, err := skill.Parse(data); err != nil || schemas.HasErrors(doc.Check(dest, path.Base(dir))) {
			r.warn(CodeReferenceBroken, dest, "refers to files that have moved, and has no room for their new paths")
			return
		}
	}
	before := *r.files[dest]
	r.files[dest] = r.repaired(data, func() ([]byte, error) {
		content, err := r.content(before, dest)
		if mended, repaired, _ := r.mend(dest, string(content), markdown); repaired > 0 {
			return mended, err
		}
		return content, err
	})
	r.files[dest].Executable = before.Executable
	r.warn(CodeReferenceRepaired, dest, "updated %s, because files have moved", text.Count(repaired, "path"))
}

// follow returns how the file at dest must now write a path. It reports false for
// one that leads to something in the source that the package lacks.
func (r *relocator) follow(dest, written string, fromRoot bool) (string, bool) {
	oldDir, newDir := path.Dir(r.sources[dest]), path.Dir(dest)
	if fromRoot {
		oldDir, newDir = r.root, "."
	}
	name, err := url.PathUnescape(written)
	// A bare "../.." is more often a step in a shell command than a path.
	if err != nil || strings.Trim(name, "./") == "" || name[0] == '/' {
		return written, true
	}
	target, ok := localPath(path.Join(oldDir, name))
	if !ok || r.sources[path.Join(newDir, name)] == target {
		return written, true
	}
	place := r.placeOfSource(target)
	if place == "" {
		if _, known := r.sources[path.Join(newDir, name)]; known || r.files[path.Join(newDir, name)] != nil || r.inSubmodule(target) {
			return written, true
		}
		resolved, info := r.find(".", target)
		place = r.placeOfSource(resolved)
		if place == "" {
			return written, info == nil
		}
		if rel := relative(r.root, target); resolved != target && within(r.root, target) && newDir == relative(r.root, oldDir) && r.placeOf(rel) == rel {
			return written, true // It passes through a link that has been kept.
		}
	}
	mended := relative(newDir, place)
	if strings.Contains(mended, " ") || name != written {
		mended = (&url.URL{Path: mended}).EscapedPath()
	}
	if strings.HasSuffix(written, "/") {
		mended += "/"
	}
	return mended, true
}

// placeOfSource returns where a path of the source lies in the package, or "".
func (r *relocator) placeOfSource(src string) string {
	if r.places == nil {
		r.places = make(map[string]string, len(r.sources))
		for _, dest := range slices.Sorted(maps.Keys(r.sources)) {
			// Of several copies, the one that has not moved is the original.
			if from := r.sources[dest]; r.places[from] == "" || from == join(r.root, dest) {
				r.places[from] = dest
			}
		}
	}
	return r.places[src]
}
