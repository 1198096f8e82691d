package convert

import (
	"bytes"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
)

// reference matches a path in text. Its groups are what the path starts from (the
// plugin's root, a Markdown link, the skill's folder, or a word boundary), and the path.
var reference = sync.OnceValue(func() *regexp.Regexp {
	const name = `[\p{L}\p{N}\p{M}_.%+@/-]`
	return regexp.MustCompile(`(?m)(\$\{?[A-Z_]*PLUGIN_ROOT\}?"?/|\]\(<?|(?:SKILL_DIR|baseDir)\}/)(` + name + `+)|(^|[^\p{L}\p{N}_./}-])(\.\./` + name + `*)`)
})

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
	moved := p.onlyMounts
	for _, m := range p.mounts {
		moved = moved || within(manifest.SkillsDir, m.dest)
	}
	for _, dest := range slices.Sorted(maps.Keys(p.files)) {
		f, src := p.files[dest], p.sources[dest]
		if src == "" || p.err != nil || within(originalsDir, dest) {
			continue
		}
		data, extension := f.Data, strings.ToLower(path.Ext(dest))
		displaced := src != join(p.root, dest) && extension == ".md"
		switch {
		case data != nil:
		case displaced || moved && slices.Contains([]string{".md", ".json", ".sh", ".py", ".js", ".mjs", ".ts"}, extension):
			data, _ = rootfs.ReadFile(p.tree, path.Dir(src), path.Base(src), limits.SkillFile)
		case path.Base(dest) == skill.File:
			data = p.skillTexts[dest]
		}
		mayRefer := bytes.Contains(data, []byte("../")) || (moved || displaced) && (bytes.Contains(data, []byte("](")) || bytes.Contains(data, []byte("PLUGIN_ROOT")))
		if mayRefer && utf8.Valid(data) {
			r.repair(dest, string(data), extension == ".md")
		}
	}
}

func (r *relocator) repair(dest, content string, markdown bool) {
	var out strings.Builder
	var repaired int
	var broken []string
	done, start := 0, 0
	if path.Base(dest) == skill.File {
		// The frontmatter has been checked, and stays as it is.
		if doc, err := skill.Parse([]byte(content)); err == nil {
			start = len(content) - len(doc.Body())
		}
	}
	for line := range strings.Lines(content[start:]) {
		offset := start
		start += len(line)
		if !strings.Contains(line, "../") && !strings.Contains(line, "](") && !strings.Contains(line, "PLUGIN_ROOT") {
			continue
		}
		for _, match := range reference().FindAllStringSubmatchIndex(line, -1) {
			if match[2] < 0 {
				match = match[4:]
			}
			fromRoot, written := strings.Contains(line[match[2]:match[3]], "PLUGIN_ROOT"), line[match[4]:match[5]]
			if !strings.HasSuffix(written, "..") {
				written = strings.TrimRight(written, ".")
			}
			if !fromRoot && !markdown {
				continue
			}
			switch mended, ok := r.follow(dest, written, fromRoot); {
			case !ok && len(broken) < 5 && !slices.Contains(broken, written):
				broken = append(broken, written)
			case ok && mended != written:
				out.WriteString(content[done:offset+match[4]] + mended)
				done, repaired = offset+match[4]+len(written), repaired+1
			}
		}
	}
	if out.WriteString(content[done:]); repaired > 0 && limits.SkillFile.Check(int64(out.Len())) == nil {
		r.files[dest].From, r.files[dest].Data = "", []byte(out.String())
		r.warn(CodeReferenceRepaired, dest, "updated %s, because files have moved", text.Count(repaired, "path"))
	}
	if len(broken) > 0 {
		r.warn(CodeReferenceBroken, dest, "refers to %s, which the package does not hold", text.Literals(broken, "and"))
	}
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
		if _, known := r.sources[path.Join(newDir, name)]; known || r.files[path.Join(newDir, name)] != nil || r.underUnfetched(target) {
			return written, true
		}
		resolved, info := r.find(".", target)
		if place = r.placeOfSource(resolved); place == "" {
			return written, info == nil
		}
		if resolved != target && newDir == relative(r.root, oldDir) && r.placeOf(relative(r.root, target)) == relative(r.root, target) {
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

func (r *relocator) underUnfetched(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if r.unfetched(name) {
			return true
		}
	}
	return false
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
