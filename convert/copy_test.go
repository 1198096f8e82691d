package convert

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/internal/limits"
)

// nested returns a repository whose one plugin lies in p/.
func nested(more files) files {
	return files{catalogueFile: market(`{"name":"p","source":"./p"}`), "p/" + claudeFile: named}.plus(more)
}

func TestLinks(t *testing.T) {
	const file = "skills/a/SKILL.md"
	expect(t, map[string]expectation{
		"inside":               {source: files{"plugin.json": nativeText, "A.md": "-> ./B.md", "B.md": "", "skills/a": "-> ../x/a", "x/a/SKILL.md": skillText("a")}, skills: "a", holds: files{"A.md": "-> ./B.md", "skills/a": "-> ../x/a"}},
		"out and back in":      {source: nested(files{"p/A.md": "-> ../p/B.md", "p/B.md": ""}), holds: files{"A.md": "-> B.md"}},
		"to the plugin itself": {source: claude(files{"plugins/p": "-> .."}), holds: files{"plugins/p": "-> .."}},
		"a file of the source": {source: nested(files{"p/" + file: "-> ../../../S.md", "S.md": skillText("b")}), skills: "a", says: "link-copied"},
		"a folder of the source": {
			source: nested(files{"p/skills": "-> ../skills", "skills/a/SKILL.md": skillText("a"), "skills/a/run": "#!", "skills/a/go": "-> run"}),
			skills: "a", holds: files{"skills/a/run": "#!", "skills/a/go": "-> run"},
		},
		"a repair reaches one skill": {source: claude(files{file: skillText("a"), "skills/b": "-> a", "skills/c/SKILL.md": "-> ../a/SKILL.md"}), skills: "a b c"},
		"to a replaced file":         {source: files{claudeFile: "-> ../plugin.json", "plugin.json": named}, holds: files{claudeFile: named}},
		"to a moved file":            {source: claude(files{"L": "-> skills/x/a/r", "skills/x/a/r": "R"}.plus(skillsIn("skills/x/a"))), holds: files{"L": "R"}},
		"leaving the source":         {source: claude(files{"x": "-> ../secret"}), refusal: "`x` is a link that leads outside"},
		"absolute":                   {source: files{"plugin.json": nativeText, "x": "-> /etc/passwd"}, refusal: "leads outside"},
		"a skill leaving the source": {source: claude(files{file: "-> ../../../S.md"}), refusal: "leads outside"},
		"in a skill that is left":    {source: skillsIn("skills/a", "skills/b").plus(files{"skills/b/x": "-> /etc", codexFile: with(named, `"skills":"./skills/a"`)}), skills: "a"},
		"dangling":                   {source: claude(files{file: "-> none"}), lacks: []string{file}, says: "file-skipped: " + file},
		"a loop":                     {source: claude(files{"a": "-> b", "b": "-> a"}), lacks: []string{"a", "b"}},
		"to a folder above":          {source: nested(files{"p/up": "-> .."}), lacks: []string{"up"}, says: "a folder that holds it"},
		"a cycle outside":            {source: nested(files{"p/l": "-> ../x", "x/f": "F", "x/l": "-> ../y/z", "y/z/l": "-> ../../x"}), holds: files{"l/f": "F"}},
		"into .git":                  {source: claude(files{"c": "-> .git/config", ".git/config": "token"}), lacks: []string{"c", ".git"}},
		"our folder":                 {source: files{"plugin.json": nativeText, "dev.agentpkg": "-> x", "x/receipt.json": "{}", "x/a": "A"}, holds: files{"dev.agentpkg/a": "A"}, lacks: []string{receiptFile}},
	})
}

func TestNames(t *testing.T) {
	native := func(more files) files { return files{"plugin.json": nativeText}.plus(more) }
	expect(t, map[string]expectation{
		"git and receipts":     {source: native(files{".git/x": "", "a/.GIT/x": "", "b/GIT~1/x": "", "c/.git. /x": "", "d/.g\u200cit/x": "", ".gitignore": "", "dev.agentpkg/Receipt.json": "", "Icon\r": ""}), holds: files{".gitignore": ""}, lacks: []string{".git", "a", "b", "c", "d", "dev.agentpkg"}},
		"case twins":           {source: native(files{"a.md": "", "A.md": ""}), refusal: "`A.md` and `a.md` differ only in case"},
		"folder twins":         {source: native(files{"d/a": "", "D/b": ""}), refusal: "differ only in case"},
		"Unicode twins":        {source: native(files{"\u00e9": "", "e\u0301": ""}), refusal: "differ only in case or accents"},
		"twins elsewhere":      {source: nested(files{"a": "", "A": ""}), layout: Claude},
		"a twin of our file":   {source: claude(files{"Plugin.json": "x"}), holds: files{"dev.agentpkg/original/Plugin.json": "x"}},
		"backslash":            {source: native(files{`..\x`: ""}), refusal: "backslash"},
		"control character":    {source: native(files{"a\x1b[2J": ""}), refusal: `"a\x1b[2J"`},
		"reserved on Windows":  {source: native(files{"src/aux.js": ""}), holds: files{"src/aux.js": ""}, says: "file-name: src/aux.js"},
		"too deep":             {source: native(files{strings.Repeat("d/", 64) + "f": ""}), refusal: "64 levels"},
		"our folder is a file": {source: native(files{"dev.agentpkg": ""}), refusal: "`dev.agentpkg` is a file"},
		"skills is a file":     {source: claude(files{"skills": "x", "commands/c.md": "x", "dev.agentpkg/mcp.json": "bad"}), skills: "c", holds: files{"dev.agentpkg/original/skills": "x"}},
	})
}

func TestExecuteBitsSpecialFilesAndEmptyFolders(t *testing.T) {
	t.Parallel()
	source := claude(files{"skills/x/a/SKILL.md": skillText("a"), "skills/x/a/run": "#!", "to": "-> empty"}).fs()
	source["pipe"], source["empty"] = &fstest.MapFile{Mode: fs.ModeNamedPipe}, &fstest.MapFile{Mode: fs.ModeDir}
	r := planned(t, source, Candidate{Name: "p", Dir: "."})
	expectation{lacks: []string{"pipe", "to"}, says: "file-skipped: pipe"}.check(t, r)
	if r.fsys["skills/a/run"].Mode != 0o755 || r.fsys["skills/a/SKILL.md"].Mode != 0o644 {
		t.Error("the modes have changed")
	}
}

func TestASubmoduleThatWasNotCheckedOut(t *testing.T) {
	t.Parallel()
	source := files{claudeFile: with(named, `"skills":"./lib/skills"`), ".gitmodules": "[submodule \"x\"]\n\tpath = lib\n"}.fs()
	source["lib"] = &fstest.MapFile{Mode: fs.ModeDir}
	if _, err := Plan(source, Candidate{Dir: "."}, ""); err == nil || !strings.Contains(err.Error(), "`lib`, a git submodule") {
		t.Errorf("got %v", err)
	}
}

func TestLinksCannotMultiplyPastTheLimit(t *testing.T) {
	t.Parallel()
	source := nested(files{"p/l": "-> ../d0", "d12/f": ""})
	for level := range 12 {
		for _, name := range []string{"a", "b", "c"} {
			source[fmt.Sprintf("d%d/%s", level, name)] = fmt.Sprintf("-> ../d%d", level+1)
		}
	}
	if _, err := Plan(source.fs(), Candidate{Dir: "p"}, ""); !errors.Is(err, limits.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}
