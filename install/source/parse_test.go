package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

const (
	someCommit = "0123456789abcdef0123456789abcdef01234567"
	someRepo   = githubURL + "o/r"
)

func gitSpec(location, ref, path string) Spec {
	return Spec{Kind: Git, Location: location, Ref: ref, Path: path}
}

func treeSpec(location, refAndPath string) Spec {
	return Spec{Kind: Git, Location: location, refAndPath: refAndPath}
}

// remoteForms maps what is typed to its meaning. The zero Spec is a download of that very URL.
func remoteForms() map[string]Spec {
	return map[string]Spec{
		"o/r":                                                   gitSpec(someRepo, "", ""),
		" o/r.git/ ":                                            gitSpec(someRepo, "", ""),
		"o/notes.md":                                            gitSpec(githubURL+"o/notes.md", "", ""),
		"o/r/a/b@fix/c":                                         gitSpec(someRepo, "fix/c", "a/b"),
		"o/r/@scope/b":                                          gitSpec(someRepo, "", "@scope/b"),
		"o/r@pkg@1.0":                                           gitSpec(someRepo, "pkg@1.0", ""),
		"o/r#v1":                                                gitSpec(someRepo, "v1", ""),
		"o/r@" + strings.ToUpper(someCommit):                    gitSpec(someRepo, someCommit, ""),
		"github:o/r/./a b/":                                     gitSpec(someRepo, "", "a b"),
		"github.com/o/r":                                        gitSpec(someRepo, "", ""),
		"http://www.GitHub.com/o/r.git":                         gitSpec(someRepo, "", ""),
		someRepo + "/?tab=readme-ov-file#use":                   gitSpec(someRepo, "", ""),
		someRepo + "#readme":                                    gitSpec(someRepo, "", ""),
		someRepo + ".git#dev":                                   gitSpec(someRepo, "dev", ""),
		someRepo + "@fix/a":                                     gitSpec(someRepo, "fix/a", ""),
		someRepo + "/plugins/a@v1":                              gitSpec(someRepo, "v1", "plugins/a"),
		someRepo + "/issues/3":                                  gitSpec(someRepo, "", ""),
		someRepo + "/tree/main/":                                gitSpec(someRepo, "main", ""),
		someRepo + "/tree/HEAD/a":                               gitSpec(someRepo, "", "a"),
		someRepo + "/tree/" + someCommit + "/a":                 gitSpec(someRepo, someCommit, "a"),
		someRepo + "/tree/fix%2Fa/caf%C3%A9":                    treeSpec(someRepo, "fix/a/café"),
		someRepo + "/blob/main/a/SKILL.md?plain=1#L1":           treeSpec(someRepo, "main/a/SKILL.md"),
		someRepo + "/raw/refs/heads/main/plugin.json":           treeSpec(someRepo, "main/plugin.json"),
		someRepo + "/commit/" + someCommit:                      gitSpec(someRepo, someCommit, ""),
		someRepo + "/pull/7/files":                              gitSpec(someRepo, "refs/pull/7/head", ""),
		someRepo + "/releases/tag/v1":                           gitSpec(someRepo, "v1", ""),
		someRepo + "/archive/refs/heads/fix/a.zip":              gitSpec(someRepo, "fix/a", ""),
		someRepo + "/archive/refs/tags/v1.2.tar.gz":             gitSpec(someRepo, "v1.2", ""),
		someRepo + "/releases/download/v1/p.zip":                {},
		someRepo + "/releases/latest/download/p.tgz":            {},
		someRepo + "/blob/main/dist/p.zip?raw=true":             {Kind: Download, Location: someRepo + "/raw/main/dist/p.zip"},
		"https://github.com/user-attachments/files/1/p.zip":     {},
		"https://raw.githubusercontent.com/o/r/main/a/SKILL.md": treeSpec(someRepo, "main/a/SKILL.md"),
		"https://codeload.github.com/o/r/tar.gz/refs/tags/v1":   gitSpec(someRepo, "v1", ""),
		"gitlab:g/r":                                            gitSpec("https://gitlab.com/g/r", "", ""),
		"https://gitlab.com/g/s/r/-/tree/main/a?ref_type=heads": treeSpec("https://gitlab.com/g/s/r", "main/a"),
		"https://gitlab.com/g/r/-/archive/v1/r-v1.zip":          gitSpec("https://gitlab.com/g/r", "v1", ""),
		"https://gitlab.com/api/v4/projects/1/packages/p.zip":   {},
		"https://codeberg.org/o/r/src/branch/main/a":            treeSpec("https://codeberg.org/o/r", "main/a"),
		"https://bitbucket.org/o/r/src/main/a":                  treeSpec("https://bitbucket.org/o/r", "main/a"),
		"https://git.example.com/o/r/tree/main/a":               treeSpec("https://git.example.com/o/r", "main/a"),
		"https://dev.azure.com/o/My%20Project/_git/r":           gitSpec("https://dev.azure.com/o/My%20Project/_git/r", "", ""),
		"git+https://example.com/r":                             gitSpec("https://example.com/r", "", ""),
		"http://127.0.0.1:8080/r.git//a/b#fix/c":                gitSpec("http://127.0.0.1:8080/r.git", "fix/c", "a/b"),
		"http://127.0.0.1:8080/r.git@v1":                        gitSpec("http://127.0.0.1:8080/r.git", "v1", ""),
		"http://127.0.0.1:8080/r@v1":                            gitSpec("http://127.0.0.1:8080/r", "v1", ""),
		"https://example.com/r":                                 {Kind: Git, Location: "https://example.com/r", maybeDownload: true},
		"git@github.com:o/r.git":                                gitSpec("git@github.com:o/r.git", "", ""),
		"git@example.com:o/r.git//a@v1":                         gitSpec("git@example.com:o/r.git", "v1", "a"),
		"work:r":                                                gitSpec("work:r", "", ""),
		"ssh://git:password@[::1]:2222/srv/r#v1":                gitSpec("ssh://git@[::1]:2222/srv/r", "v1", ""),
		"git://example.com/r":                                   gitSpec("git://example.com/r", "", ""),
		"https://example.com/p@1.0/marketplace.json":            {},
		"https://example.com/get?id=5":                          {},
		"https://example.com/static/tree/p.zip":                 {},
		"https://example.com/a/b/commit/p.zip":                  {},
		"https://example.com/p.ZIP//a":                          {Kind: Download, Location: "https://example.com/p.ZIP", Path: "a"},
	}
}

