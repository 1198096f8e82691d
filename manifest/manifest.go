package manifest

import (
	"encoding/json"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/schemas"
)

// File is the manifest's name in a package.
const File = "plugin.json"

// Namespace is agentpkg's key under extensions, and its folder in a package.
const Namespace = "dev.agentpkg"

// A Manifest is the content of plugin.json.
type Manifest struct {
	Name        string   `json:"name"`
	Version     string   `json:"version,omitempty"`
	Description string   `json:"description,omitempty"`
	Author      *Author  `json:"author,omitempty"`
	Homepage    string   `json:"homepage,omitempty"`
	Repository  string   `json:"repository,omitempty"`
	License     string   `json:"license,omitempty"`
	Keywords    []string `json:"keywords,omitempty"`
	// Extensions holds each client's data by namespace, unread.
	Extensions map[string]json.RawMessage `json:"extensions,omitempty"`
}

// Author is who wrote a plugin.
type Author struct {
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
	URL   string `json:"url,omitempty"`
}

// Marshal returns the bytes of plugin.json, with the 1.0.0 $schema.
func (m Manifest) Marshal() ([]byte, error) {
	return jsondoc.Marshal(struct {
		Schema string `json:"$schema"`
		Manifest
	}{schemas.PluginID, m})
}

// Parse reads the bytes of plugin.json. Any Error among the diagnostics rejects
// the plugin, and the manifest then holds at most a name.
func Parse(data []byte) (Manifest, []schemas.Diagnostic) {
	document := schemas.Plugin.Check(File, data)
	var diagnostics []schemas.Diagnostic
	for _, violation := range document.Violations {
		// The only two faults that section 5.2 survives.
		if place := violation.Place; len(place) == 1 && (violation.Code == schemas.CodeUnknownField || place[0] == "extensions") {
			violation.Severity = schemas.Warning
			violation.Message += "; it is ignored"
		}
		diagnostics = append(diagnostics, violation.Diagnostic)
	}
	diagnostics = schemas.Abridge(diagnostics)
	if schemas.HasErrors(diagnostics) {
		return Manifest{Name: document.Text("name")}, diagnostics
	}

	// Field by field, because encoding/json would take the unknown "Name" for "name".
	var fields map[string]json.RawMessage
	_ = jsondoc.Unmarshal(data, &fields) // The schema has vouched for the shape.
	m := Manifest{
		Name: document.Text("name"), Version: document.Text("version"), Description: document.Text("description"),
		Homepage: document.Text("homepage"), Repository: document.Text("repository"), License: document.Text("license"),
	}
	// These fail only for a field that is absent or ignored.
	_ = json.Unmarshal(fields["author"], &m.Author)
	_ = json.Unmarshal(fields["keywords"], &m.Keywords)
	_ = json.Unmarshal(fields["extensions"], &m.Extensions)
	return m, diagnostics
}

const maxName = 64

// ValidName reports whether name meets section 5.5. Such a name is also safe as
// one element of a path.
func ValidName(name string) bool { return name != "" && Slug(name) == name }

// Slug returns the valid plugin name nearest to s: s itself when it is valid,
// and "" when it has no Latin letter or digit.
func Slug(s string) string {
	var slug []byte
	for _, r := range strings.ToLower(norm.NFKD.String(s)) {
		switch {
		case r >= 'a' && r <= 'z' || r >= '0' && r <= '9':
			slug = append(slug, byte(r))
		case r >= 0x300 && r < 0x370, len(slug) == 0:
			// An accent that decomposition has split off, or a separator at the start.
		case r == '.' && slug[len(slug)-1] != '.':
			slug = append(slug, '.')
		case r != '.' && slug[len(slug)-1] != '-':
			slug = append(slug, '-')
		}
	}
	return strings.TrimRight(string(slug[:min(len(slug), maxName)]), "-.")
}
