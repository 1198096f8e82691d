package skill_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/manifest/skill"
)

func ExampleParse() {
	document, err := skill.Parse([]byte("---\nname: Greet\ndescription: Greets people.\n---\nSay hello.\n"))
	if err != nil {
		panic(err)
	}
	for _, d := range document.Check("greet/SKILL.md", "greet") {
		fmt.Println(d)
	}
	// Output: greet/SKILL.md:2: `name` is `Greet`, which has capital letters
}

func withFrontmatter(t *testing.T, frontmatter string) *skill.Document {
	t.Helper()
	document, err := skill.Parse([]byte("---\n" + frontmatter + "\n---\n"))
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func TestAllowedToolsInEveryForm(t *testing.T) {
	want := []string{"Read", "Bash(git add, git rm)", "Grep"}
	for _, value := range []string{
		"Read Bash(git add, git rm) Grep", "Read, Bash(git add, git rm),Grep", `[Read, "Bash(git add, git rm)", Grep]`,
		"\n- Read\n- Bash(git add, git rm) Grep",
	} {
		if got := withFrontmatter(t, "allowed-tools: "+value).AllowedTools(); !slices.Equal(got, want) {
			t.Errorf("%q gives %q", value, got)
		}
	}
}

func TestValuesAreReadAsWritten(t *testing.T) {
	document := withFrontmatter(t, "name: 010\nmetadata: {version: 1.10, nested: [a]}\ndisable-model-invocation: 'Yes'")
	hidden, ok := document.Bool("disable-model-invocation")
	if metadata := document.Metadata(); document.Name() != "010" || metadata["version"] != "1.10" || len(metadata) != 1 || !hidden || !ok {
		t.Errorf("name %q, metadata %v, hidden %t", document.Name(), metadata, hidden)
	}
}

func TestNamesInOtherScripts(t *testing.T) {
	for typed, want := range map[string]string{"PDF Tools": "pdf-tools", "数据 分析": "数据-分析", "Отчёт": "отчёт", "हिन्दी": "हिन्दी", "_a__b_": "a-b", "!?": ""} {
		if got := skill.Slug(typed); got != want || want != "" && skill.CheckName(got) != nil {
			t.Errorf("Slug(%q) = %q, want the valid name %q", typed, got, want)
		}
	}
	if found := withFrontmatter(t, "name: caf\u00e9\ndescription: x").Check("SKILL.md", "cafe\u0301"); len(found) > 0 {
		t.Errorf("a folder as macOS spells it: %v", found)
	}
}

func TestDescriptionCutByACommentWarns(t *testing.T) {
	found := withFrontmatter(t, "name: a\ndescription: Fixes bug #12 and others").Check("SKILL.md", "a")
	if len(found) != 1 || found[0].Code != skill.CodeDescription || found[0].Line != 3 {
		t.Errorf("got %v", found)
	}
}

func TestAliasBombStaysSmall(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("name: a\ndescription: x\nl0: &l0 [x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 30; i++ {
		fmt.Fprintf(&bomb, "l%d: &l%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*l%d,", i-1), 8))
	}
	document := withFrontmatter(t, bomb.String()+"allowed-tools: *l29\nmetadata: *l29")
	if _, err := document.JSON(); err == nil || len(document.AllowedTools()) > 0 || len(document.Check("SKILL.md", "a")) != 2 {
		t.Errorf("JSON: %v; tools: %d; findings: %v", err, len(document.AllowedTools()), document.Check("SKILL.md", "a"))
	}
}

func TestFrontmatterLimit(t *testing.T) {
	if _, err := skill.Parse([]byte("---\na: " + strings.Repeat("x", 64<<10) + "\n---\n")); err == nil || !strings.Contains(err.Error(), "64 KiB") {
		t.Errorf("got %v", err)
	}
}