func TestParseRemoteForms(t *testing.T) {
	t.Parallel()
	for typed, want := range remoteForms() {
		if want == (Spec{}) {
			want = Spec{Kind: Download, Location: typed}
		}
		got, err := Parse(typed, t.TempDir())
		if err != nil || got != want {
			t.Errorf("%s: got %#v (%q), %v; want %#v", typed, got, got.Location, err, want)
		}
		back, err := Parse(got.String(), t.TempDir())
		if back.maybeDownload = got.maybeDownload; err != nil || back != got {
			t.Errorf("%s: %s reads back as %#v, %v", typed, got, back, err)
		}
	}
}

func TestParsePaths(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"o/r/a": "", "plügin @2/a": "", "p.zip": "", "repo/.git/HEAD": ""})
	in := func(name string) string { return filepath.Join(dir, name) }
	for typed, want := range map[string]Spec{
		"o/r":                         {Kind: Folder, Location: in("o/r")},
		"github:o/r":                  gitSpec(someRepo, "", ""),
		".":                           {Kind: Folder, Location: dir},
		"plügin @2/":                  {Kind: Folder, Location: in("plügin @2")},
		"p.zip":                       {Kind: File, Location: in("p.zip")},
		"repo":                        {Kind: Folder, Location: in("repo")},
		"./repo@fix/a":                gitSpec(in("repo"), "fix/a", ""),
		fileURL(in("repo")) + "//a#b": gitSpec(in("repo"), "b", "a"),
		fileURL(in("repo")) + "@b":    gitSpec(in("repo"), "b", ""),
		fileURL(in("plügin @2")):      {Kind: Folder, Location: in("plügin @2")},
		fileURL(in("p.zip")) + "//a":  {Kind: File, Location: in("p.zip"), Path: "a"},
	} {
		got, err := Parse(typed, dir)
		if err != nil || got != want || got.Local() == (typed == "github:o/r") {
			t.Errorf("%s: got %#v, %v; want %#v", typed, got, err, want)
		}
		if back, err := Parse(got.String(), dir); err != nil || back != got {
			t.Errorf("%s: %s reads back as %#v, %v", typed, got, back, err)
		}
	}
	for _, typed := range []string{"formatter", "formatter@tools", "repo@tools"} {
		if _, err := Parse(typed, dir); !errors.Is(err, ErrBareName) {
			t.Errorf("%s: got %v", typed, err)
		}
	}
	for typed, message := range map[string]string{
		"": "empty", "./rep": "did you mean `repo`?", "q.zip": "does not exist", "dist/q.tar.gz": "does not exist",
		"o/r2@": "without a branch", "o x/r": "neither", "o/q/../../x": "inside the source", "https://github.com/o": "no repository",
	} {
		_, err := Parse(typed, dir)
		wantError(t, err, message)
	}
}

