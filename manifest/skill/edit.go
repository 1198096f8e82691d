package skill

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

// Set returns the document with a field set to text. A new field goes last,
// except that the name goes first.
func (d *Document) Set(field, value string) (*Document, error) {
	return d.set(field, textNode(value), scalar(value))
}

// SetBool is Set for a field that is true or false.
func (d *Document) SetBool(field string, value bool) (*Document, error) {
	word := strconv.FormatBool(value)
	return d.set(field, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: word}, word)
}

func (d *Document) set(field string, value *yaml.Node, encoded string) (*Document, error) {
	lines := d.lines()
	at, from, to := locate(lines, d.fields, field, len(lines))
	if at == len(d.fields) && field == "name" {
		want := slices.Concat([]*yaml.Node{textNode(field), value}, d.fields)
		return d.splice(want, 0, 0, indentOf(d.fields)+"name: "+encoded)
	}
	return d.splice(withMember(d.fields, at, field, value), from, to, indentOf(d.fields)+scalar(field)+": "+encoded)
}

// SetMetadata returns the document with one member of metadata set. It fails
// when metadata exists and is not a map.
func (d *Document) SetMetadata(key, value string) (*Document, error) {
	lines, member := d.lines(), scalar(key)+": "+scalar(value)
	at, from, to := locate(lines, d.fields, "metadata", len(lines))
	var members []*yaml.Node
	field, metadata := lookup(d.fields, "metadata")
	if metadata != nil && metadata.Kind != yaml.MappingNode && metadata.Tag != "!!null" {
		return nil, &SyntaxError{field.Line + 1, errors.New("`metadata` is not a map"), "write it as indented `key: value` lines"}
	} else if metadata != nil {
		members = metadata.Content
	}
	place, memberFrom, memberTo := locate(lines, members, key, to)
	edited := &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Content: withMember(members, place, key, textNode(value))}
	want, indent := withMember(d.fields, at, "metadata", edited), indentOf(d.fields)
	switch {
	case len(members) == 0:
		return d.splice(want, from, to, indent+"metadata:", indent+"  "+member)
	case metadata.Style != yaml.FlowStyle && metadata == d.fields[at+1]:
		return d.splice(want, memberFrom, memberTo, indentOf(members)+member)
	}
	return d.splice(want, from, to, blockLines(indent, want[at:at+2])...)
}

// Without returns the document without a field.
func (d *Document) Without(field string) (*Document, error) {
	if !d.Has(field) {
		return d, nil
	}
	var want []*yaml.Node
	for pair := range slices.Chunk(d.fields, 2) {
		if pair[0].Value != field {
			want = append(want, pair...)
		}
	}
	// A field that is given twice cannot be cut out in one piece, so the rest is written afresh.
	lines := d.lines()
	_, from, to := locate(lines, d.fields, field, len(lines))
	return d.splice(want, from, to)
}

// WithBody returns the document with another body.
func (d *Document) WithBody(body string) *Document {
	edited := *d
	edited.body = body
	if !strings.HasSuffix(edited.closing, "\n") {
		edited.closing = strings.TrimSuffix(edited.closing, "\r") + d.newline()
	}
	return &edited
}

func (d *Document) lines() []string { return slices.Collect(strings.Lines(d.frontmatter)) }

