package skill

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

// OriginKey is the metadata key that, with the value OriginCommand, marks a
// skill that was converted from a command.
const (
	OriginKey     = "agentpkg-origin"
	OriginCommand = "command"
)

// lookup finds a key among keys and values in turn. The last of several wins.
func lookup(fields []*yaml.Node, name string) (key, value *yaml.Node) {
	for i := len(fields) - 2; i >= 0; i -= 2 {
		if fields[i].Value == name {
			return fields[i], unalias(fields[i+1])
		}
	}
	return nil, nil
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// isText reports whether a node is a scalar other than null. Numbers count: they
// are read as written, so that version 1.10 does not become 1.1.
func isText(node *yaml.Node) bool {
	return node != nil && node.Kind == yaml.ScalarNode && node.Tag != "!!null"
}

// Has reports whether the frontmatter has the field.
func (d *Document) Has(field string) bool { return d.Line(field) > 0 }

// Line returns the line of the file on which a field starts, or 0.
func (d *Document) Line(field string) int {
	if key, _ := lookup(d.fields, field); key != nil {
		return key.Line + 1
	}
	return 0
}

// Text returns a scalar field without surrounding space, or "".
func (d *Document) Text(field string) string {
	if _, value := lookup(d.fields, field); isText(value) {
		return strings.TrimSpace(value.Value)
	}
	return ""
}

// Name returns the name field.
func (d *Document) Name() string { return d.Text("name") }

// Description returns the description field.
func (d *Document) Description() string { return d.Text("description") }

// Bool returns a field that says true, false, yes, no, on or off, quoted or not.
func (d *Document) Bool(field string) (value, ok bool) {
	switch strings.ToLower(d.Text(field)) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// List returns the scalars of a list field. A lone scalar is a list of one.
func (d *Document) List(field string) []string {
	_, value := lookup(d.fields, field)
	if value == nil {
		return nil
	}
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	var list []string
	for _, item := range items {
		// Aliases are not followed here: many to one long text would multiply it.
		if isText(item) && strings.TrimSpace(item.Value) != "" {
			list = append(list, strings.TrimSpace(item.Value))
		}
	}
	return list
}

// Metadata returns the scalar members of the metadata field.
func (d *Document) Metadata() map[string]string {
	_, value := lookup(d.fields, "metadata")
	if value == nil || value.Kind != yaml.MappingNode {
		return nil
	}
	metadata := map[string]string{}
	for i := 0; i+1 < len(value.Content); i += 2 {
		if member := unalias(value.Content[i+1]); isText(member) {
			metadata[value.Content[i].Value] = member.Value
		}
	}
	return metadata
}

// AllowedTools returns the allowed-tools field, whether it is a list or text
// separated by spaces or commas. "Bash(git add, git rm)" is one tool.
func (d *Document) AllowedTools() []string {
	var tools []string
	for _, item := range d.List("allowed-tools") {
		depth, start := 0, 0
		for i, r := range item + " " {
			switch {
			case r == '(':
				depth++
			case r == ')':
				depth = max(depth-1, 0)
			case i == len(item) || depth == 0 && (r == ',' || unicode.IsSpace(r)):
				if start < i {
					tools = append(tools, item[start:i])
				}
				start = i + len(string(r))
			}
		}
	}
	return tools
}

// JSON returns every field as a JSON object, with YAML's own types.
func (d *Document) JSON() (json.RawMessage, error) {
	fields := map[string]any{}
	if err := yaml.Unmarshal([]byte(d.frontmatter), &fields); err != nil {
		return nil, yamlError(err)
	}
	encoded, err := json.Marshal(fields)
	if err != nil {
		return nil, fmt.Errorf("the frontmatter has no JSON form: %w", err)
	}
	return encoded, nil
}

// ArgumentHint returns the argument-hint field as text, even where "[file]" reads as a list.
func (d *Document) ArgumentHint() string {
	const field = "argument-hint"
	if hint := d.Text(field); hint != "" || !d.Has(field) {
		return hint
	}
	return "[" + strings.Join(d.List(field), ", ") + "]"
}
