package convert

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
)

func TestManifests(t *testing.T) {
	draft := strings.Replace(nativeText, "1.0.0", "1.1.0", 1)
	composed := with(nativeText, `"extensions":{"com.github.awesome-copilot":{"skills":["./skills/a/"],"agents":["./agents/x.md"],"extensions":["./extensions/e"]}}`)
	expect(t, map[string]expectation{
		"native wins":                  {source: files{"plugin.json": nativeText, claudeFile: with(named, `"hooks":{"Stop":[{}]}`)}, layout: Native, says: "declares in `hooks` is not carried"},
		"native is not repaired":       {source: files{"plugin.json": nativeText, "skills/a/SKILL.md": skillText("b")}, skills: " ", holds: files{"skills/a/SKILL.md": skillText("b")}},
		"native with a vendor's MCP":   {source: files{"plugin.json": nativeText, ".mcp.json": "{}"}, says: "server-skipped: .mcp.json"},
		"fatal native":                 {source: files{"plugin.json": with(nativeText, `"author":"me"`), claudeFile: named}, refusal: "plugin.json:1:"},
		"native with comments":         {source: files{"plugin.json": "// c\n" + nativeText}, refusal: "does not allow comments"},
		"1.1.0 alone":                  {source: files{"plugin.json": draft}, refusal: "targets Agent Plugins 1.1.0"},
		"1.1.0 beside a vendor's":      {source: files{"plugin.json": draft, cursorFile: named}, layout: Cursor, says: "targets Agent Plugins 1.1.0"},
		"Claude before Codex":          {source: files{claudeFile: named, codexFile: named}, layout: Claude, says: "`.claude-plugin/plugin.json` comes first"},
		"Codex before Copilot":         {source: files{".plugin/plugin.json": named, codexFile: named}, layout: Codex},
		"Copilot in .github":           {source: files{".github/plugin/plugin.json": named, cursorFile: named}, layout: Copilot},
		"root legacy is kept":          {source: files{"plugin.json": named, geminiFile: named}, layout: Copilot, holds: files{"dev.agentpkg/original/plugin.json": named}},
		"Cursor before Gemini":         {source: files{cursorFile: named, geminiFile: named}, layout: Cursor},
		"comments":                     {source: files{claudeFile: "{// c\n\"name\":\"q\",}"}, holds: files{"plugin.json": `"name": "q"`}},
		"damaged":                      {source: files{claudeFile: "{\n\"name\" 1}"}, refusal: claudeFile + ":2: not valid JSON"},
		"name":                         {source: files{claudeFile: `{"name":"My_Plugin"}`}, holds: files{"plugin.json": `"my-plugin"`}, says: "from `My_Plugin` to `my-plugin`"},
		"name in another script":       {source: files{claudeFile: `{"name":"技能"}`}, holds: files{"plugin.json": `"name": "repo"`}},
		"author as text":               {source: files{claudeFile: with(named, `"author":"Me"`)}, holds: files{"plugin.json": `"name": "Me"`}, says: "`author`"},
		"author with more":             {source: files{claudeFile: with(named, `"author":{"name":"Me","x":1}`)}, says: "removed `x` from `author`"},
		"npm repository":               {source: files{claudeFile: with(named, `"repository":{"type":"git","url":"https://x"}`)}, holds: files{"plugin.json": `"repository": "https://x"`}},
		"wrong types":                  {source: files{claudeFile: with(named, `"version":1.10,"keywords":"k","homepage":[],"extensions":{"a":1}`)}, holds: files{"plugin.json": `"version": "1.10"`}},
		"display data":                 {source: files{claudeFile: with(named, `"displayName":"P!"`)}, holds: files{"plugin.json": `"displayName": "P!"`}},
		"dependencies":                 {source: files{claudeFile: with(named, `"dependencies":["a",{"name":"b","marketplace":"m"}]`)}, says: "depends on `a` and `b@m`"},
		"Codex's own fields":           {source: files{codexFile: with(named, `"interface":{"x":1}`), ".app.json": `{"apps":{"a":{}}}`}, holds: files{"plugin.json": "\"com.openai\": {\n      \"apps\": \"./.app.json\",\n      \"interface\""}},
		"Claude without a manifest":    {source: files{"commands/c.md": "Go", ".mcp.json": `{"s":{"url":"https://x"}}`}, layout: Claude, skills: "c", holds: files{"mcp.json": "https://x"}},
		"a developer's .mcp.json":      {source: files{"skills/a/SKILL.md": skillText("a"), ".mcp.json": `{"s":{"url":"https://x"}}`}, layout: Skills, lacks: []string{"mcp.json"}, says: "server-skipped"},
		"parts from the repository":    {source: files{"plugins/p/plugin.json": composed, "skills/a/SKILL.md": skillText("a"), "agents/x.agent.md": "Agent", "extensions/e/extension.mjs": "js", "skills/b/SKILL.md": skillText("b"), catalogueFile: market(`{"name":"p","source":"plugins/p"}`)}, layout: Copilot, skills: "a", holds: files{"agents/x.md": "Agent", "extensions/e/extension.mjs": "js", "plugin.json": compositionKey}},
		"parts without the repository": {source: files{"plugin.json": composed}, refusal: "root of the plugin's repository"},
	})
}

