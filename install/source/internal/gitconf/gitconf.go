// Package gitconf reads the user's git configuration without the git program:
// the system and global files with their includes, then the environment.
package gitconf

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/gcfg"

	"github.com/agentpkg/agentpkg/internal/text"
)

// maxIncludeDepth is git's own bound.
const maxIncludeDepth = 10

// A Setting is one line of configuration. Section and Key are in lower case.
type Setting struct{ Section, Subsection, Key, Value string }

// Config is every setting, in the order in which git reads them.
type Config struct {
	Env      Env
	Settings []Setting
}

// Load reads the configuration that applies outside any repository.
func Load(env Env) (*Config, error) {
	c := &Config{Env: env}
	var files []string
	if !isTrue(env.Get("GIT_CONFIG_NOSYSTEM")) {
		files = append(files, c.systemFile())
	}
	if global, ok := env.lookup("GIT_CONFIG_GLOBAL"); ok {
		files = append(files, global)
	} else {
		files = append(files, c.UserFile("config"), c.Path("~/.gitconfig"))
	}
	for _, file := range files {
		if err := c.Include(file); err != nil {
			return nil, err
		}
	}
	count, _ := strconv.Atoi(env.Get("GIT_CONFIG_COUNT"))
	for i := range min(count, len(env)) {
		c.set(env.Get(fmt.Sprint("GIT_CONFIG_KEY_", i)), env.Get(fmt.Sprint("GIT_CONFIG_VALUE_", i)))
	}
	return c, nil
}

func (c *Config) systemFile() string {
	if file, ok := c.Env.lookup("GIT_CONFIG_SYSTEM"); ok {
		return file
	}
	if programs := c.Env.Get("ProgramFiles"); programs != "" {
		return filepath.Join(programs, "Git", "etc", "gitconfig")
	}
	return "/etc/gitconfig"
}

// UserFile returns the place of a file in git's XDG folder.
func (c *Config) UserFile(name string) string {
	if dir := c.Env.Get("XDG_CONFIG_HOME"); dir != "" {
		return filepath.Join(dir, "git", name)
	}
	return c.Path("~/.config/git/" + name)
}

// Path expands a leading ~/. It returns "" when that needs a home and there is none.
func (c *Config) Path(name string) string {
	rest, inHome := strings.CutPrefix(name, "~/")
	if !inHome {
		return name
	} else if c.Env.Home() == "" {
		return ""
	}
	return filepath.Join(c.Env.Home(), rest)
}

func (c *Config) set(name, value string) {
	first, last := strings.Index(name, "."), strings.LastIndex(name, ".")
	if first > 0 {
		c.Settings = append(c.Settings, Setting{strings.ToLower(name[:first]), name[min(first+1, last):last], strings.ToLower(name[last+1:]), value})
	}
}

// Include adds a file's settings. As in git, a file that cannot be read has none.
func (c *Config) Include(file string) error { return c.include(file, 0) }

func (c *Config) include(file string, depth int) error {
	data, err := os.ReadFile(file)
	if err != nil || depth > maxIncludeDepth {
		return nil //nolint:nilerr // See Include.
	}
	settings, err := Parse(data)
	if err != nil {
		// The parser is stricter than git, for example about backslashes in an alias.
		if c.askGit(file) == nil {
			return nil
		}
		return fmt.Errorf("git configuration %s: %w", file, err)
	}
	for _, setting := range settings {
		c.Settings = append(c.Settings, setting)
		if setting.Section == "include" && setting.Key == "path" {
			included := c.Path(setting.Value)
			if !filepath.IsAbs(included) {
				included = filepath.Join(filepath.Dir(file), included)
			}
			if err := c.include(included, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Config) askGit(file string) error {
	command, err := c.Env.Command(context.Background(), "git", "config", "--file", file, "--includes", "--list", "-z")
	if err != nil {
		return err
	}
	output, err := command.Output()
	for record := range strings.SplitSeq(string(output), "\x00") {
		name, value, _ := strings.Cut(record, "\n")
		c.set(name, value)
	}
	return err
}

// Parse reads one file in git's configuration syntax, and follows no includes.
func Parse(data []byte) ([]Setting, error) {
	var settings []Setting
	err := gcfg.ReadWithCallback(bytes.NewReader(text.Decode(data)), func(section, subsection, key, value string, blank bool) error {
		if blank {
			value = "true"
		}
		if key != "" {
			settings = append(settings, Setting{strings.ToLower(section), subsection, strings.ToLower(key), value})
		}
		return nil
	})
	return settings, err
}

// Get returns the last value of section.key, or "".
func (c *Config) Get(section, key string) string {
	for _, setting := range slices.Backward(c.Settings) {
		if setting.Section == section && setting.Subsection == "" && setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// HTTP returns the values of http.key and http.<url>.key that apply to target,
// the most specific last.
func (c *Config) HTTP(key string, target *url.URL) []string {
	var matches []Setting
	for _, setting := range c.Settings {
		if setting.Section == "http" && setting.Key == key && (setting.Subsection == "" || covers(setting.Subsection, target)) {
			matches = append(matches, setting)
		}
	}
	slices.SortStableFunc(matches, func(a, b Setting) int { return len(a.Subsection) - len(b.Subsection) })
	values := make([]string, len(matches))
	for i, match := range matches {
		values[i] = match.Value
	}
	return values
}

func covers(pattern string, target *url.URL) bool {
	scope, err := url.Parse(pattern)
	if err != nil || scope.Scheme != target.Scheme || scope.Port() != target.Port() {
		return false
	}
	// A * stands for one label of the host's name.
	labels := func(u *url.URL) string { return strings.ReplaceAll(strings.ToLower(u.Hostname()), ".", "/") }
	sameHost, _ := path.Match(labels(scope), labels(target))
	prefix := strings.TrimSuffix(strings.TrimSuffix(scope.Path, "/"), ".git")
	return sameHost && (strings.HasPrefix(target.Path+"/", prefix+"/") || strings.HasPrefix(target.Path+"/", prefix+".git/"))
}

// Rewrite applies the longest url.<base>.insteadOf rule. A rule that is written
// for the location's spelling with .git counts too.
func (c *Config) Rewrite(location string) string {
	rewritten, longest := location, 0
	for _, setting := range c.Settings {
		if setting.Section != "url" || setting.Key != "insteadof" || len(setting.Value) <= longest {
			continue
		}
		if rest, ok := strings.CutPrefix(location, setting.Value); ok || setting.Value == location+".git" {
			rewritten, longest = setting.Subsection, len(setting.Value)
			if ok {
				rewritten += rest
			}
		}
	}
	return rewritten
}

func isTrue(value string) bool { return value != "" && !IsFalse(value) }

// IsFalse reports whether value is one of git's words for false.
func IsFalse(value string) bool {
	return slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(value))
}
