package convert

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/manifest"
)

// finderIcon is where macOS keeps a folder's icon.
const finderIcon = "Icon\r"

// fold returns what a name is to a file system that ignores case and composition.
func fold(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(name)
	}
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1 // HFS+ ignores these.
		}
		return r
	}, name)
	return norm.NFC.String(strings.ToLower(strings.ToUpper(norm.NFD.String(visible))))
}

// isGit recognises .git by every name that some file system has for it.
func isGit(name string) bool {
	name, _, _ = strings.Cut(fold(name), ":")
	name = strings.TrimRight(name, ". ")
	return name == ".git" || name == "git~1"
}

func insideGit(name string) bool {
	for element := range strings.SplitSeq(name, "/") {
		if isGit(element) {
			return true
		}
	}
	return false
}

// checkPath refuses a path that could mean another one, or cannot be shown.
func checkPath(dest, name string) error {
	if err := limits.CheckPath(dest); err != nil {
		return fmt.Errorf("the path %.80q is %w", dest, err)
	}
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
		return fault.WithHint(fmt.Errorf("the name %q holds a backslash, a control character or bytes that are not UTF-8", dest), "rename it")
	}
	return nil
}

// windowsRefuses reports a name that is ordinary elsewhere.
func windowsRefuses(name string) bool {
	if strings.ContainsAny(name, `<>:"|?*`) || strings.HasSuffix(name, ".") || strings.HasSuffix(name, " ") {
		return true
	}
	stem, _, _ := strings.Cut(name, ".")
	stem = strings.ToLower(strings.TrimRight(stem, " "))
	switch stem {
	case "con", "prn", "aux", "nul", "conin$", "conout$":
		return true
	}
	return (strings.HasPrefix(stem, "com") || strings.HasPrefix(stem, "lpt")) &&
		utf8.RuneCountInString(stem) == 4 && strings.ContainsAny(stem[3:], "123456789¹²³")
}

// finishFiles sorts the package, and refuses one that some system would write
// one file of over another.
func (p *planner) finishFiles() []File {
	if p.err != nil {
		return nil
	}
	p.dropEmptyLinks()
	type claim struct {
		name  string
		isDir bool
	}
	claims := make(map[string]claim, 2*len(p.files))
	claims[manifest.Namespace] = claim{manifest.Namespace, true} // For the receipt.
	files := make([]File, 0, len(p.files))
	for _, file := range slices.Sorted(maps.Keys(p.files)) {
		p.fail(checkPath(file, file))
		for name := file; name != "."; name = path.Dir(name) {
			key, this := fold(name), claim{name, name != file}
			if earlier, claimed := claims[key]; claimed {
				if earlier.name != name {
					p.fail(fault.WithHint(fmt.Errorf("`%s` and `%s` differ only in case or accents, and are one name on macOS and Windows", earlier.name, name), "rename or remove one of them"))
				} else if earlier != this {
					p.fail(fault.WithHint(fmt.Errorf("`%s` is a file, and the package needs a folder of that name", name), "rename it"))
				}
				break
			}
			claims[key] = this
			if windowsRefuses(path.Base(name)) {
				p.warn(CodeFileName, name, "is a name that Windows does not allow, so the plugin cannot be installed there")
			}
		}
		p.files[file].Path = file
		files = append(files, *p.files[file])
	}
	return files
}

// dropEmptyLinks removes links to folders without files, which a package lacks.
func (p *planner) dropEmptyLinks() {
	var links []string
	for name, f := range p.files {
		if f.Link != "" {
			links = append(links, name)
		}
	}
	if len(links) == 0 {
		return
	}
	filled := map[string]bool{".": true}
	for name, f := range p.files {
		for ; f.Link == "" && !filled[name]; name = path.Dir(name) {
			filled[name] = true
		}
	}
	// A folder that holds only links is filled by those that lead somewhere.
	slices.Sort(links)
	for range 2 {
		links = slices.DeleteFunc(links, func(name string) bool {
			leads := filled[path.Join(path.Dir(name), p.files[name].Link)]
			for ; leads && !filled[name]; name = path.Dir(name) {
				filled[name] = true
			}
			return leads
		})
	}
	for _, name := range links {
		delete(p.files, name)
		p.warn(CodeFileSkipped, name, "is a link to an empty folder, and is left out")
	}
}
