package skill

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"gopkg.in/yaml.v3"

	"github.com/agentpkg/agentpkg/schemas"
)

// The longest that each field may be, in characters.
const (
	MaxName          = 64
	MaxDescription   = 1024
	maxCompatibility = 500
)

// The codes that this package reports.
const (
	CodeFrontmatter  schemas.Code = "skill-frontmatter"
	CodeName         schemas.Code = "skill-name"
	CodeDescription  schemas.Code = "skill-description"
	CodeField        schemas.Code = "skill-field"
	CodeUnknownField schemas.Code = "skill-unknown-field"
)

// Diagnose turns an error from Parse into a diagnostic about the file at path.
func Diagnose(path string, err error) schemas.Diagnostic {
	d := schemas.Diagnostic{Severity: schemas.Error, Code: CodeFrontmatter, Path: path, Message: err.Error()}
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		d.Line, d.Message, d.Hint = syntax.Line, schemas.Excerpt(syntax.Err.Error()), syntax.Hint
	}
	return d
}

// CheckName says which rule a skill's name breaks, as a clause about it.
func CheckName(name string) error {
	name = norm.NFKC.String(name)
	length := utf8.RuneCountInString(name)
	switch {
	case length == 0:
		return errors.New("is empty")
	case length > MaxName:
		return fmt.Errorf("has %d characters, over the limit of %d", length, MaxName)
	case name != strings.ToLower(name):
		return errors.New("has capital letters")
	case name[0] == '-' || name[len(name)-1] == '-':
		return errors.New("starts or ends with a hyphen")
	case strings.Contains(name, "--"):
		return errors.New("has two hyphens in a row")
	}
	for _, r := range name {
		if r != '-' && !isNameCharacter(r) {
			return fmt.Errorf("holds %q, which is not a letter, digit or hyphen", r)
		}
	}
	return nil
}

// isNameCharacter admits marks, without which Hindi or Thai cannot be spelt.
func isNameCharacter(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }

// Slug returns the valid name nearest to s, or "" when s has no letter or digit.
func Slug(s string) string {
	words := strings.FieldsFunc(norm.NFKC.String(strings.ToLower(norm.NFKC.String(s))), func(r rune) bool { return !isNameCharacter(r) })
	slug := []rune(strings.Join(words, "-"))
	return strings.TrimRight(string(slug[:min(len(slug), MaxName)]), "-")
}

// SameName compares names however their accents are composed, which differs
// between editors and file systems.
func SameName(a, b string) bool { return a == b || norm.NFKC.String(a) == norm.NFKC.String(b) }

// Check applies the Agent Skills rules to the skill in the named folder. The
// path is only for messages. Any Error makes the skill invalid.
func (d *Document) Check(path, folder string) []schemas.Diagnostic {
	r := report{Document: d, path: path}
	switch name := d.Name(); {
	case name == "":
		r.add(schemas.Error, CodeName, "name", "is required, as text", fmt.Sprintf("add `name: %s`", Slug(folder)))
	case CheckName(name) != nil:
		r.add(schemas.Error, CodeName, "name", fmt.Sprintf("is `%s`, which %v", name, CheckName(name)), fmt.Sprintf("name the skill and its folder `%s`", Slug(name)))
	case !SameName(name, folder):
		r.add(schemas.Error, CodeName, "name", fmt.Sprintf("is `%s`, but the folder is `%s`", name, folder), "give the skill and its folder the same name")
	}
	r.description()
	r.optionalFields()
	return schemas.Abridge(r.found)
}

// UnknownFields warns of each field that Agent Skills does not define. Clients
// tolerate these, but the reference validator refuses them.
func (d *Document) UnknownFields(path string) []schemas.Diagnostic {
	r := report{Document: d, path: path}
	known := []string{"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
	for i := 0; i < len(d.fields); i += 2 {
		if field := d.fields[i].Value; !slices.Contains(known, field) {
			r.add(schemas.Warning, CodeUnknownField, field, "is not an Agent Skills field", "move it under `metadata`, unless a client that you target reads it here")
		}
	}
	return schemas.Abridge(r.found)
}

type report struct {
	*Document
	path  string
	found []schemas.Diagnostic
}

func (r *report) add(severity schemas.Severity, code schemas.Code, field, rule, hint string) {
	r.found = append(r.found, schemas.Diagnostic{
		Severity: severity, Code: code, Path: r.path, Line: max(r.Line(field), 1), Message: "`" + field + "` " + rule, Hint: hint,
	})
}

func (r *report) description() {
	_, value := lookup(r.fields, "description")
	switch length := utf8.RuneCountInString(r.Description()); {
	case value != nil && value.Kind != yaml.ScalarNode:
		r.add(schemas.Error, CodeDescription, "description", "must be text, not a list or map", "put the value in double quotes")
	case length == 0:
		r.add(schemas.Error, CodeDescription, "description", "is required", "say what the skill does and when to use it")
	case length > MaxDescription:
		r.add(schemas.Error, CodeDescription, "description", fmt.Sprintf("has %d characters, over the limit of %d", length, MaxDescription), "move the detail into the body")
	case value.Style == 0 && value.LineComment != "":
		r.add(schemas.Warning, CodeDescription, "description", "ends at ` #`, which starts a comment in YAML", "put the value in double quotes to keep the rest")
	}
}

func (r *report) optionalFields() {
	for _, field := range []string{"license", "compatibility", "allowed-tools"} {
		if _, value := lookup(r.fields, field); value != nil && !isText(value) {
			r.add(schemas.Warning, CodeField, field, "should be one string", "write it as text on one line")
		}
	}
	if _, value := lookup(r.fields, "compatibility"); isText(value) {
		if length := utf8.RuneCountInString(value.Value); length == 0 || length > maxCompatibility {
			r.add(schemas.Warning, CodeField, "compatibility", fmt.Sprintf("should have 1 to %d characters, not %d", maxCompatibility, length), "shorten it, or remove the field")
		}
	}
	if _, value := lookup(r.fields, "metadata"); value != nil {
		notString := func(node *yaml.Node) bool { return unalias(node).Tag != "!!str" }
		if value.Kind != yaml.MappingNode || slices.ContainsFunc(value.Content, notString) {
			r.add(schemas.Warning, CodeField, "metadata", "should map strings to strings", "put each value in quotes, and flatten lists and maps")
		}
	}
	seen := make(map[string]bool, len(r.fields)/2)
	for i := 0; i < len(r.fields); i += 2 {
		field := r.fields[i].Value
		if seen[field] {
			r.add(schemas.Warning, CodeField, field, "is given twice, and the last one counts", "remove one")
		}
		seen[field] = true
	}
}
