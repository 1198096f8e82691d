package mcpconfig

import "strings"

// The names that the client supplies. The first two are the specification's;
// ProjectDir exists only in extended servers.
const (
	PluginRoot = "PLUGIN_ROOT"
	PluginData = "PLUGIN_DATA"
	ProjectDir = "PROJECT_DIR"
)

// IsSupplied reports whether a name's value comes from the client, not from the user.
func IsSupplied(name string) bool {
	return name == PluginRoot || name == PluginData || name == ProjectDir
}

// A Reference is one ${NAME} or ${NAME:-default} in a template. A name is made
// of ASCII letters, digits and "_", and does not start with a digit.
type Reference struct {
	Name       string
	Default    string
	HasDefault bool
}

// String returns the reference as it is written.
func (r Reference) String() string {
	if r.HasDefault {
		return "${" + r.Name + ":-" + r.Default + "}"
	}
	return "${" + r.Name + "}"
}

// Expand replaces each reference with what value returns for it, in one pass:
// a replacement is never scanned again. Any other text stays as it is.
func Expand(template string, value func(Reference) string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(template, "${")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		reference, rest, ok := cutReference(after)
		if ok {
			out.WriteString(value(reference))
			template = rest
		} else {
			out.WriteString("${")
			template = after
		}
	}
}

// cutReference reads what follows "${". A default cannot hold another reference.
func cutReference(s string) (reference Reference, rest string, ok bool) {
	end := strings.IndexAny(s, "{}")
	if end < 0 || s[end] == '{' {
		return Reference{}, "", false
	}
	reference.Name, reference.Default, reference.HasDefault = strings.Cut(s[:end], ":-")
	return reference, s[end+1:], IsVariableName(reference.Name)
}

// IsVariableName reports whether a template can refer to name.
func IsVariableName(name string) bool {
	for i, r := range name {
		if r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return name != ""
}

// References returns the references in a template, in order.
func References(template string) []Reference {
	var references []Reference
	Expand(template, func(r Reference) string {
		references = append(references, r)
		return ""
	})
	return references
}
