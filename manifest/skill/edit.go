package skill

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Set returns the document with a field set to text. A new field goes last,
// except that the name goes first.
func (d *Document) Set(field, value string) (*Document, error) { return d.set(field, scalar(value)) }

// SetBool is Set for a field that is true or false.
func (d *Document) SetBool(field string, value bool) (*Document, error) {
	return d.set(field, strconv.FormatBool(value))
}

// SetMetadata returns the document with one member of metadata set. It fails
// when metadata exists and is not a map.
func (d *Document) SetMetadata(key, value string) (*Document, error) {
	d, err := d.inBlockStyle()
	if err != nil {
		return nil, err
	}
	lines, member := d.lines(), scalar(key)+": "+scalar(value)
	field, metadata := lookup(d.fields, "metadata")
	switch {
	case field == nil:
		return d.splice(len(lines), len(lines), d.indent()+"metadata:", d.indent()+"  "+member)
	case metadata.Tag == "!!null" || metadata.Kind == yaml.MappingNode && len(metadata.Content) == 0:
		from, to := extent(lines, field)
		return d.splice(from, to, d.indent()+"metadata:", d.indent()+"  "+member)
	case metadata.Kind != yaml.MappingNode:
		return nil, &SyntaxError{field.Line + 1, errors.New("`metadata` is not a map"), "write it as indented `key: value` lines"}
	case metadata.Style == yaml.FlowStyle:
		members := slices.Clone(metadata.Content)
		if existing, _ := lookup(members, key); existing != nil {
			i := slices.Index(members, existing)
			members = slices.Delete(members, i, i+2)
		}
		block, err := blockLines(d.indent()+"  ", members)
		if err != nil {
			return nil, err
		}
		from, to := extent(lines, field)
		return d.splice(from, to, slices.Concat([]string{d.indent() + "metadata:"}, block, []string{d.indent() + "  " + member})...)
	}
	_, to := extent(lines, metadata.Content[len(metadata.Content)-2])
	from := to
	if existing, _ := lookup(metadata.Content, key); existing != nil {
		from, to = extent(lines, existing)
	}
	return d.splice(from, to, strings.Repeat(" ", metadata.Content[0].Column-1)+member)
}

// WithBody returns the document with another body.
func (d *Document) WithBody(body string) *Document {
	edited := *d
	edited.body = body
	if !strings.HasSuffix(edited.closing, "\n") {
		edited.closing += d.newline()
	}
	return &edited
}

func (d *Document) set(field, encoded string) (*Document, error) {
	d, err := d.inBlockStyle()
	if err != nil {
		return nil, err
	}
	key, _ := lookup(d.fields, field)
	lines := d.lines()
	from, to := len(lines), len(lines)
	if key != nil {
		from, to = extent(lines, key)
	} else if field == "name" {
		from, to = 0, 0
	}
	return d.splice(from, to, d.indent()+field+": "+encoded)
}

func (d *Document) lines() []string { return slices.Collect(strings.Lines(d.frontmatter)) }

func (d *Document) newline() string {
	if strings.HasSuffix(d.opening, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

func (d *Document) indent() string {
	if len(d.fields) == 0 {
		return ""
	}
	return strings.Repeat(" ", d.fields[0].Column-1)
}

// splice replaces lines [from, to) of the frontmatter.
func (d *Document) splice(from, to int, replacement ...string) (*Document, error) {
	text := strings.Join(replacement, d.newline()) + d.newline()
	return d.with(strings.Join(slices.Replace(d.lines(), from, to, text), ""))
}

// extent returns the lines that a key and its value take in a block mapping: up
// to the next line that is indented no deeper, less trailing blanks and comments.
func extent(lines []string, key *yaml.Node) (from, to int) {
	from = min(key.Line, len(lines)) - 1
	to = from + 1
	for i := to; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " ")
		depth := len(lines[i]) - len(content)
		switch {
		case strings.TrimSpace(content) == "" || content[0] == '#' && depth < key.Column:
		case depth >= key.Column || depth == key.Column-1 && !startsField(content):
			to = i + 1
		default:
			return from, to
		}
	}
	return from, to
}

// startsField tells a key from a list item or a quoted value's next line, which
// YAML lets stand as far left as the key that they belong to.
func startsField(line string) bool {
	return !strings.HasPrefix(line, "- ") && (strings.Contains(line, ": ") || strings.HasSuffix(strings.TrimSpace(line), ":"))
}

// inBlockStyle rewrites frontmatter that is one map in braces, since an edit
// works on whole lines. Any other document is returned as it is.
func (d *Document) inBlockStyle() (*Document, error) {
	if !strings.HasPrefix(strings.TrimSpace(d.frontmatter), "{") {
		return d, nil
	}
	block, err := blockLines("", d.fields)
	if err != nil {
		return nil, err
	}
	return d.splice(0, len(d.lines()), block...)
}

func blockLines(indent string, fields []*yaml.Node) ([]string, error) {
	if len(fields) == 0 {
		return nil, nil
	}
	encoded, err := yaml.Marshal(&yaml.Node{Kind: yaml.MappingNode, Content: fields})
	var lines []string
	for line := range strings.Lines(string(encoded)) {
		lines = append(lines, indent+strings.TrimSuffix(line, "\n"))
	}
	return lines, err
}

// scalar writes text on one line so that every YAML reader gets it back.
func scalar(value string) string {
	encoded, err := yaml.Marshal(value)
	if line := strings.TrimSuffix(string(encoded), "\n"); err == nil && line == value {
		return line
	}
	// Go's escapes are a subset of YAML's.
	return strconv.Quote(strings.ToValidUTF8(value, "\uFFFD"))
}

// Without returns the document without a field.
func (d *Document) Without(field string) (*Document, error) {
	d, err := d.inBlockStyle()
	for err == nil && d.Has(field) {
		key, _ := lookup(d.fields, field)
		from, to := extent(d.lines(), key)
		d, err = d.with(strings.Join(slices.Delete(d.lines(), from, to), ""))
	}
	return d, err
}
