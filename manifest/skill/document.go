// Package skill reads, checks and edits SKILL.md files.
//
// Only the name and the description can make a skill invalid. Every other field
// is kept whatever it holds, and is read in any form that people write it in.
// Lengths count characters. Names may use any script, as the reference validator
// allows: lower-case or caseless letters, digits and single inner hyphens.
//
// Edits change the lines of one field and keep every other byte, including line
// ends and a UTF-8 byte-order mark. A UTF-16 file is written back as UTF-8.
package skill

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
)

// File is the name of the file that makes a folder a skill.
const File = "SKILL.md"

const utf8BOM = "\xef\xbb\xbf"

// ErrNoFrontmatter is in the chain of the error for a file that has none.
var ErrNoFrontmatter = errors.New("the file does not start with frontmatter")

var errCarriageReturns = errors.New("its lines end in bare carriage returns, which no client reads as line ends")

// A SyntaxError says where and why frontmatter cannot be read.
type SyntaxError struct {
	Line int
	Err  error
	// Hint is the way to mend it.
	Hint string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *SyntaxError) Unwrap() error { return e.Err }

// A Document is a parsed SKILL.md. It is immutable: an edit returns a new one.
type Document struct {
	// The file is opening + frontmatter + closing + body. The opening and the
	// closing are the fence lines, the first with any byte-order mark.
	opening, frontmatter, closing, body string
	// fields holds keys and values in turn.
	fields []*yaml.Node
}

// Parse reads a SKILL.md. Every failure is a *SyntaxError.
func Parse(data []byte) (*Document, error) {
	d, err := split(data)
	if err != nil {
		return nil, err
	}
	return d.with(d.frontmatter)
}

// New returns a document that has a body and no fields yet.
func New(body string) *Document {
	fence := "---\n"
	if first, _, _ := strings.Cut(body, "\n"); strings.HasSuffix(first, "\r") {
		fence = "---\r\n"
	}
	return &Document{opening: fence, closing: fence, body: body}
}

func split(data []byte) (*Document, error) {
	if err := limits.SkillFile.Check(int64(len(data))); err != nil {
		return nil, &SyntaxError{1, err, "move detail into files beside it, and refer to them"}
	}
	decoded := text.Decode(data)
	if !bytes.HasPrefix(decoded, []byte("---")) {
		return nil, noFrontmatter()
	}
	if EndsLinesWithCR(decoded) {
		return nil, &SyntaxError{1, errCarriageReturns, "save it with LF or CRLF line ends"}
	}
	content := string(decoded)
	d, offset, start := &Document{}, 0, 0
	for line := range strings.Lines(content) {
		isFence := strings.TrimRight(line, " \t\r\n") == "---"
		end := offset + len(line)
		switch {
		case start == 0 && isFence:
			d.opening, start = content[:end], end
			if bytes.HasPrefix(data, []byte(utf8BOM)) {
				d.opening = utf8BOM + d.opening
			}
		case start == 0:
			return nil, noFrontmatter()
		case isFence:
			d.frontmatter, d.closing, d.body = content[start:offset], line, content[end:]
			return d, nil
		}
		offset = end
	}
	return nil, &SyntaxError{1, errors.New("the frontmatter is never closed"), "end it with a line that holds only `---`"}
}

// EndsLinesWithCR reports UTF-8 frontmatter with the line ends of classic Mac OS,
// which [Parse] refuses and [ParseLenient] replaces.
func EndsLinesWithCR(data []byte) bool {
	rest, isFence := bytes.CutPrefix(data, []byte("---"))
	rest = bytes.TrimLeft(rest, " \t")
	return isFence && bytes.HasPrefix(rest, []byte("\r")) && !bytes.HasPrefix(bytes.TrimLeft(rest, "\r"), []byte("\n"))
}

func noFrontmatter() error {
	return &SyntaxError{1, ErrNoFrontmatter, "make the very first line `---`, then give `name:`, `description:` and another `---`"}
}

// with returns the document that has this frontmatter in place of its own.
func (d *Document) with(frontmatter string) (*Document, error) {
	if err := limits.Frontmatter.Check(int64(len(frontmatter))); err != nil {
		return nil, &SyntaxError{1, err, "move the long text into the body"}
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(frontmatter), &root); err != nil {
		return nil, yamlError(err)
	}
	parsed := &Document{opening: d.opening, frontmatter: frontmatter, closing: d.closing, body: d.body}
	if len(root.Content) == 0 {
		return parsed, nil
	}
	if root.Content[0].Kind != yaml.MappingNode {
		return nil, &SyntaxError{2, errors.New("the frontmatter is not a set of fields"), "write one `key: value` a line, with a space after the colon"}
	}
	parsed.fields = root.Content[0].Content
	return parsed, nil
}

var yamlPosition = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^yaml: (?:line (\d+): )?`) })

func yamlError(err error) *SyntaxError {
	reason, line := err.Error(), 1
	if match := yamlPosition().FindStringSubmatch(reason); match != nil {
		reason = reason[len(match[0]):]
		if match[1] != "" {
			line, _ = strconv.Atoi(match[1])
		}
	}
	hint := "put the value in double quotes"
	switch {
	case strings.Contains(reason, "mapping values are not allowed"):
		reason = "a value holds `: ` but is not quoted"
	case strings.Contains(reason, "UTF-8"):
		hint = "save the file as UTF-8"
	case strings.Contains(reason, "tab character"):
		hint = "indent with spaces"
	}
	return &SyntaxError{line + 1, errors.New("the frontmatter is not valid YAML: " + reason), hint}
}

// Bytes returns the whole file.
func (d *Document) Bytes() []byte {
	return append([]byte(d.opening+d.frontmatter+d.closing), d.body...)
}

// Body returns the text after the frontmatter.
func (d *Document) Body() string { return d.body }