func TestOriginSaysWhereComponentsLie(t *testing.T) {
	t.Parallel()
	r := only(t, files{
		catalogueFile: market(`{"name":"p","source":"./p","agents":["./more/b.md"],"lspServers":{"go":{"command":"gopls"}},
			"hooks":{"Stop":[{"hooks":[{"type":"command"},{"type":"command"}]}]}}`),
		"p/" + claudeFile: named, "p/agents/a.md": "A", "p/agents/README.md": "", "p/more/b.md": "B", "p/commands/c.md": "C",
		"p/hooks/hooks.json": `{"hooks":{"Start":[{"hooks":[{}]}]}}`,
	})
	origin, ok := ReadOrigin(r.loaded.Manifest)
	if !ok || origin.Layout != Claude || origin.Manifest != claudeFile || !slices.Equal(origin.Paths(Agents), []string{"agents/a.md", "more/b.md"}) ||
		!slices.Equal(origin.Paths(Commands), []string{"commands/c.md"}) || len(origin.Paths(Hooks)) != 2 {
		t.Fatalf("got %+v", origin)
	}
	if hooks, lsp := r.text(origin.Paths(Hooks)[1]), r.text(origin.Paths(LSPServers)[0]); !strings.HasPrefix(hooks, "{\n  \"hooks\": {\n    \"Stop\"") || !strings.HasPrefix(lsp, "{\n  \"go\"") {
		t.Errorf("the inline components are %s and %s", hooks, lsp)
	}
	const want = "has no skills or MCP servers; it holds 2 agents (for Claude Code and Copilot CLI), 3 hooks (for Claude Code, Codex and Copilot CLI) and 1 language server (for Claude Code and Copilot CLI)"
	if got := r.Holds.Sentence(); got != want {
		t.Errorf("got %q", got)
	}
	if slices.Contains(r.Inputs, catalogueFile) || !slices.Contains(r.Inputs, "p/"+claudeFile) {
		t.Errorf("inputs %v", r.Inputs)
	}
}

