package skill

import (
	"reflect"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

func fenced(frontmatter string) string { return "---\n" + frontmatter + "---\nBody\n" }

var editCases = []struct{ name, edit, before, after string }{
	{"one line", "name", "# top\nname: Old # why\n\n# next\nb: 1\n", "# top\nname: new\n\n# next\nb: 1\n"},
	{"the name goes first", "name", "b: 1\n", "name: new\nb: 1\n"},
	{"empty", "name", "", "name: new\n"},
	{"block scalar", "name", "name: |\n  a\n\n  # text\nb: 1\n", "name: new\nb: 1\n"},
	{"quoted over lines", "name", "name: \"a\nb: c\"\nd: 1\n", "name: new\nd: 1\n"},
	{"list as far left as its key", "name", "name:\n- a\n- b: c\nd: 1\n", "name: new\nd: 1\n"},
	{"indented", "name", "  name: a\n  b: 1\n", "  name: new\n  b: 1\n"},
	{"the last of two", "name", "name: a\nname: b\n", "name: a\nname: new\n"},
	{"braces", "name", "{name: a, b: [1, 2]}\n", "name: new\nb: [1, 2]\n"},
	{"anchor in use", "name", "name: &n a\nb: *n\nc: *n\n", "name: new\nb: &n a\nc: *n\n"},
	{"bool goes last", "bool", "a: |\n  x\n", "a: |\n  x\nflag: true\n"},
	{"end of document", "bool", "a: 1\n...\n", "a: 1\nflag: true\n"},
	{"no metadata", "metadata", "a: 1\n", "a: 1\nmetadata:\n  k: \"1.0\"\n"},
	{"empty metadata", "metadata", "metadata:\na: 1\n", "metadata:\n  k: \"1.0\"\na: 1\n"},
	{"new member", "metadata", "metadata:\n    x:\n    - 1\n# c\na: 1\n", "metadata:\n    x:\n    - 1\n    k: \"1.0\"\n# c\na: 1\n"},
	{"old member", "metadata", "metadata:\n  k: >\n    old\n  z: 1\n", "metadata:\n  k: \"1.0\"\n  z: 1\n"},
	{"metadata in braces", "metadata", "a:   1\nmetadata: {\"x\": {y: 1}}\n", "a:   1\nmetadata:\n  \"x\": {y: 1}\n  k: \"1.0\"\n"},
	{"metadata is an alias", "metadata", "a: &m\n  x: 1\nmetadata: *m\n", "a: &m\n  x: 1\nmetadata:\n  x: 1\n  k: \"1.0\"\n"},
	{"removal", "without", "a: 1\nmetadata: x\nb: 2\nmetadata:\n  - y\n", "a: 1\nb: 2\n"},
}

func applyEdit(d *Document, edit string) (*Document, error) {
	switch edit {
	case "name":
		return d.Set("name", "new")
	case "bool":
		return d.SetBool("flag", true)
	case "metadata":
		return d.SetMetadata("k", "1.0")
	}
	return d.Without("metadata")
}

func TestEditsChangeOnlyTheirField(t *testing.T) {
	for _, c := range editCases {
		for _, saved := range []func(string) string{
			fenced,
			func(s string) string { return utf8BOM + strings.ReplaceAll(fenced(s), "\n", "\r\n") },
		} {
			d, err := Parse([]byte(saved(c.before)))
			if err == nil {
				d, err = applyEdit(d, c.edit)
			}
			if err != nil {
				t.Errorf("%s: %v", c.name, err)
			} else if got := string(d.Bytes()); got != saved(c.after) {
				t.Errorf("%s:\n got %q\nwant %q", c.name, got, saved(c.after))
			}
		}
	}
}

func TestSetMetadataRefusesOtherTypes(t *testing.T) {
	d, _ := Parse([]byte(fenced("metadata: [a]\n")))
	if _, err := d.SetMetadata("k", "v"); err == nil || !strings.Contains(err.Error(), "line 2: `metadata` is not a map") {
		t.Errorf("got %v", err)
	}
}

func TestWithBodyEndsTheFence(t *testing.T) {
	d, _ := Parse([]byte("---\na: 1\n---"))
	if got := string(d.WithBody("New").Bytes()); got != "---\na: 1\n---\nNew" {
		t.Errorf("got %q", got)
	}
}

// FuzzEdit checks edits against yaml's own decoder.
func FuzzEdit(f *testing.F) {
	for _, c := range editCases {
		f.Add(c.before, "a: b\n# c")
	}
	for _, value := range []string{"", "no", "1e3", "é 技能", "\x00\u2028\u0085", "a #b", "x:", "---", "a\xff"} {
		f.Add("description: x\n", value)
	}
	decode := func(d *Document) (fields map[string]any, ok bool) {
		fields = map[string]any{}
		err := yaml.Unmarshal([]byte(d.frontmatter), &fields)
		return fields, err == nil && !strings.Contains(strings.ToLower(d.frontmatter), ".nan")
	}
	f.Fuzz(func(t *testing.T, frontmatter, value string) {
		d, err := Parse([]byte(fenced(frontmatter)))
		if err != nil {
			return
		}
		want := strings.ToValidUTF8(value, "\uFFFD")
		for field, edit := range map[string]func(string, string) (*Document, error){"description": d.Set, "metadata": d.SetMetadata} {
			edited, err := edit("description", value)
			if err != nil {
				if frontmatter == "description: x\n" && len(value) < 1000 {
					t.Fatalf("cannot set %q: %v", value, err)
				}
				continue
			}
			saved, err := Parse(edited.Bytes())
			if err != nil || saved.Body() != d.Body() {
				t.Fatalf("%q does not read back: %v", edited.Bytes(), err)
			}
			if field == "metadata" && saved.Metadata()["description"] != want || field == "description" && saved.Description() != strings.TrimSpace(want) {
				t.Fatalf("%q lacks %q", edited.Bytes(), value)
			}
			before, ok := decode(d)
			after, _ := decode(saved)
			delete(before, field)
			if delete(after, field); ok && !reflect.DeepEqual(before, after) {
				t.Fatalf("%q became %q", frontmatter, saved.frontmatter)
			}
		}
	})
}
