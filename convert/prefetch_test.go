package convert

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// lazy is a source that counts requests, as a git host would. A folder named
// "module" is a submodule.
type lazy struct {
	fstest.MapFS
	fetched  map[string]bool
	requests int
	entered  bool
}

func (l *lazy) Prefetch(names []string) error {
	asked, before := map[string]bool{}, len(l.fetched)
	for _, name := range names {
		asked[name] = true
	}
	for name := range l.MapFS {
		if insideAny(asked, name) && !strings.Contains(name, "module/") {
			l.fetched[name] = true
		}
	}
	if len(l.fetched) > before {
		l.requests++
	}
	return nil
}

func (l *lazy) Unfetched(name string) bool { return strings.HasSuffix(name, "module") }

func (l *lazy) ReadDir(name string) ([]fs.DirEntry, error) {
	l.entered = l.entered || strings.Contains(name, "module")
	return l.MapFS.ReadDir(name)
}

func (l *lazy) Lstat(name string) (fs.FileInfo, error) {
	l.entered = l.entered || strings.Contains(name, "module/")
	return l.MapFS.Lstat(name)
}

func (l *lazy) Open(name string) (fs.File, error) {
	_ = l.Prefetch([]string{name})
	return l.MapFS.Open(name)
}

func TestALazySourceIsAskedSeldom(t *testing.T) {
	t.Parallel()
	composed := with(nativeText, `"extensions":{"com.github.awesome-copilot":{"skills":["./skills/a","./skills/b"]}}`)
	shared := skillsIn("skills/a", "skills/b", "skills/unwanted", "module/c").plus(files{"README.md": ""})
	for name, c := range map[string]struct {
		source           files
		detect, prefetch int
	}{
		"a catalogue":     {nested(shared).plus(skillsIn("p/skills/a", "p/skills/b", "p/module")), 1, 1},
		"a shared root":   {shared.plus(files{catalogueFile: market(`{"name":"p","source":"./","skills":["./skills/a","./skills/b"]}`, `{"name":"q","source":"./module/c"}`)}), 1, 1},
		"composed":        {shared.plus(files{"p/plugin.json": composed, catalogueFile: market(`{"name":"p","source":"p"}`)}), 1, 2},
		"several plugins": {skillsIn("a/skills/a", "a/skills/b", "module/c").plus(files{"a/" + claudeFile: named, "b/" + codexFile: named}), 1, 1},
		"bare skills":     {skillsIn("skills/a", "skills/b", "module/c"), 0, 1},
	} {
		source := &lazy{MapFS: c.source.fs(), fetched: map[string]bool{}}
		listing, err := Detect(source, ".", "repo")
		if err != nil || source.requests != c.detect {
			t.Fatalf("%s: Detect made %d requests: %v", name, source.requests, err)
		}
		if err := Prefetch(source, listing.Candidates[:1]); err != nil {
			t.Fatal(err)
		}
		pkg, err := Plan(source, listing.Candidates[0], "")
		if err != nil || source.requests != c.detect+c.prefetch || source.entered || source.fetched["skills/unwanted/SKILL.md"] ||
			slices.ContainsFunc(pkg.Inputs, func(input string) bool { return !source.fetched[input] }) {
			t.Errorf("%s: %d requests fetched %v; entered the submodule: %v; %v", name, source.requests, source.fetched, source.entered, err)
		}
	}
}

func TestAnticipatedPluginsComeWithTheCatalogue(t *testing.T) {
	t.Parallel()
	repository := skillsIn("plugins/a/skills/x", "plugins/b/skills/y", "docs/a/skills/z", "module/a").plus(files{
		catalogueFile: market(`{"name":"a","source":"./plugins/a"}`, `{"name":"b","source":"./plugins/b"}`), codexFile: named,
		"plugins/a/" + claudeFile: named, "plugins/b/" + claudeFile: named,
	})
	for at, names := range map[string][]string{".": {"a", "absent", "../b"}, "plugins": {"a"}, "plugins/a": nil} {
		source := &lazy{MapFS: repository.fs(), fetched: map[string]bool{}}
		if err := Anticipate(source, at, names); err != nil {
			t.Fatal(err)
		}
		listing, err := Detect(source, at, "repo")
		if err == nil {
			_, err = Plan(source, listing.Candidates[0], "")
		}
		if err != nil || source.requests != 1 || source.entered || source.fetched["plugins/b/"+claudeFile] || source.fetched["docs/a/skills/z/SKILL.md"] {
			t.Errorf("%s: %d requests fetched %v; entered the submodule: %v; %v", at, source.requests, source.fetched, source.entered, err)
		}
	}
}

func TestWhatEachGuessFetches(t *testing.T) {
	t.Parallel()
	one := claude(skillsIn("skills/x")).plus(files{catalogueFile: market(`{"name":"p","source":"./"}`)})
	several := one.plus(files{"plugins/a/" + claudeFile: named, "docs/large.md": ""})
	for _, test := range []struct {
		repository          files
		guess               []string
		fetched, notFetched string
	}{
		{one, []string{SolePlugin}, "skills/x/SKILL.md", ""},
		{one, []string{EveryPlugin}, "skills/x/SKILL.md", ""},
		{one, nil, "", "skills/x/SKILL.md"},
		{several, []string{SolePlugin}, "", "docs/large.md"},
		{several, []string{EveryPlugin}, "plugins/a/" + claudeFile, "docs/large.md"},
	} {
		source := &lazy{MapFS: test.repository.fs(), fetched: map[string]bool{}}
		err := Anticipate(source, ".", test.guess)
		if err != nil || source.requests > 1 || test.fetched != "" && (!source.fetched[test.fetched] || !source.fetched[catalogueFile]) || source.fetched[test.notFetched] {
			t.Errorf("%q: %d requests fetched %v; %v", test.guess, source.requests, source.fetched, err)
		}
	}
}

func TestASubmoduleIsEnteredWhenItIsNeeded(t *testing.T) {
	t.Parallel()
	for file, source := range map[string]files{
		"skills/a/SKILL.md": skillsIn("module/a").plus(files{claudeFile: with(named, `"skills":"./module/a"`)}),
		"module/s.js":       claude(files{"module/s.js": "", ".mcp.json": `{"s":{"command":"node","args":["${CLAUDE_PLUGIN_ROOT}/module/s.js"]}}`}),
	} {
		r := planned(t, &lazy{MapFS: source.fs(), fetched: map[string]bool{}}, Candidate{Name: "p", Dir: "."})
		expectation{holds: files{file: ""}}.check(t, r)
	}
}
