package convert

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

// plus returns a source with more files.
func (f files) plus(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

// claude returns a Claude plugin with these files.
func claude(more files) files { return files{claudeFile: named}.plus(more) }

// skillsIn returns a valid skill in each folder.
func skillsIn(dirs ...string) files {
	f := files{}
	for _, dir := range dirs {
		f[dir+"/SKILL.md"] = skillText(dir[strings.LastIndex(dir, "/")+1:])
	}
	return f
}

func TestSelectingSkills(t *testing.T) {
	three := skillsIn("skills/a", "more/b", "more/c")
	project := skillsIn("skills/a").plus(files{"skills/a/SKILL.md": skillText("a") + "See ../../lib/x.md.", "lib/x.md": "", "LICENSE": ""})
	for i := range maxOtherEntries {
		project[fmt.Sprintf("src/%d.go", i)] = ""
	}
	expect(t, map[string]expectation{
		"Claude adds":              {source: three.plus(files{claudeFile: with(named, `"skills":"./more/"`)}), skills: "a b c", lacks: []string{"more"}},
		"Codex replaces":           {source: three.plus(files{codexFile: with(named, `"skills":"./more/"`)}), skills: "b c", lacks: []string{"skills/a"}, says: "left out `a`"},
		"Copilot needs no ./":      {source: three.plus(files{"plugin.json": with(named, `"skills":["more/b"]`)}), skills: "b"},
		"Cursor globs":             {source: three.plus(files{cursorFile: with(named, `"skills":["./m*/b","**/c/SKILL.md"]`)}), skills: "b c"},
		"root variable":            {source: three.plus(files{claudeFile: with(named, `"skills":"${CLAUDE_PLUGIN_ROOT}/more/b"`)}), skills: "a b"},
		"from the manifest folder": {source: three.plus(files{claudeFile: with(named, `"skills":"../more/b"`)}), skills: "a b"},
		"absent":                   {source: files{codexFile: with(named, `"skills":"./skills/"`)}, says: "path-missing: " + codexFile},
		"escape":                   {source: files{"p/" + claudeFile: with(named, `"skills":"../../more"`)}.plus(three).plus(files{catalogueFile: market(`{"name":"p","source":"./p"}`)}), refusal: "leads outside"},
		"absolute":                 {source: files{claudeFile: with(named, `"commands":"/etc"`)}, refusal: "leads outside"},
		"a list among categories":  {source: skillsIn("skills/a", "skills/live/b", "skills/old/c").plus(files{claudeFile: with(named, `"skills":["./skills/live/b"]`)}), skills: "a b", lacks: []string{"skills/old"}},
		"fixtures are not skills":  {source: claude(skillsIn("skills/a", "tests/b", "drafts/c", "skills/a/inner")), skills: "a", holds: files{"skills/a/inner/SKILL.md": ""}},
		"entry on a shared root":   {source: skillsIn("skills/a", "skills/b", "other/c").plus(files{catalogueFile: market(`{"name":"p","source":"./","skills":["./skills/b"]}`)}), skills: "b", lacks: []string{"skills/a", "other", catalogueFile}},
		"entry adds to a manifest": {source: skillsIn("p/skills/a", "p/x/b").plus(files{"p/" + claudeFile: named, catalogueFile: market(`{"name":"p","source":"./p","strict":false,"skills":["./x/b"]}`)}), skills: "a b", says: "strict: false"},
		"entry that is a skill":    {source: skillsIn("skills/a").plus(files{"skills/a/agents/x.md": "", catalogueFile: market(`{"name":"p","source":"./skills/a"}`)}), skills: "a", lacks: []string{"SKILL.md", "agents"}},
		"entry that is skills/":    {source: skillsIn("skills/a", "skills/b").plus(files{catalogueFile: market(`{"name":"p","source":"./skills"}`)}), skills: "a b"},
		"root skill":               {source: files{"SKILL.md": skillText("one"), "run.sh": "#!", "skills/b/SKILL.md": skillText("b")}, layout: Skills, skills: "one", holds: files{"skills/one/run.sh": "#!", "plugin.json": "Does one."}, lacks: []string{"SKILL.md", "run.sh"}},
		"root skill in a plugin":   {source: claude(files{"SKILL.md": skillText("one"), "run.sh": "#!"}), skills: "one", holds: files{"skills/one/run.sh": "#!", "run.sh": "#!"}, lacks: []string{"SKILL.md", "skills/one/.claude-plugin"}},
		"skills/ is the skill":     {source: claude(files{"skills/SKILL.md": skillText("one"), "skills/ref.md": "R"}), skills: "one", holds: files{"skills/one/ref.md": "R"}},
		"an index in skills/":      {source: claude(skillsIn("skills", "skills/a")), skills: "a"},
		"a file as a skill":        {source: files{claudeFile: with(named, `"skills":["./x/a.md"]`), "x/a.md": "Does a."}, skills: "a"},
		"Skills/":                  {source: claude(skillsIn("Skills/a")), skills: "a"},
		"categories and dots":      {source: skillsIn("skills/.curated/a", "skills/x/y/b", "tests/c"), layout: Skills, skills: "a b", says: "skill-moved: skills/a: was `skills/.curated/a`"},
		"folders at the top":       {source: skillsIn("a", "group/b", "template/c", ".claude/skills/d"), skills: "a b"},
		"not another plugin's":     {source: skillsIn("a", "p/skills/b").plus(files{"p/" + claudeFile: named}), skills: "a"},
		"clients' folders":         {source: skillsIn(".claude/skills/a", ".agents/skills/a", ".github/skills/b"), skills: "a b"},
		"a clash":                  {source: skillsIn("skills/a").plus(files{"skills/web/a/SKILL.md": skillText("a") + "Web"}), skills: "a web-a"},
		"a mirror":                 {source: skillsIn("skills/a", "skills/web/a"), skills: "a"},
		"a category's name":        {source: skillsIn("skills/a/a").plus(files{"skills/a/README.md": "R"}), skills: "a", holds: files{"dev.agentpkg/original/skills/a/README.md": "R"}},
		"a project with a skill":   {source: project, skills: "a", holds: files{"lib/x.md": "", "LICENSE": ""}, lacks: []string{"src"}, says: "left out 1 folder"},
	})
}

func TestRepairingSkills(t *testing.T) {
	const file = "skills/a/SKILL.md"
	one := func(content string) files { return claude(files{file: content}) }
	long := strings.Repeat("é word ", 200) + "end"
	expect(t, map[string]expectation{
		"left alone":       {source: one("---\r\nname: a\r\ndescription: d\r\nmetadata: [x]\r\nallowed-tools: [A]\r\nx: 1\r\n---"), holds: files{file: "---\r\nname: a\r\ndescription: d\r\nmetadata: [x]\r\nallowed-tools: [A]\r\nx: 1\r\n---"}},
		"another name":     {source: one(skillText("My Skill")), holds: files{file: "name: a\ndescription: Does My Skill.\nmetadata:\n  original-name: My Skill\n---\nBody\n"}, says: "skill-repaired: " + file + ":2:"},
		"no name":          {source: one("---\ndescription: d\n---\n"), skills: "a", says: "added `name`"},
		"invalid folder":   {source: claude(skillsIn("skills/My_Skill", "skills/навык")), skills: "my-skill навык"},
		"long":             {source: one("---\nname: a\ndescription: " + long + "\n---\n"), holds: files{file: " é\nmetadata:\n  original-description: " + long}},
		"1,024 letters":    {source: one("---\nname: a\ndescription: " + strings.Repeat("é", 1024) + "\n---\n"), holds: files{file: strings.Repeat("é", 1024) + "\n---"}},
		"invalid YAML":     {source: one("---\nname: a\ndescription: Use when: x\nargument-hint: [a] [b]\n---\n"), skills: "a", says: file + ":3: quoted `description`"},
		"no frontmatter":   {source: one("<!-- c -->\n# Makes tea\n"), holds: files{file: "---\nname: a\ndescription: Makes tea\n---\n<!--"}},
		"a blank line":     {source: one("\n" + skillText("a")), holds: files{file: skillText("a")}, says: "blank space"},
		"carriage returns": {source: one(strings.ReplaceAll(skillText("a"), "\n", "\r")), holds: files{file: skillText("a")}},
		"skill.md":         {source: claude(files{"skills/a/skill.md": skillText("a")}), skills: "a", lacks: []string{"skills/a/skill.md"}},
		"only when asked":  {source: one(skillText("a")).plus(files{"skills/a/agents/openai.yaml": "x: a: b\npolicy:\n  allow_implicit_invocation: false # c\n"}), holds: files{file: "disable-model-invocation: true\n---"}},
		"commented out":    {source: one(skillText("a")).plus(files{"skills/a/agents/openai.yaml": "# allow_implicit_invocation: false\n"}), holds: files{file: skillText("a")}},
		"beyond repair":    {source: one("---\nname: a\n").plus(skillsIn("skills/b")), skills: "b", holds: files{file + ".invalid": "name: a"}, says: "skill-skipped"},
		"too large":        {source: one(skillText("a") + strings.Repeat("x", 1<<20)), skills: " ", says: "1 MiB"},
		"a lone bad one":   {source: files{"SKILL.md": "---\nname: a\n"}, refusal: "SKILL.md:1: the frontmatter is never closed"},
	})
}

func TestReferences(t *testing.T) {
	expect(t, map[string]expectation{
		"from and to a moved skill": {
			source: claude(skillsIn("skills/x/b", "skills/y/c").plus(files{
				"skills/x/a/SKILL.md": skillText("a") + "[d](../../../docs/my%20d.md#top), `../b/SKILL.md`, ../../y/c/. [own](ref.md) ../none.md cd ../..",
				"skills/x/a/ref.md":   "${CLAUDE_PLUGIN_ROOT}/skills/y/c/SKILL.md",
				"docs/my d.md":        "[a](../skills/x/a/ref.md)",
				"hooks/hooks.json":    `{"c":"sh ${CLAUDE_PLUGIN_ROOT}/skills/x/a/ref.md"}`,
			})),
			holds: files{
				"skills/a/SKILL.md": "[d](../../docs/my%20d.md#top), `../b/SKILL.md`, ../c/. [own](ref.md) ../none.md cd ../..",
				"skills/a/ref.md":   "${CLAUDE_PLUGIN_ROOT}/skills/c/SKILL.md",
				"docs/my d.md":      "[a](../skills/a/ref.md)",
				"hooks/hooks.json":  "ROOT}/skills/a/ref.md",
			},
		},
		"from a command": {source: claude(files{"commands/c.md": "Read [it](../NOTES.md)", "NOTES.md": ""}), holds: files{"skills/c/SKILL.md": "(../../NOTES.md)", "commands/c.md": "(../NOTES.md)"}},
		"from the root":  {source: files{"SKILL.md": skillText("a") + "${CLAUDE_PLUGIN_ROOT}/run.sh [r](run.sh)", "run.sh": "#!"}, holds: files{"skills/a/SKILL.md": "${CLAUDE_PLUGIN_ROOT}/skills/a/run.sh [r](run.sh)"}},
		"to what is left behind": {
			source: skillsIn("skills/b").plus(files{"skills/a/SKILL.md": skillText("a") + "../b/SKILL.md", codexFile: with(named, `"skills":"./skills/a"`)}),
			says:   "reference-broken: skills/a/SKILL.md: refers to `../b/SKILL.md`",
		},
	})
}

func TestCommands(t *testing.T) {
	const file = "skills/c/SKILL.md"
	expect(t, map[string]expectation{
		"plain": {source: claude(files{"commands/c.md": "---\ndescription: D\nargument-hint: [a] [b]\n---\nDo $ARGUMENTS"}), holds: files{
			file:            "---\nname: c\ndescription: D\nargument-hint: \"[a] [b]\"\ndisable-model-invocation: true\nmetadata:\n  agentpkg-origin: command\n---\nDo $ARGUMENTS",
			"commands/c.md": "[a] [b]\n",
		}},
		"no frontmatter":      {source: claude(files{"commands/c.md": "# /c\n\nShips it.\n"}), holds: files{file: "description: Ships it.\n"}},
		"empty":               {source: claude(files{"commands/c.md": ""}), skills: "c"},
		"broken frontmatter":  {source: claude(files{"commands/c.md": "---\nNever closed"}), holds: files{file: "---\n---\nNever closed"}},
		"metadata of its own": {source: claude(files{"commands/c.md": "---\nmetadata: x\n---\nGo"}), holds: files{file: "agentpkg-origin"}},
		"names":               {source: claude(files{"commands/A_b.md": "x", "commands/a-b.md": "x", "commands/git/push.md": "x", "commands/p.prompt.md": "x"}), skills: "a-b a-b-2 git-push p"},
		"not commands":        {source: claude(files{"commands/_notes.md": "x", "commands/README.md": "x", "commands/._c.md": "x", "commands/c.sh": "x"}), skills: " "},
		"a skill wins":        {source: claude(skillsIn("skills/c").plus(files{"commands/c.md": "x"})), holds: files{file: skillText("c")}, says: "command-skipped: commands/c.md"},
		"declared replace":    {source: files{claudeFile: with(named, `"commands":["${CLAUDE_PLUGIN_ROOT}/x","./y/b.md"]`), "commands/c.md": "x", "x/a.md": "x", "y/b.md": "x"}, skills: "a b"},
		"by name":             {source: files{claudeFile: with(named, `"commands":{"c":{"content":"Hi","description":"D","argumentHint":"[x]"},"d":{"source":"./x.md"}}`), "x.md": "x"}, skills: "c d", holds: files{file: "description: D\nargument-hint: \"[x]\"", "dev.agentpkg/commands/c.md": "Hi"}},
		"Gemini":              {source: files{geminiFile: named, "commands/c.toml": "description='D'\nprompt='''Do {{args}} !{git log {{args}}} @{a.md}'''"}, holds: files{file: "---\nDo $ARGUMENTS !`git log $ARGUMENTS` @a.md\n"}},
		"bad TOML":            {source: files{geminiFile: named, "commands/c.toml": "prompt ="}, skills: " ", says: "command-skipped"},
	})
}
