package source

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/agentpkg/agentpkg/install/source/internal/gitconf"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
)

// ignores holds what is needed to say whether git ignores a path in a folder.
type ignores struct {
	top    string   // the repository's working folder, or else the folder itself
	folder []string // the way from top to the folder
	global []gitignore.Pattern
}

func (f *Fetcher) newIgnores(dir string) *ignores {
	if resolved, err := rootfs.RealPath(dir); err == nil {
		dir = resolved
	}
	rules, config := &ignores{top: dir}, gitconf.Config{}
	if client, err := f.network(); err == nil {
		config = gitconf.Config{Env: client.Config.Env, Settings: slices.Clone(client.Config.Settings)}
	}
	var excluded []gitignore.Pattern
	if top, within, ok := workTree(dir); ok {
		rules.top, rules.folder = top, strings.FieldsFunc(within, func(r rune) bool { return r == '/' })
		_, common := gitDirs(top)
		_ = config.Include(filepath.Join(common, "config")) // The other rules still apply.
		excluded = readPatterns(filepath.Join(common, "info", "exclude"), nil)
	}
	global := cmp.Or(config.Path(config.Get("core", "excludesfile")), config.UserFile("ignore"))
	rules.global = append(readPatterns(global, nil), excluded...)
	return rules
}

// match reports whether git ignores name. What an ignored folder holds stays ignored.
func (r *ignores) match(name string, isDir bool) bool {
	elements := slices.Concat(r.folder, strings.Split(name, "/"))
	patterns, dir := slices.Clone(r.global), r.top
	for i, element := range elements {
		patterns = append(patterns, readPatterns(filepath.Join(dir, ".gitignore"), elements[:i])...)
		if gitignore.NewMatcher(patterns).Match(elements[:i+1], isDir || i < len(elements)-1) {
			return true
		}
		dir = filepath.Join(dir, element)
	}
	return false
}

func readPatterns(file string, domain []string) []gitignore.Pattern {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > limits.JSONFile.Max {
		return nil
	}
	data, _ := os.ReadFile(file)
	var patterns []gitignore.Pattern
	for line := range strings.Lines(string(text.Decode(data))) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, domain))
		}
	}
	return patterns
}
