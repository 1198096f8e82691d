package skill

import (
	"errors"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
)

// ParseLenient is Parse for files that were written for forgiving readers. A
// value that is not YAML, such as "Use when: x" or "[a] [b]", is taken as the
// text it looks like, and so is a description that reads as a list or a map.
// It returns the repaired document and the fields that it changed; the lines of
// every other field stay as they are, unless they end in bare carriage returns.
func ParseLenient(data []byte) (doc *Document, quoted []string, err error) {
	raw, err := splitLenient(data)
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
	repaired, quoted := raw.mend(raw.frontmatter, 0)
	if mended, mendErr := raw.with(repaired); mendErr == nil && len(quoted) > 0 {
		return mended, quoted, nil
	}
	return doc, nil, err
}

// BodyOf returns the body that [ParseLenient] would find, without the cost of
// reading the fields. It is "" for a file with no frontmatter.
func BodyOf(data []byte) string {
	if d, err := splitLenient(data); err == nil {
		return d.body
	}
	return ""
}

func splitLenient(data []byte) (*Document, error) {
	d, err := split(data)
	if errors.Is(err, errCarriageReturns) {
		return split([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text.Decode(data)))))
	}
	return d, err
}

// maxMendDepth is how far into nested maps a repair goes before it quotes the rest.
const maxMendDepth = 3

// mend rewrites each field of a block map that is not YAML, and returns their keys.
func (d *Document) mend(block string, depth int) (string, []string) {
	var out strings.Builder
	var changed []string
	for _, field := range splitFields(block) {
		head, value, _ := strings.Cut(field, ":")
		key := strings.TrimSpace(head)
		isText := depth == 0 && key == "description"
		if !startsField(field) || d.isField(field, key, isText) {
			out.WriteString(field)
			continue
		}
		changed = append(changed, key)
		if first, nested, _ := strings.Cut(value, "\n"); strings.TrimSpace(first) == "" && !isText && depth < maxMendDepth {
			nested, _ = d.mend(withoutTabs(nested), depth+1)
			if mended := head + ":" + first + "\n" + nested; d.isField(mended, key, false) {
				out.WriteString(mended)
				continue
			}
		}
		value, comments := cutComments(value)
		out.WriteString(head + ": " + scalar(asWritten(value)) + d.newline() + comments)
	}
	return out.String(), changed
}

// splitFields cuts a block map before each "key:" that is indented like the first.
func splitFields(block string) []string {
	var fields []string
	start, offset, indent := 0, 0, -1
	for line := range strings.Lines(block) {
		depth := len(line) - len(strings.TrimLeft(line, " \t"))
		if startsField(line) && (indent < 0 || depth == indent) {
			fields = append(fields, block[start:offset])
			start, indent = offset, depth
		}
		offset += len(line)
	}
	return append(fields, block[start:])
}

// startsField tells a key from prose, a list item, a comment and a URL.
func startsField(lines string) bool {
	key, value, found := strings.Cut(strings.TrimLeft(lines, " \t"), ":")
	key = strings.TrimRight(key, " ")
	return found && key != "" && !strings.ContainsAny(key, " \t\r\n#<>\"'[]{}") && !strings.HasPrefix(value, "//")
}

// isField reports whether the lines are valid YAML for that key.
func (d *Document) isField(lines, key string, isText bool) bool {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(lines), &root); err != nil {
		// An alias is valid beside the field that holds its anchor.
		anchor, unknown := strings.CutPrefix(err.Error(), "yaml: unknown anchor '")
		anchor, _, _ = strings.Cut(anchor, "'")
		return unknown && strings.Contains(d.frontmatter, "&"+anchor)
	}
	if len(root.Content) == 0 {
		return false
	}
	_, value := lookup(root.Content[0].Content, key)
	return value != nil && (!isText || value.Kind == yaml.ScalarNode)
}

// withoutTabs indents with spaces, as YAML demands.
func withoutTabs(block string) string {
	var out strings.Builder
	for line := range strings.Lines(block) {
		content := strings.TrimLeft(line, "\t")
		out.WriteString(strings.Repeat("  ", len(line)-len(content)) + content)
	}
	return out.String()
}

// cutComments splits off the blank lines and comments that end a field.
func cutComments(value string) (rest, comments string) {
	lines := slices.Collect(strings.Lines(value))
	end := len(lines)
	for end > 1 && (lines[end-1][0] == '#' || strings.Trim(lines[end-1], " \r\n") == "") {
		end--
	}
	return strings.Join(lines[:end], ""), strings.Join(lines[end:], "")
}

// asWritten returns a value's text on one line, without the quotes or the block
// mark that failed only for what they enclose.
func asWritten(value string) string {
	first, rest, _ := strings.Cut(value, "\n")
	if slices.Contains([]string{">", ">-", ">+", "|", "|-", "|+"}, strings.TrimSpace(first)) {
		value = rest
	}
	value = text.OneLine(value)
	if len(value) >= 2 && value[0] == value[len(value)-1] && (value[0] == '"' || value[0] == '\'') {
		return value[1 : len(value)-1]
	}
	return value
}