func (d *Document) newline() string {
	if strings.HasSuffix(d.opening, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func indentOf(fields []*yaml.Node) string {
	if len(fields) == 0 {
		return ""
	}
	return strings.Repeat(" ", fields[0].Column-1)
}

// locate finds a key among the fields of a block map that ends before line end.
// It returns the key's index and the lines that it and its value take, less the
// blank lines and comments that follow. A key that is absent comes last.
func locate(lines []string, fields []*yaml.Node, name string, end int) (at, from, to int) {
	key, _ := lookup(fields, name)
	if key == nil {
		return len(fields), end, end
	}
	at, to = slices.Index(fields, key), end
	if at+2 < len(fields) {
		to = min(fields[at+2].Line-1, end)
	}
	from = min(key.Line-1, to)
	for ; to > from+1; to-- {
		content := strings.TrimLeft(lines[to-1], " \t\r\n")
		if content != "" && (content[0] != '#' || len(lines[to-1])-len(content) >= key.Column) {
			break
		}
	}
	return at, from, to
}

// withMember returns keys and values in turn, with the pair at an index replaced or added.
func withMember(fields []*yaml.Node, at int, key string, value *yaml.Node) []*yaml.Node {
	return slices.Concat(fields[:at], []*yaml.Node{textNode(key), value}, fields[min(at+2, len(fields)):])
}

// splice replaces lines [from, to) of the frontmatter, which must then hold the
// wanted fields. YAML has forms that cannot be edited by the line, such as a map
// in braces, or an anchor that another field uses: those are written out afresh.
func (d *Document) splice(want []*yaml.Node, from, to int, replacement ...string) (*Document, error) {
	try := func(from, to int, replacement []string) (*Document, error) {
		lines := d.lines()
		var frontmatter strings.Builder
		frontmatter.WriteString(strings.Join(lines[:from], ""))
		for _, line := range replacement {
			frontmatter.WriteString(line + d.newline())
		}
		edited, err := d.with(frontmatter.String() + strings.Join(lines[to:], ""))
		if err == nil && !slices.EqualFunc(edited.fields, want, sameNode) {
			return nil, &SyntaxError{2, errors.New("the frontmatter cannot be edited without changing other fields"), "write one `key: value` a line"}
		}
		return edited, err
	}
	want = rehomeAnchors(want, map[*yaml.Node]bool{})
	if edited, err := try(from, to, replacement); err == nil {
		return edited, nil
	}
	return try(0, len(d.lines()), blockLines("", want))
}

// rehomeAnchors copies nodes, moving each anchored value that is no longer among
// them to the place of its first alias.
func rehomeAnchors(nodes []*yaml.Node, defined map[*yaml.Node]bool) []*yaml.Node {
	copies := make([]*yaml.Node, len(nodes))
	for i, node := range nodes {
		if node.Kind == yaml.AliasNode && !defined[node.Alias] {
			node = node.Alias
		}
		if node.Anchor != "" {
			defined[node] = true
		}
		copies[i] = node
		if len(node.Content) > 0 {
			parent := *node
			parent.Content = rehomeAnchors(node.Content, defined)
			copies[i] = &parent
		}
	}
	return copies
}

func sameNode(a, b *yaml.Node) bool {
	isNull := a.ShortTag() == "!!null"
	return a.Kind == b.Kind && a.ShortTag() == b.ShortTag() && (isNull || a.Value == b.Value) && slices.EqualFunc(a.Content, b.Content, sameNode)
}

// blockLines encodes fields. What it cannot encode, splice finds missing.
func blockLines(indent string, fields []*yaml.Node) []string {
	var encoded strings.Builder
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(2)
	if len(fields) == 0 || encoder.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: fields}) != nil {
		return nil
	}
	var lines []string
	for line := range strings.Lines(encoded.String()) {
		lines = append(lines, indent+strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func textNode(value string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(value, "\uFFFD")}
	if !isPlain(value) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// scalar writes text on one line so that every YAML reader gets it back.
func scalar(value string) string {
	if isPlain(value) {
		return value
	}
	// Go's escapes are a subset of YAML's.
	return strconv.Quote(strings.ToValidUTF8(value, "\uFFFD"))
}

// isPlain reports text that needs no quotes in YAML 1.1 or 1.2.
func isPlain(value string) bool {
	for i, r := range value {
		if i == 0 && !unicode.IsLetter(r) || !unicode.IsPrint(r) || r == unicode.ReplacementChar {
			return false
		}
	}
	reserved := slices.ContainsFunc([]string{"", "y", "n", "yes", "no", "on", "off", "true", "false", "null"}, func(word string) bool { return strings.EqualFold(word, value) })
	return !reserved && !strings.Contains(value+" ", ": ") && !strings.Contains(value, " #") && !strings.HasSuffix(value, " ")
}
