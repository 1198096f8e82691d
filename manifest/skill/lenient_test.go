package skill

import (
	"bytes"
	"strings"
	"testing"
)

var lenientCases = []struct{ name, before, after, quoted string }{
	{"valid", "name:   a # c\nhint: [x]\n", "name:   a # c\nhint: [x]\n", ""},
	{"colon", "name: a\ndescription: Use when: x\n", "name: a\ndescription: \"Use when: x\"\n", "description"},
	{"brackets", "argument-hint: [a] [b]\nx: [1]\n", "argument-hint: \"[a] [b]\"\nx: [1]\n", "argument-hint"},
	{"a list as description", "description: [draft]\n", "description: \"[draft]\"\n", "description"},
	{"inner quotes", "description: \"Say \"hi\" now\"\n", "description: Say \"hi\" now\n", "description"},
	{"continued", "description: One: a\n  two\nhttps://example.com/x\nname: a\n", "description: \"One: a two https://example.com/x\"\nname: a\n", "description"},
	{"block without indent", "description: >\nSome text\nname: a\n", "description: Some text\nname: a\n", "description"},
	{"no space", "name:a\ndescription: b\n", "name: a\ndescription: b\n", "name"},
	{"star", "allowed-tools: *\n", "allowed-tools: \"*\"\n", "allowed-tools"},
	{"comments stay", "# a: b: c\nd: e: f\n\n# g\nm:\n# h: i\n  j: 1\n", "# a: b: c\nd: \"e: f\"\n\n# g\nm:\n# h: i\n  j: 1\n", "d"},
	{"aliases stay", "a: &x 1\nb: *x\nc: d: e\n", "a: &x 1\nb: *x\nc: \"d: e\"\n", "c"},
	{"nested", "metadata:\n  a: 1\n  b: c: d\n", "metadata:\n  a: 1\n  b: \"c: d\"\n", "metadata"},
	{"tabs", "metadata:\n\ta: 1\n", "metadata:\n  a: 1\n", "metadata"},
	{"indented", "  name: a\n  description: b: c\n", "  name: a\n  description: \"b: c\"\n", "description"},
}

func TestParseLenient(t *testing.T) {
	for _, c := range lenientCases {
		for _, newline := range []string{"\n", "\r\n"} {
			d, quoted, err := ParseLenient([]byte(strings.ReplaceAll(fenced(c.before), "\n", newline)))
			if err != nil {
				t.Errorf("%s: %v", c.name, err)
			} else if got := string(d.Bytes()); got != strings.ReplaceAll(fenced(c.after), "\n", newline) || strings.Join(quoted, " ") != c.quoted {
				t.Errorf("%s: got %q, quoting %v", c.name, got, quoted)
			}
		}
	}
}

func TestParseLenientKeepsTheErrorOfWhatItCannotMend(t *testing.T) {
	data := []byte(fenced("just words\nname: a\n"))
	_, want := Parse(data)
	if _, _, err := ParseLenient(data); err == nil || err.Error() != want.Error() {
		t.Errorf("got %v, want %v", err, want)
	}
}

func FuzzParseLenient(f *testing.F) {
	for _, c := range lenientCases {
		f.Add([]byte(fenced(c.before)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		strict, strictErr := Parse(data)
		d, quoted, err := ParseLenient(data)
		if err != nil {
			if strictErr == nil {
				t.Fatalf("refused what Parse accepts: %v", err)
			}
			return
		}
		if saved, err := Parse(d.Bytes()); err != nil || saved.Body() != d.Body() {
			t.Fatalf("%q does not read back: %v", d.Bytes(), err)
		}
		if len(quoted) == 0 && (strictErr != nil || !bytes.Equal(strict.Bytes(), d.Bytes())) {
			t.Fatalf("changed %q without saying so", data)
		}
	})
}
