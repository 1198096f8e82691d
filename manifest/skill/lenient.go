package skill

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
)

// ParseLenient is Parse for files that were written for forgiving readers. A
// value that is not YAML, such as "Use when: x" or "[a] [b]", is taken as the
// text it looks like, and so is a description that reads as a list or a map.
// It returns the repaired document and the fields that it quoted.
func ParseLenient(data []byte) (doc *Document, quoted []string, err error) {
	raw, err := split(data)
	if err != nil {
		return nil, nil, err
	}
	doc, err = raw.with(raw.frontmatter)
	if err == nil {
		if _, description := lookup(doc.fields, "description"); description == nil || description.Kind == yaml.ScalarNode {
			return doc, nil, nil
		}
	} else if limits.Frontmatter.Check(int64(len(raw.frontmatter))) != nil {
		return nil, nil, err
	}
	var repaired strings.Builder
	for _, field := range splitFields(raw.frontmatter) {
		key, value, found := strings.Cut(field, ":")
		if found && needsQuotes(key, field) {
			field = key + ": " + scalar(unwrap(text.OneLine(value))) + raw.newline()
			quoted = append(quoted, key)
		}
		repaired.WriteString(field)
	}
	if mended, mendErr := raw.with(repaired.String()); mendErr == nil {
		return mended, quoted, nil
	}
	return doc, nil, err
}

// splitFields cuts frontmatter before each line that starts with "key:".
func splitFields(frontmatter string) []string {
	var starts []int
	offset := 0
	for line := range strings.Lines(frontmatter) {
		key, _, found := strings.Cut(line, ":")
		if offset == 0 || line[0] == '#' || found && key != "" && !strings.ContainsAny(key, " \t") {
			starts = append(starts, offset)
		}
		offset += len(line)
	}
	var fields []string
	for i, start := range starts {
		end := len(frontmatter)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		fields = append(fields, frontmatter[start:end])
	}
	return fields
}

func needsQuotes(key, field string) bool {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(field), &root); err != nil {
		return true
	}
	if len(root.Content) == 0 {
		return false // A comment.
	}
	_, value := lookup(root.Content[0].Content, key)
	return value == nil || key == "description" && value.Kind != yaml.ScalarNode
}

// unwrap drops the quotes around a value that failed only for what is inside them.
func unwrap(value string) string {
	if len(value) >= 2 && value[0] == value[len(value)-1] && slices.Contains([]byte(`"'`), value[0]) {
		return value[1 : len(value)-1]
	}
	return value
}
