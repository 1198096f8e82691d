package configedit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var samples = map[string][]string{
	"c.json": {
		"", "\n", "{}", "{ }\n", "{\n}\n", "// only a comment", "/* a */\n", `{"a":1}`, "{} // last", "{ // why\n}",
		"{\n\t\"z\": [1, 2], // kept\n\t\"mcp\": {\n\t\t\"mine\": {\"command\": \"café\"},\n\t},\n}\n",
		"// top\n{\n    \"mcp\": {},\n    \"n\": 9007199254740993 /* big */\n}\n\n",
		`{"mcp": {"x": 1}, "mcp": {"y": 2 /* // */}}`, "{\"a\": 1 // c  \n}", "{\"mcp\":{ /* none */ } , }",
	},
	"c.toml": {
		"", "\n", "# only a comment", "model = 'o'", "model = 'o'\n\n\n", "mcp.mine.command = 'x'\n",
		"mcp = {}", "a = 1\nmcp = { } # none\n[b]\n", "'mcp' = { mine = { command = '}' }, b.c = 1 }\n", "mcp = { # why\n  mine = {},\n}\n",
		"# top\n[mcp.mine] # kept\ncommand = \"日本\"\n\n[[rows]]\ntext = '''\n[mcp.s1]\n'''\n# end\n",
	},
}

func entry(key, command string) Entry {
	value, _ := json.Marshal(map[string]any{"command": command, "args": []string{"a b", `C:\x`}, "on": true})
	return Entry{[]string{"mcp", key}, value}
}

func apply(t *testing.T, name string, data []byte, record Record, want ...Entry) Edit {
	t.Helper()
	file, err := Parse(name, data, record)
	if err != nil {
		t.Fatalf("%q: %v", data, err)
	}
	edit, err := file.Reconcile(want)
	if err != nil {
		t.Fatalf("%q: %v", data, err)
	}
	return edit
}

func savedAs(text string) [][]byte {
	forms := [][]byte{[]byte(text), []byte(strings.ReplaceAll(text, "\n", "\r\n")), []byte("\ufeff" + text)}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes(append([]byte("\ufeff"), forms[1]...))
		forms = append(forms, wide)
	}
	return forms
}

// roundTrip applies random sets of entries, and wants the original bytes after the empty one.
func roundTrip(t *testing.T, name string, original []byte, random *rand.Rand) {
	edit := Edit{Data: original}
	for range 4 {
		var want []Entry
		for _, i := range random.Perm(5)[:random.IntN(5)] {
			want = append(want, entry([]string{"s1", "s2", "a.b \"c\"", "é", "\x7f\n"}[i], fmt.Sprint("run#", random.IntN(2))))
		}
		before := edit.Record
		edit = apply(t, name, edit.Data, edit.Record, want...)
		if len(edit.Taken) > 0 {
			return
		}
		file, _ := Parse(name, edit.Data, Record{})
		for _, e := range want {
			if value, _ := lookup(file.values, e.Path); !e.is(value) {
				t.Fatalf("%s is %v in %q", e, value, edit.Data)
			}
		}
		if random.IntN(3) == 0 { // As after a crash.
			edit.Record = before.Union(edit.Record)
		}
		again := apply(t, name, edit.Data, edit.Record, want...)
		if again.Changed {
			t.Fatalf("a second edit turns %q into %q", edit.Data, again.Data)
		}
		edit = again
	}
	if last := apply(t, name, edit.Data, edit.Record); !bytes.Equal(last.Data, original) || len(last.Record.Entries)+len(last.Record.Parents) > 0 {
		t.Fatalf("%q came back as %q, from %q, with %+v", original, last.Data, edit.Data, last.Record)
	}
}

func TestUndoRestoresTheBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"c.json", "c.toml"} {
		for _, text := range samples[name] {
			for _, data := range savedAs(text) {
				for range 8 {
					roundTrip(t, name, data, random)
				}
			}
		}
	}
}

func FuzzUndo(f *testing.F) {
	for name, texts := range samples {
		for _, text := range texts {
			f.Add(name == "c.toml", []byte(text), uint64(len(text)))
		}
	}
	f.Fuzz(func(t *testing.T, isTOML bool, data []byte, seed uint64) {
		name := map[bool]string{true: "c.toml", false: "c.json"}[isTOML]
		file, err := Parse(name, data, Record{})
		if err == nil {
			_, err = file.Reconcile([]Entry{entry("s1", "x")})
		}
		if err == nil {
			roundTrip(t, name, data, rand.New(rand.NewPCG(seed, 0)))
		}
	})
}

