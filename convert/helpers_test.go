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
		file := &fstest.MapFile{Data: f.Data, Mode: 0o644}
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