func TestHoldsOfOtherLayouts(t *testing.T) {
	t.Parallel()
	for want, source := range map[string]files{
		"1 context file (for Gemini CLI)":           {geminiFile: with(named, `"contextFileName":"X.md"`), "X.md": "", "GEMINI.md": ""},
		"2 rules (for Cursor)":                      {cursorFile: named, "rules/a.mdc": "", "rules/b.mdc": ""},
		"2 apps (for Codex)":                        {codexFile: with(named, `"apps":"./.app.json"`), ".app.json": `{"apps":{"a":{},"b":{}}}`},
		"1 agent (for Claude Code and Copilot CLI)": {"plugin.json": nativeText, "com.github.copilot/agents/a.agent.md": ""},
	} {
		if got := only(t, source).Holds; len(got) != 1 || got[0].String() != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestReadOriginDropsPathsThatLeave(t *testing.T) {
	t.Parallel()
	m, _ := manifest.Parse([]byte(with(nativeText, `"extensions":{"dev.agentpkg":{"version":1,"layout":"claude","manifest":"/etc/x",
		"components":[{"kind":"agents","paths":["../a.md","C:\\a.md","b.md"]}]}}`)))
	if origin, _ := ReadOrigin(m); origin.Manifest != "" || !slices.Equal(origin.Paths(Agents), []string{"b.md"}) {
		t.Errorf("got %+v", origin)
	}
}

func TestInstalledName(t *testing.T) {
	t.Parallel()
	const spaced = "\ufeff{ \"$schema\":\"https://agent-plugins.org/schemas/1.0.0/plugin.schema.json\",\r\n\t\"author\":{\"name\":\"p\"}, \"name\" : \"p\" }"
	source := files{
		catalogueFile:     market(`{"name":"Listed","source":"./a"}`, `{"name":"other","source":"./b"}`),
		"a/" + claudeFile: named, "b/plugin.json": spaced,
	}.fs()
	listing, _ := Detect(source, ".", "repo")
	for i, want := range []string{"listed", "p"} {
		if got := planned(t, source, listing.Candidates[i]).Name; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	pkg, err := Plan(source, listing.Candidates[1], "mine")
	if err != nil || pkg.Name != "mine" || string(pkg.Files[0].data) != strings.Replace(spaced, `: "p" }`, `: "mine" }`, 1) {
		t.Errorf("got %+v, %v", pkg, err)
	}
	if _, err := Plan(source, listing.Candidates[0], "../X"); !strings.Contains(fault.Hint(err), "`x`") {
		t.Errorf("got %v", err)
	}
}

func TestFatalManifestCarriesItsDiagnostics(t *testing.T) {
	t.Parallel()
	_, err := Plan(files{"plugin.json": strings.Replace(nativeText, `"p"`, `"P"`, 1)}.fs(), Candidate{Dir: "."}, "")
	if refusal, ok := errors.AsType[*ManifestError](err); !ok || len(refusal.Diagnostics) != 1 || fault.Hint(err) == "" {
		t.Errorf("got %v", err)
	}
}

// failing is a source that cannot list one folder.
type failing struct{ fstest.MapFS }

var errNetwork = errors.New("the network is down")

func (f failing) ReadDir(name string) ([]fs.DirEntry, error) {
	if name == "skills" {
		return nil, errNetwork
	}
	return f.MapFS.ReadDir(name)
}

func TestAFailingSourceIsNotAnEmptyOne(t *testing.T) {
	t.Parallel()
	source := failing{files{"skills/a/SKILL.md": skillText("a")}.fs()}
	if _, err := Detect(source, ".", "repo"); !errors.Is(err, errNetwork) {
		t.Errorf("Detect: %v", err)
	}
	if _, err := Plan(source, Candidate{Dir: "."}, ""); !errors.Is(err, errNetwork) {
		t.Errorf("Plan: %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	clean := files{
		catalogueFile:                               "{\"plugins\":[\n{\"name\":\"p\",\"source\":\"./mes outils/é\"}]}\n",
		"mes outils/é/" + geminiFile:                "{\"name\":\"p\",\n\"description\":\"Été 技能\",\"mcpServers\":\"./m.json\"}\n",
		"mes outils/é/m.json":                       "{\"s\":\n{\"command\":\"x\"}}\n",
		"mes outils/é/commands/c.toml":              "description = \"Ça\"\nprompt = \"\"\"\nGo\non\"\"\"\n",
		"mes outils/é/skills/技能/SKILL.md":           "---\nname: Other\ndescription: Use: é\n---\nBody\n",
		"mes outils/é/skills/技能/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
	}
	summary := func(r result) []any {
		all := []any{r.text("plugin.json"), r.loaded.MCP}
		for _, s := range r.loaded.Skills {
			doc, err := skill.Parse([]byte(r.text(s.Dir + "/" + skill.File)))
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, s.Name, s.Description, doc.Text(userOnlyField), strings.Fields(doc.Body()))
		}
		return all
	}
	want := summary(only(t, clean))
	if len(want) != 10 || want[8] != "true" {
		t.Fatalf("the clean files give %v", want)
	}
	for name, save := range map[string]func(string) string{
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":              func(s string) string { return "\ufeff" + s },
		"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
			return s
		},
	} {
		saved := files{}
		for file, content := range clean {
			saved[file] = save(content)
		}
		if got := summary(only(t, saved)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", name, got, want)
		}
	}
}

func TestRepairsThatAreNotHeldAreMadeAgain(t *testing.T) {
	t.Parallel()
	body := strings.Repeat("Some words.\n", 80_000) + "See [notes](../notes.md).\n"
	fsys := fstest.MapFS{".claude-plugin/plugin.json": {Data: []byte(`{"name": "p", "skills": "./more"}`)}, "notes.md": {}, "more/notes.md": {}}
	for name := range strings.SplitSeq("abcdefghij", "") {
		fsys["commands/c"+name+".md"] = &fstest.MapFile{Data: []byte(body)}
		fsys["more/s"+name+"/SKILL.md"] = &fstest.MapFile{Data: []byte(body)}
	}
	pkg, err := Plan(fsys, Candidate{Name: "p", Dir: "."}, "")
	if err != nil {
		t.Fatal(err)
	}
	remade := 0
	for _, f := range pkg.Files {
		if !strings.HasSuffix(f.Path, skill.File) {
			continue
		}
		if f.remake != nil {
			remade++
		}
		content, err := f.Open(fsys)
		if err != nil {
			t.Fatal(err)
		}
		name, want := path.Base(path.Dir(f.Path)), "(../../notes.md).\n"
		if name[0] == 's' {
			want = "(../../more/notes.md).\n"
		}
		if data, _ := io.ReadAll(content); !strings.HasPrefix(string(data), "---\nname: "+name+"\n") || !strings.HasSuffix(string(data), want) {
			t.Errorf("%s is %.40q ... %q", f.Path, data, data[max(len(data)-40, 0):])
		}
	}
	if remade == 0 {
		t.Error("everything was held")
	}
}