func TestLayoutFollowsTheFile(t *testing.T) {
	on := Entry{[]string{"plugins", "p@m"}, json.RawMessage(`{"enabled":true}`)}
	for _, test := range [][3]string{
		{"c.json", "", "{\n  \"plugins\": {\n    \"p@m\": {\n      \"enabled\": true\n    }\n  }\n}\n"},
		{"c.json", "{\r\n\t\"a\": 1 // c\r\n}", "{\r\n\t\"a\": 1, // c\r\n\t\"plugins\": {\r\n\t\t\"p@m\": {\r\n\t\t\t\"enabled\": true\r\n\t\t}\r\n\t}\r\n}"},
		{"c.json", `{"plugins": {"a": 1}}`, `{"plugins": {"a": 1, "p@m": {"enabled":true}}}`},
		{"c.toml", "a = 1 # c\n", "a = 1 # c\n\n[plugins.\"p@m\"]\nenabled = true\n"},
	} {
		if got := apply(t, test[0], []byte(test[1]), Record{}, on).Data; string(got) != test[2] {
			t.Errorf("%q became %q, want %q", test[1], got, test[2])
		}
	}
}

func TestLaterChangesSurvive(t *testing.T) {
	on := Entry{[]string{"mcp", "s"}, json.RawMessage(`{"on":true}`)}
	for _, test := range []struct {
		name, old, now, want string
		edited               bool
	}{
		{"c.json", "}\n  }", "},\n    \"b\": 2\n  }", "{\n  \"mcp\": {\n    \"b\": 2\n  }\n}\n", false},
		{"c.json", "    \"s\"", "    // mine\n    \"s\"", "{\n  \"mcp\": {\n    // mine\n  }\n}\n", false},
		{"c.json", "true", "false", "", true},
		{"c.json", "true", "true // mine", "", true},
		{"c.toml", "true\n", "true\n\n# mine\n[b]\nc = 1\n", "# mine\n[b]\nc = 1\n", false},
		{"c.toml", "[mcp.s]", "a = 1\n[ mcp . \"s\" ]", "a = 1\n", false},
		{"c.toml", "true", "false", "", true},
		{"c.toml", "true", "true # mine", "", true},
		{"c.toml", "on", "# mine\non", "", true},
	} {
		linked := apply(t, test.name, nil, Record{}, on)
		changed := strings.Replace(string(linked.Data), test.old, test.now, 1)
		if test.edited {
			test.want = changed
		}
		if got := apply(t, test.name, []byte(changed), linked.Record); string(got.Data) != test.want || (len(got.Edited) > 0) != test.edited {
			t.Errorf("%q became %q with %v edited, want %q", changed, got.Data, got.Edited, test.want)
		}
	}
}

func TestOwnEntriesAreNeverAdopted(t *testing.T) {
	same, other := entry("same", "x"), entry("other", "x")
	own := apply(t, "c.json", nil, Record{}, same, entry("other", "mine")).Data
	edit := apply(t, "c.json", own, Record{}, same, other)
	if edit.Changed || len(edit.Record.Entries) > 0 || len(edit.Taken) != 1 || edit.Taken[0].String() != "mcp.other" {
		t.Errorf("got %+v", edit)
	}
	file, _ := Parse("c.json", own, Record{Entries: []Entry{same}})
	if others := file.Others("mcp"); !slices.Equal(others, []string{"other"}) {
		t.Errorf("the others are %q", others)
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range [][3]string{
		{"c.json", "{\n\"a\": }", "line 2"},
		{"c.json", "[]", "does not hold a JSON object"},
		{"c.json", `{"mcp": []}`, "`mcp` is not an object"},
		{"c.json", "{\"a\": \"\xe9\"}", "not UTF-8"},
		{"c.toml", "a = 1\nb = \n", "line 2"},
		{"c.toml", "mcp = [1]\n", "no room"},
	} {
		file, err := Parse(test[0], []byte(test[1]), Record{})
		if err == nil {
			_, err = file.Reconcile([]Entry{entry("s", "x")})
		}
		if err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%q: got %v, want %q", test[1], err, test[2])
		}
	}
}
