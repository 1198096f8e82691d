package source

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/agentpkg/agentpkg/install/source/internal/gitconf"
	"github.com/agentpkg/agentpkg/internal/gitdir"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
)

// ignores holds what is needed to say whether git ignores a path in a folder.
type ignores struct {
	top     string   // the repository's working folder, or else the folder itself
	folder  []string // the way from top to the folder
	global  []gitignore.Pattern
	tracked []string // the paths from top that git tracks and that might be hidden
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
	if top, within, ok := gitdir.WorkTree(dir); ok {
		rules.top, rules.folder = top, strings.FieldsFunc(within, func(r rune) bool { return r == '/' })
		own, common := gitdir.Of(top)
		rules.tracked = trackedFiles(filepath.Join(own, "index"))
		_ = config.Include(filepath.Join(common, "config")) // The other rules still apply.
		excluded = readPatterns(filepath.Join(common, "info", "exclude"), nil)
	}
	global := cmp.Or(config.Path(config.Get("core", "excludesfile")), config.UserFile("ignore"))
	rules.global = append(readPatterns(global, nil), excluded...)
	return rules
}

// trackedFiles lists the .env files and links. It returns nothing if git's index cannot be read, so that more is hidden.
func trackedFiles(indexFile string) (names []string) {
	data, err := os.ReadFile(indexFile)
	var files index.Index
	if err != nil || index.NewDecoder(bytes.NewReader(data)).Decode(&files) != nil {
		return nil
	}
	for _, entry := range files.Entries {
		if strings.Contains(entry.Name, ".env") || entry.Mode == filemode.Symlink {
			names = append(names, entry.Name)
		}
	}
	return names
}

// match reports whether git ignores name. What an ignored folder holds stays
// ignored, and what is tracked, like a forced .env.example, never is.
func (r *ignores) match(name string, isDir bool) bool {
	elements := slices.Concat(r.folder, strings.Split(name, "/"))
	if slices.Contains(r.tracked, strings.Join(elements, "/")) {
		return false
	}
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
		line = strings.TrimRight(line, "\r\n")
		if strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, domain))
		}
	}
	return patterns
}
