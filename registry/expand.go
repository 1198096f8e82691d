package registry

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/agentpkg/agentpkg/internal/placeholder"
)

// anyPlaceholder matches ${NAME}, ${NAME:-default}, $ARGUMENTS[0], $NAME and {baseDir}.
var anyPlaceholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\$\{([\w.-]+)(?::-[^{}]*)?\}|\$(ARGUMENTS\[\d+\]|\w+)|\{(baseDir)\})`)
})

// Expand fills in the variables for a skill's folder, its plugin's root and data,
// and ${user_config.NAME}. It leaves $ARGUMENTS, for a client that fills that in.
func (s *Snapshot) Expand(skill *Skill, text string) string { return s.fill(skill, text, nil) }

// fill works in one pass, so a value is never taken for a placeholder. Arguments
// that the text has no place for go at its end. Nothing is ever run.
func (s *Snapshot) fill(skill *Skill, text string, arguments *string) string {
	if arguments == nil && !strings.Contains(text, "$") && !strings.Contains(text, "{baseDir}") {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	placed := false
	for {
		i := strings.IndexAny(text, "${")
		if i < 0 {
			break
		}
		out.WriteString(text[:i])
		text = text[i:]
		value, length := text[:1], 1
		if text[0] == '{' && !strings.HasPrefix(text, "{baseDir}") {
			out.WriteByte('{') // Code is full of braces, which are spared the pattern.
			text = text[1:]
			continue
		}
		if match := anyPlaceholder().FindStringSubmatch(text[:min(len(text), 256)]); match != nil {
			name := cmp.Or(match[1:]...)
			if argument, ok := argumentFor(name, arguments); ok {
				value, length, placed = argument, len(match[0]), true
			} else if variable, ok := s.variable(skill, name); ok {
				value, length = variable, len(match[0])
			}
		}
		out.WriteString(value)
		text = text[length:]
	}
	out.WriteString(text)
	if arguments != nil && *arguments != "" && !placed {
		return strings.TrimRight(out.String(), "\r\n") + "\n\nARGUMENTS: " + *arguments + "\n"
	}
	return out.String()
}

func argumentFor(name string, arguments *string) (string, bool) {
	index, ok := strings.CutPrefix(name, "ARGUMENTS")
	switch {
	case !ok || arguments == nil || index != "" && index[0] != '[':
		return "", false
	case index == "":
		return *arguments, true
	}
	words := strings.Fields(*arguments)
	if i, err := strconv.Atoi(strings.Trim(index, "[]")); err == nil && i < len(words) {
		return words[i], true
	}
	return "", true
}

func (s *Snapshot) variable(skill *Skill, name string) (value string, ok bool) {
	key, isSetting := strings.CutPrefix(name, "user_config.")
	switch {
	case name == "SKILL_DIR" || name == "CLAUDE_SKILL_DIR" || name == "baseDir":
		value = skill.Dir
	case placeholder.IsRoot(name):
		value = skill.boundary()
	case placeholder.IsData(name) && skill.Plugin != nil:
		value = skill.Plugin.DataDir()
	case isSetting && skill.Plugin != nil:
		return s.setting(skill.Plugin, key)
	}
	return value, value != ""
}

// setting returns the user's value for a plugin's variable, or else its default.
func (s *Snapshot) setting(plugin *Plugin, key string) (value string, ok bool) {
	for _, declared := range plugin.MCP.Variables {
		if strings.EqualFold(declared.Name, key) {
			if declared.Secret {
				return "", false
			}
			key, value = declared.Name, declared.Default
		}
	}
	if s.config.Variable != nil {
		if own, ok := s.config.Variable(plugin, key); ok {
			return own, true
		}
	}
	return value, value != ""
}
