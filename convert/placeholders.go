package convert

import (
	"strings"

	"github.com/agentpkg/agentpkg/internal/placeholder"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

const (
	rootTemplate    = "${" + mcpconfig.PluginRoot + "}"
	dataTemplate    = "${" + mcpconfig.PluginData + "}"
	projectTemplate = "${" + mcpconfig.ProjectDir + "}"
)

// translate rewrites every vendor's placeholders as ${NAME} or ${NAME:-default}.
// With bare set, $NAME is one too. Any other text stays as it is.
func translate(value string, bare bool) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(value, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		inner, rest := cutPlaceholder(after, bare)
		if template, ok := templateFor(inner); ok {
			out.WriteString(template)
			value = rest
		} else {
			out.WriteByte('$')
			value = after
		}
	}
}

// cutPlaceholder splits what follows a "$". A default may hold one more placeholder.
func cutPlaceholder(s string, bare bool) (inner, rest string) {
	if !strings.HasPrefix(s, "{") {
		end := 0
		for bare && end < len(s) && isWordByte(s[end]) {
			end++
		}
		return s[:end], s[end:]
	}
	for i, depth := 1, 1; i < len(s) && depth <= 2; i++ {
		switch s[i] {
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return s[1:i], s[i+1:]
			}
		}
	}
	return "", s
}

func templateFor(inner string) (string, bool) {
	name, fallback, hasDefault := strings.Cut(inner, ":-")
	name = strings.TrimPrefix(name, "env:")
	switch {
	case placeholder.IsRoot(name):
		return rootTemplate, true
	case placeholder.IsData(name):
		return dataTemplate, true
	}
	switch name {
	case "CLAUDE_PROJECT_DIR", "workspaceFolder", "workspacePath", "workspaceRoot", "PWD", mcpconfig.ProjectDir:
		return projectTemplate, true
	case "/", "pathSeparator":
		return "/", true
	case "userHome":
		name = "HOME"
	}
	for _, prefix := range []string{"user_config.", "input:"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok && rest != "" {
			name = variableName(rest)
		}
	}
	if strings.ContainsAny(fallback, "{}") {
		// A template has no room for a default that is itself one.
		fallback, hasDefault = "", false
	}
	return mcpconfig.Reference{Name: name, Default: fallback, HasDefault: hasDefault}.String(), mcpconfig.IsVariableName(name)
}

// variableName returns the nearest name that a template can refer to.
func variableName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r < 0x80 && isWordByte(byte(r)) {
			return r
		}
		return '_'
	}, name)
	if !mcpconfig.IsVariableName(name) {
		return "_" + name
	}
	return name
}

func isWordByte(b byte) bool {
	return b == '_' || b >= '0' && b <= '9' || b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z'
}
