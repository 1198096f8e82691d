package convert

import (
	"errors"
	"io/fs"
	"reflect"
	"strings"
	"testing"
)

// outline shows each candidate as name@dir.
func outline(listing *Listing) string {
	var parts []string
	for _, c := range listing.Candidates {
		parts = append(parts, c.Name+"@"+c.Dir)
	}
	return strings.Join(parts, " ")
}

func TestDetect(t *testing.T) {
	t.Parallel()
	two := skillsIn("plugins/a/skills/s").plus(files{
		catalogueFile:             market(`{"name":"first","source":"./plugins/a"}`, `{"name":"second","source":"./plugins/b"}`),
		"plugins/a/" + claudeFile: `{"name":"a"}`, "plugins/b/" + codexFile: `{"name":"b"}`,
		"plugins/a/" + catalogueFile: market(`{"name":"nested","source":"./"}`),
		"lists/mine.json":            market(`{"name":"mine","source":"./x"}`), "lists/x/f": "",
		".kimi-plugin/marketplace.json": `{"plugins":[{"id":"kimi","source":"./plugins/b"}]}`,
	})
	for name, c := range map[string]struct {
		source   files
		at, want string
	}{
		"catalogue":          {two, ".", "first@plugins/a second@plugins/b"},
		"its file":           {two, catalogueFile, "first@plugins/a second@plugins/b"},
		"its folder":         {two, ".claude-plugin", "first@plugins/a second@plugins/b"},
		"another file name":  {two, "lists/mine.json", "mine@lists/x"},
		"another dialect":    {two, ".kimi-plugin/marketplace.json", "kimi@plugins/b"},
		"a listed folder":    {two, "plugins/a", "first@plugins/a"},
		"the folder above":   {two, "plugins", "first@plugins/a second@plugins/b"},
		"a listed manifest":  {two, "plugins/b/" + codexFile, "second@plugins/b"},
		"a manifest folder":  {two, "plugins/b/.codex-plugin", "second@plugins/b"},
		"one skill":          {two, "plugins/a/skills/s/SKILL.md", "s@plugins/a/skills/s"},
		"a folder of skills": {two, "plugins/a/skills", "repo@plugins/a/skills"},
		"dialects merge": {files{
			catalogueFile: market(`{"name":"a","source":"./a"}`), "a/f": "", "b/f": "", "c/f": "",
			".agents/plugins/marketplace.json": market(`{"name":"a","source":"./b"}`, `{"name":"b","source":{"source":"local","path":"./b"}}`),
			".github/plugin/marketplace.json":  "-> ../../" + catalogueFile,
			".cursor-plugin/marketplace.json":  `{"metadata":{"pluginRoot":"in"},"plugins":[{"name":"c","source":"c"},{"name":"d","source":"d"}]}`, "in/d/f": "",
		}, ".", "a@a b@b c@c d@in/d"},
		"points at itself":    {claude(files{catalogueFile: market(`{"name":"p","source":{"source":"github","repo":"o/r"}}`)}), ".", "p@."},
		"an empty catalogue":  {claude(files{catalogueFile: market()}), ".", "p@."},
		"several plugins":     {files{"a/" + claudeFile: named, "x/b/" + geminiFile: named, "tests/c/" + claudeFile: named, "plugins/d/commands/c.md": ""}, ".", "p@a d@plugins/d x-b@x/b"},
		"plugins and skills":  {skillsIn("skills/s").plus(files{"a/" + claudeFile: named}), ".", "repo@. p@a"},
		"skills at the top":   {skillsIn("s", "a/skills/t").plus(files{"a/" + claudeFile: named}), ".", "repo@. p@a"},
		"a foreign catalogue": {skillsIn("skills/s").plus(files{"marketplace.json": "[]"}), ".", "repo@."},
	} {
		listing, err := Detect(c.source.fs(), c.at, "Repo")
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := outline(listing); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestDetectFindsNothing(t *testing.T) {
	t.Parallel()
	source := skillsIn("testdata/a").plus(files{"README.md": "", ".mcp.json": "{}", "commands/README.md": ""}).fs()
	for _, at := range []string{".", "README.md", "absent", "commands"} {
		if _, err := Detect(source, at, "repo"); !errors.Is(err, ErrNoPlugin) {
			t.Errorf("%s: %v", at, err)
		}
	}
	for content, want := range map[string]string{`{"plugins":"x"}`: "`plugins` must be a list", "{\n]": catalogueFile + ":2:"} {
		if _, err := Detect(skillsIn("skills/a").plus(files{catalogueFile: content}).fs(), ".", "repo"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

var sourceCases = map[string]struct {
	dir    string
	remote *Remote
	why    string
}{
	`"./a/"`:                      {dir: "a"},
	`"."`:                         {dir: "."},
	`"link"`:                      {dir: "a"},
	`"a/.claude-plugin"`:          {dir: "a"},
	`{"source":"url","url":"./"}`: {dir: "."},
	`"https://h/r.git"`:           {remote: &Remote{URL: "https://h/r.git"}},
	`{"source":"url","url":"git@h:r","path":"./x/","ref":"v","sha":"1"}`: {remote: &Remote{URL: "git@h:r", Path: "x", Ref: "v", Commit: "1"}},
	`{"source":"git-subdir","url":"o/r","path":"x"}`:                     {remote: &Remote{URL: "o/r", Path: "x"}},
	`{"source":"github","repo":"o/r.js","path":"."}`:                     {remote: &Remote{URL: "o/r.js"}},
	`{"source":"archive","url":"https://h/a.zip","sha256":"2"}`:          {remote: &Remote{Archive: true, URL: "https://h/a.zip", SHA256: "2"}},
	`"./absent"`:                            {why: "not in the source"},
	`"../a"`:                                {why: "leads outside"},
	`"/etc"`:                                {why: "leads outside"},
	`"C:\\x"`:                               {why: "leads outside"},
	`"out"`:                                 {why: "leads outside"},
	`"file:///etc"`:                         {why: "not a URL that"},
	`{"source":"url","url":"file:///etc"}`:  {why: "not a remote URL"},
	`{"source":"url","url":"../r"}`:         {why: "not a remote URL"},
	`{"source":"url","url":"ext::sh -c x"}`: {why: "not a remote URL"},
	`{"source":"url","url":"ssh://-oProxyCommand/"}`:  {why: "not a remote URL"},
	`{"source":"github","repo":"/etc/x"}`:             {why: "not a remote URL"},
	`{"source":"archive","url":"o/r.zip"}`:            {why: "not a remote URL"},
	`{"source":"github","repo":"o/r","path":"../x"}`:  {why: "leads outside"},
	`{"source":"npm","package":"@o/p","version":"1"}`: {why: "`@o/p@1`"},
	`{"source":"command","command":"x"}`:              {why: "never run"},
	`{"source":"oci"}`:                                {why: "unknown kind `oci`"},
	`[1]`:                                             {why: "no usable `source`"},
	`"./a","policy":{"installation":"NOT_AVAILABLE"}`: {why: "not available"},
}

var catalogued = files{"a/" + claudeFile: named, "link": "-> a", "out": "-> ../a"}

func TestEntrySources(t *testing.T) {
	t.Parallel()
	for source, want := range sourceCases {
		fsys := catalogued.plus(files{catalogueFile: market(`{"name":"e","source":`+source+`}`, `7`, `{"name":"ok","source":"./a"}`, `{"name":"ok"}`)}).fs()
		listing, err := Detect(fsys, ".", "repo")
		if err != nil || len(listing.Candidates) != 2 || len(listing.Diagnostics) != 2 {
			t.Fatalf("%s: %+v, %v", source, listing, err)
		}
		got := listing.Candidates[0]
		if got.Dir != want.dir || !reflect.DeepEqual(got.Remote, want.remote) || !strings.Contains(got.Unavailable, want.why) || want.why == "" && got.Unavailable != "" {
			t.Errorf("%s: got %+v", source, got)
		}
		delete(fsys, "out")
		if _, err := Plan(fsys, got, ""); (err == nil) != (want.dir != "") {
			t.Errorf("%s: Plan gives %v", source, err)
		}
	}
}

func TestDescribe(t *testing.T) {
	t.Parallel()
	fsys := files{
		catalogueFile:   `{"name":"m","renames":{"old":"a","gone":null},"plugins":[{"name":"a","source":"./a","category":"c","tags":["t"]}]}`,
		"a/plugin.json": with(named, `"description":"Two\nlines","version":"1","keywords":["t","k"]`),
	}.fs()
	listing, _ := Detect(fsys, ".", "repo")
	err := Describe(fsys, listing.Candidates)
	got := listing.Candidates[0]
	got.entry = nil
	want := Candidate{Name: "a", Description: "Two lines", Version: "1", Keywords: []string{"t", "c", "k"}, Layout: Copilot, Dir: "a"}
	if err != nil || !reflect.DeepEqual(got, want) || listing.Name != "m" || !reflect.DeepEqual(listing.Renames, map[string]string{"old": "a", "gone": ""}) {
		t.Errorf("got %+v in %+v, %v", got, listing, err)
	}
}

func TestFetched(t *testing.T) {
	t.Parallel()
	remote := func(fields string) Candidate {
		listing, _ := Detect(files{catalogueFile: market(with(`{"name":"e","source":"https://h/r"}`, fields))}.fs(), ".", "repo")
		return listing.Candidates[0]
	}
	plain := remote(`"description":"D"`)
	for name, c := range map[string]struct {
		candidate Candidate
		source    files
		dir, want string
	}{
		"a manifest":        {plain, claude(skillsIn("skills/a")), ".", "a"},
		"a manifest folder": {plain, skillsIn("skills/a").plus(files{".github/plugin/plugin.json": named}), ".github/plugin", "a"},
		"a plugin in one":   {plain, skillsIn("skills/a", ".github/plugin/skills/b"), ".github/plugin", "b"},
		"only skills":       {plain, skillsIn("x/a", "x/b"), "x", "a b"},
		"one skill":         {plain, skillsIn("x/a"), "x/a/SKILL.md", "a"},
		"listed skills":     {remote(`"skills":["./a"]`), skillsIn("x/a", "x/b"), "x", "a"},
		"one folder down":   {plain, skillsIn("top/skills/a").plus(files{"top/" + claudeFile: named}), ".", "a"},
		"a catalogue":       {plain, skillsIn("skills/a", "skills/b").plus(files{catalogueFile: market(`{"name":"x","source":"./"}`, `{"name":"e","source":"./","skills":"./skills/b"}`)}), ".", "b"},
	} {
		if r := planned(t, c.source.fs(), c.candidate.Fetched(c.dir)); r.skills() != c.want || r.Name != "e" {
			t.Errorf("%s: %s has %s", name, r.Name, r.skills())
		}
	}
	for _, dir := range []string{".", "absent"} {
		if _, err := Plan(files{"README.md": ""}.fs(), plain.Fetched(dir), ""); !errors.Is(err, ErrNoPlugin) {
			t.Errorf("%s: %v", dir, err)
		}
	}
}

func FuzzCatalogue(f *testing.F) {
	for source := range sourceCases {
		f.Add(market(`{"name":"e","source":` + source + `}`))
	}
	f.Add(market(`{"name":"É","source":"./","skills":["**","./a"],"commands":{"c":{"content":"x"}},"hooks":[{"a":[{}]}],"mcpServers":{"s":{"command":"x"}},"author":1}`))
	f.Fuzz(func(t *testing.T, content string) {
		fsys := skillsIn("skills/s", "a/x/t").plus(files{catalogueFile: content, "a/" + claudeFile: named, "link": "-> a"}).fs()
		listing, err := Detect(fsys, ".", "repo")
		if err != nil {
			return
		}
		names := map[string]bool{}
		for _, c := range listing.Candidates {
			if names[c.Name] || c.Dir != "" && !fs.ValidPath(c.Dir) || c.Remote != nil && (isAbsolute(c.Remote.URL) || strings.HasPrefix(c.Remote.URL, "file:")) {
				t.Fatalf("got %+v", c)
			}
			names[c.Name] = true
			if _, err := Plan(fsys, c, ""); err == nil {
				planned(t, fsys, c)
			}
		}
	})
}