func TestOthersCannotNameLocalPathsOrOptions(t *testing.T) {
	t.Parallel()
	for _, written := range []string{
		"/etc", "./a", "../a", "~/a", `C:\a`, "C:/a", `\\host\a`, "file:///etc", "FILE:///etc", "git+file:///etc", "ext::sh -c id", "fd::3",
		"-oX=y:r", "ssh://-oX=y/r", "ssh://-u@host/r", "git@host:-r", "ssh://host/-r", "ssh://h`id`/r", "$(id)@host:r", "git@host:a\nb",
		"o/r@--upload-pack=id", "o/r@a b", "o/r@a\nb", "o/r/../..", "ftp://host/r", "https://", "https://host/r.git#-x",
	} {
		if spec, err := ParseRemote(written); err == nil {
			t.Errorf("%q was read as %#v", written, spec)
		}
	}
	for _, spec := range []Spec{
		{Kind: "npm", Location: "x"}, {Kind: Git}, gitSpec("ext::id", "", ""), gitSpec("file:///etc", "", ""),
		gitSpec("https://u:p@host/r", "", ""), gitSpec(someRepo, "-x", ""), gitSpec(someRepo, "", "/etc"), gitSpec(someRepo, "", `..\a`),
		{Kind: Git, Location: someRepo, Pin: "main"}, {Kind: Download, Location: "/etc/passwd"}, {Kind: Download, Location: "git@host:r"},
		{Kind: Download, Location: "https://host/a", Pin: "sha256:../../a"}, {Kind: File, Location: "/a.zip", Ref: "main"},
	} {
		if spec.Check() == nil {
			t.Errorf("%#v passes", spec)
		}
	}
}

func TestSecretsAreNeitherShownNorStored(t *testing.T) {
	t.Parallel()
	for _, typed := range []string{
		"https://user:SECRET@example.com/r.git", "https://SECRET@github.com/o/r/tree/main/a", "ssh://git:SECRET@example.com/r",
		"https://u:SECRET@example.com/p.zip", "https://example.com/p.zip?v=1&X-Amz-Signature=SECRET", "https://example.com/p?sv=1&sig=SECRET",
		"https://raw.githubusercontent.com/o/r/main/SKILL.md?token=SECRET", "https://u:SECRET@exa mple.com/r", "ftp://u:SECRET@example.com/r",
		"https://u:SECRET@github.com/o", "user:SECRET@example.com/r", "https://example.com/p.zip?t=SECRET0123456789abcdef",
	} {
		spec, err := Parse(typed, t.TempDir())
		if shown := fmt.Sprintf("%v %+v %#v %s %s %v", spec, spec, spec, must(json.Marshal(spec)), spec.Repository(), err); strings.Contains(shown, "SECRET") {
			t.Errorf("%s shows as %s", typed, shown)
		}
	}
}

func TestRepositoryAndName(t *testing.T) {
	t.Parallel()
	for _, typed := range []string{"O/R/a@b", "git@github.com:o/r.git", "ssh://git@github.com:22/o/R", "ssh://git@ssh.github.com:443/o/r", someRepo + "/tree/a/b"} {
		if got := parse(t, typed).Repository(); got != "github.com/o/r" {
			t.Errorf("%s: got %s", typed, got)
		}
	}
	if parse(t, "http://host:1/r.git").Repository() == parse(t, "http://host:2/r.git").Repository() {
		t.Error("ports do not count")
	}
	for _, typed := range []string{"o/tools/sub", "git@host:tools.git", "https://host/a/tools.tar.gz?v=1", "https://host/tools/.claude-plugin/marketplace.json"} {
		if got := parse(t, typed).Name(); got != "tools" {
			t.Errorf("%s: got %s", typed, got)
		}
	}
}

func FuzzParseRemote(f *testing.F) {
	for typed := range remoteForms() {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		spec, err := ParseRemote(written)
		if err != nil {
			return
		}
		if spec.Local() || spec.Check() != nil {
			t.Fatalf("%q gives %#v", written, spec)
		}
		if _, _ = spec.Name(), spec.Repository(); strings.ContainsAny(spec.String(), "\x1b\n") {
			t.Fatalf("%q shows as %q", written, spec)
		}
		if back, err := Parse(spec.String(), os.DevNull); err == nil && back.Local() {
			t.Fatalf("%q reads back as %#v", written, back)
		}
	})
}
