package convert

import (
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/schemas"
)

// files describes a source. Content that starts with "-> " is a link, and content
// that starts with "#!" is executable.
type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		} else if strings.HasPrefix(content, "#!") {
			fsys[name].Mode = 0o755
		}
	}
	return fsys
}

func skillText(name string) string {
	return "---\nname: " + name + "\ndescription: Does " + name + ".\n---\nBody\n"
}

// A result is a package that has been planned, written and loaded.
type result struct {
	*Package
	fsys   fstest.MapFS
	loaded *manifest.Package
}

func materialize(t testing.TB, source fs.FS, pkg *Package) fstest.MapFS {
	t.Helper()
	out := fstest.MapFS{}
	for _, f := range pkg.Files {
		file := &fstest.MapFile{Data: f.generated(), Mode: 0o644}
		if f.From != "" {
			var err error
			if file.Data, err = fs.ReadFile(source, f.From); err != nil || !slices.Contains(pkg.Inputs, f.From) {
				t.Fatalf("%s is unreadable or not an input: %v", f.From, err)
			}
		}
		if f.Executable {
			file.Mode = 0o755
		}
		if f.Link != "" {
			file = &fstest.MapFile{Data: []byte(f.Link), Mode: fs.ModeSymlink}
		}
		out[f.Path] = file
	}
	return out
}

// planned converts a candidate, and holds it to what is true of every package.
func planned(t testing.TB, source fs.FS, c Candidate) result {
	t.Helper()
	pkg, err := Plan(source, c, "")
	if err != nil {
		t.Fatalf("%s: %v", c.Name, err)
	}
	r := result{Package: pkg, fsys: materialize(t, source, pkg)}
	r.loaded = manifest.Load(r.fsys)
	if pkg.Layout != Native && r.loaded.Status != manifest.OK || r.loaded.Manifest.Name != pkg.Name {
		t.Fatalf("%s loads as %q, %s: %v", pkg.Name, r.loaded.Manifest.Name, r.loaded.Status, r.loaded.Diagnostics)
	}
	if schemas.HasErrors(pkg.Diagnostics) {
		t.Errorf("a plan has errors: %v", pkg.Diagnostics)
	}
	if again, _ := Plan(source, c, ""); !reflect.DeepEqual(again, pkg) {
		t.Errorf("%s is planned differently the second time", c.Name)
	}
	if pkg.Layout == Native {
		return r
	}
	listing, err := Detect(r.fsys, ".", "other")
	if err != nil || len(listing.Candidates) != 1 {
		t.Fatalf("the output of %s gives %+v, %v", c.Name, listing, err)
	}
	second, err := Plan(r.fsys, listing.Candidates[0], "")
	if err != nil || !reflect.DeepEqual(materialize(t, r.fsys, second), r.fsys) || !reflect.DeepEqual(second.Holds, pkg.Holds) {
		t.Fatalf("converting the output of %s changes it: %v", c.Name, err)
	}
	return r
}

// only plans the first candidate of a source.
func only(t testing.TB, source files) result {
	t.Helper()
	fsys := source.fs()
	listing, err := Detect(fsys, ".", "repo")
	if err != nil {
		t.Fatal(err)
	}
	return planned(t, fsys, listing.Candidates[0])
}

func (r result) text(name string) string {
	if f := r.fsys[name]; f != nil {
		return string(f.Data)
	}
	return ""
}

func (r result) skills() string {
	var names []string
	for _, s := range r.loaded.Skills {
		names = append(names, s.Name)
	}
	return strings.Join(names, " ")
}

// An expectation is what a source converts to. Its empty fields are not checked.
type expectation struct {
	source files
	layout Layout
	skills string
	// holds maps a path to text that it must contain. A link reads as "-> target".
	holds map[string]string
	lacks []string
	// says is text that some diagnostic holds, as "code: path: message".
	says string
	// refusal is text that the error holds.
	refusal string
}

func expect(t *testing.T, cases map[string]expectation) {
	t.Parallel()
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			if want.refusal != "" {
				listing, err := Detect(want.source.fs(), ".", "repo")
				if err == nil {
					_, err = Plan(want.source.fs(), listing.Candidates[0], "")
				}
				if err == nil || !strings.Contains(err.Error(), want.refusal) {
					t.Fatalf("got %v, want a refusal with %q", err, want.refusal)
				}
				return
			}
			want.check(t, only(t, want.source))
		})
	}
}

func (want expectation) check(t *testing.T, r result) {
	t.Helper()
	if want.layout != "" && r.Layout != want.layout {
		t.Errorf("layout %s, want %s", r.Layout, want.layout)
	}
	if want.skills != "" && r.skills() != strings.TrimSpace(want.skills) {
		t.Errorf("skills %q, want %q", r.skills(), want.skills)
	}
	for name, part := range want.holds {
		got := r.text(name)
		if r.fsys[name] != nil && r.fsys[name].Mode&fs.ModeSymlink != 0 {
			got = "-> " + got
		}
		if r.fsys[name] == nil || !strings.Contains(got, part) {
			t.Errorf("%s is %q, want it to hold %q", name, got, part)
		}
	}
	for _, name := range want.lacks {
		if _, err := fs.Lstat(r.fsys, name); err == nil {
			t.Errorf("the package has %s", name)
		}
	}
	said := func(d schemas.Diagnostic) bool { return strings.Contains(string(d.Code)+": "+d.String(), want.says) }
	if want.says != "" && !slices.ContainsFunc(r.Diagnostics, said) {
		t.Errorf("nothing says %q in %v", want.says, r.Diagnostics)
	}
}

const (
	claudeFile    = ".claude-plugin/plugin.json"
	codexFile     = ".codex-plugin/plugin.json"
	cursorFile    = ".cursor-plugin/plugin.json"
	geminiFile    = "gemini-extension.json"
	catalogueFile = ".claude-plugin/marketplace.json"
	named         = `{"name":"p"}`
	nativeText    = `{"$schema":"` + schemas.PluginID + `","name":"p"}`
)

// with returns a manifest that has more fields.
func with(manifest, fields string) string {
	return strings.TrimSuffix(manifest, "}") + "," + fields + "}"
}

func market(entries ...string) string {
	return `{"name":"market","plugins":[` + strings.Join(entries, ",") + `]}`
}
