package serve_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/sandbox"
	"github.com/agentpkg/agentpkg/internal/serve/servetest"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/internal/testenv"
)

func revisionIn(text string) string {
	return strings.TrimSpace(text[strings.LastIndex(text, "revision: ")+len("revision: "):])
}

func TestFindLoadReadPatch(t *testing.T) {
	everyWay(t, nil, func(_ *testing.T, u *user, connect func() client) {
		c := connect()
		c.call("tools/list", "{}", "- pdf: Merge and split PDF files.", "!Ship it", `"destructiveHint":true`, `!"execute"`)
		c.use("find_skills", `{"query":"merging pdfs"}`, "- pdf: Merge and split", "matched")
		loaded := c.use("load_skill", `{"name":"pdf","arguments":"a.pdf"}`, "Merge a.pdf with qpdf.", u.path(demo+"skills/pdf"), "references/api.md", "!.env")
		c.use("read_skill_file", `{"name":"pdf","path":"references/api.md"}`, "# API\r\n")

		patch := fmt.Sprintf(`{"action":"patch","name":"pdf","revision":%q,"old_text":"qpdf","new_text":"ghostscript"}`, revisionIn(loaded))
		patched := c.use("manage_skills", patch)
		c.use("load_skill", `{"name":"demo:pdf"}`, "with ghostscript.", revisionIn(patched))
		c.use("find_skills", `{"query":"ghostscript"}`, "- pdf:")
		c.refused("manage_skills", patch, "has changed since it was loaded")
	})
}

func TestReadSkillFile(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{demo + "skills/pdf/out": "-> ../../../../../private.txt", demo + "skills/pdf/font.bin": "\x00\x01\xff"})
	c := u.stdio(servetest.Handshake)
	read := func(name, path string) string { return fmt.Sprintf(`{"name":%q,"path":%q}`, name, path) }
	call := func(path string) string { return `{"name":"read_skill_file","arguments":` + read("pdf", path) + `}` }

	c.use("read_skill_file", read("pdf", "../../shared.txt"), "for all")
	c.use("read_skill_file", read("pdf", "references/"), "references/api.md", "!logo.png")
	c.use("read_skill_file", read("self-knowledge", "SKILL.md"), "agentpkg")
	c.call("tools/call", call("references/a b.txt"), `{"type":"text","text":""}`)
	c.call("tools/call", call("logo.png"), `"type":"image"`, "image/png", base64.StdEncoding.EncodeToString([]byte(png)))
	c.call("tools/call", call("font.bin"), `"blob":"AAH/"`, "skill://demo/pdf/font.bin")
	for _, path := range []string{".env", "out", "../../../../../private.txt", u.path("private.txt"), "absent.md", "../deploy/SKILL.md"} {
		c.refused("read_skill_file", read("pdf", path), "!hunter2")
	}
	for name, save := range testenv.Savings() {
		u.write(map[string]string{demo + "skills/pdf/" + name: save("Größe\n")})
		c.use("read_skill_file", read("pdf", name), "Größe", "!\ufeff")
	}
}

func TestSkillThatOnlyTheUserStarts(t *testing.T) {
	everyWay(t, nil, func(_ *testing.T, _ *user, connect func() client) {
		c := connect()
		c.use("find_skills", `{"query":"/deploy ship it"}`, "!Ship it")
		c.refused("load_skill", `{"name":"deploy"}`, "only the user")
		c.refused("read_skill_file", `{"name":"deploy","path":"./SKILL.md"}`, "only the user")
		c.call("resources/list", "{}", "skill://demo/pdf/SKILL.md", "!deploy")
		c.call("prompts/list", "{}", `"name":"deploy"`, `"name":"pdf"`)
		c.call("prompts/get", `{"name":"deploy","arguments":{"arguments":"staging"}}`, "Deploy to staging.")
		c.use("read_skill_file", `{"name":"deploy","path":"steps.md"}`, "one, two")
	})
}

func TestManageSkills(t *testing.T) {
	t.Parallel()
	c := newUser(t, nil).stdio(servetest.Handshake)
	created := c.use("manage_skills", `{"action":"create","name":"tea","description":"Brew tea.","body":"Boil water.","tools":["Read","Bash"]}`, "my-skills", "`Bash`")
	c.call("tools/list", "{}", "- tea: Brew tea.")
	c.await("notifications/prompts/list_changed")
	c.use("read_skill_file", `{"name":"tea","path":"SKILL.md"}`, "author: agent", "!Bash")

	c.refused("manage_skills", `{"action":"patch","name":"tea","revision":"`+revisionIn(created)+`","old_text":"Boil"}`, "`new_text` is missing")
	c.use("manage_skills", `{"action":"rewrite","name":"tea","revision":"`+revisionIn(created)+`","description":"Brew oolong."}`)
	c.call("prompts/list", "{}", "Brew oolong.")
	c.use("manage_skills", `{"action":"delete","name":"tea"}`, "backup: ")
	c.refused("load_skill", `{"name":"tea"}`, "no skill is named")
	c.refused("manage_skills", `{"action":"delete","name":"self-knowledge"}`, "built in")
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	c := newUser(t, nil).stdio(servetest.Stateless)
	c.refused("find_skills", `{}`, "`query` is missing")
	c.refused("find_skills", `{"query":7}`, "`query` cannot be a JSON number")
	c.refused("find_skills", `[]`, "must be an object")
	c.refused("load_skill", `null`, "`name` is missing")
	c.refused("load_skill", `{"name":"pdg"}`, "hint:", "`pdf`")
	c.refused("manage_skills", `{"action":"burn","name":"pdf"}`, "not an action")
	c.refused("nothing", `{}`, "no such tool")
}

func TestAnyToolCanBeVetoed(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	c := u.stdio(servetest.Handshake)
	for name := range strings.FieldsSeq(c.has(c.toolNames(), "find_skills load_skill read_skill_file manage_skills")) {
		u.setTool(name, state.Off)
		c.eventually("tools/list", "{}", `!"name":"`+name+`"`)
		c.refused(name, `{"name":"pdf","query":"pdf"}`, "switched off")
	}
	c.call("tools/list", "{}", `"tools":[]`)
}

func TestManySkills(t *testing.T) {
	t.Parallel()
	const count = 1100
	files := map[string]string{}
	for i := range count {
		name := fmt.Sprintf("s%d", i)
		// Quotes take twice the room in JSON that the budget counts for them.
		files[loose+name+"/SKILL.md"] = servetest.Skill(name, "Word"+name+strings.Repeat(` ""`, 60), "Body.")
	}
	c := newUser(t, files).stdio(servetest.Handshake)
	if size := len(c.call("tools/list", "{}", "more skills not shown", "!- s999:")); size >= 16_000 {
		t.Errorf("the list of tools takes %d bytes", size)
	}
	c.use("find_skills", `{"query":"Words999"}`, "- s999:")
	c.use("load_skill", `{"name":"s999"}`, "Body.")

	for method, marker := range map[string]string{"prompts/list": `"name":"s`, "resources/list": `"uri":"skill://~user`, "skills/list": `"frontmatter":{"`} {
		listed, pages := 0, 0
		for cursor := ""; pages == 0 || cursor != ""; pages++ {
			result := c.call(method, `{"cursor":"`+cursor+`"}`)
			listed += strings.Count(result, `Words`)
			cursor = decode[struct{ NextCursor string }](c, c.has(result, marker)).NextCursor
		}
		if listed != count || pages < 2 {
			t.Errorf("%s gave %d skills in %d pages", method, listed, pages)
		}
		if _, err := c.Call(method, `{"cursor":"nonsense"}`); err == nil {
			t.Errorf("%s took a cursor that it never gave", method)
		}
	}
}

func TestExecute(t *testing.T) {
	t.Parallel()
	if err := sandbox.Check(t.Context()); err != nil {
		testenv.Missing(t, "a sandbox: "+err.Error())
	}
	scripts := demo + "skills/pdf/scripts/"
	u := newUser(t, map[string]string{
		scripts + "run":              "#!/bin/sh\nexec \"$@\"\n",
		scripts + "plain.sh":         `cat "$PLUGIN_ROOT/shared.txt" - >"$PLUGIN_DATA/kept"; cat "$PLUGIN_DATA/kept"`,
		scripts + "escape":           "-> /bin/sh",
		demo + "skills/pdf/bin/crlf": "#!/bin/sh\r\necho ran",
		demo + "skills/pdf/other.sh": "#!/bin/sh\n",
		".agentpkg/secrets.json":     `{"version": 1}`,
	})
	c := u.stdio(servetest.Handshake)
	run := func(args string) string { return `{"name":"pdf","path":"scripts/run","args":[` + args + `]}` }
	c.refused("execute", run(`"true"`), "switched off")
	u.setTool("execute", state.On)
	c.eventually("tools/list", "{}", `"name":"execute"`)

	c.use("execute", `{"name":"pdf","path":"scripts/plain.sh","stdin":" and more"}`, "exit status 0", "for all and more")
	c.has(testenv.ReadFiles(t, u.path(".agentpkg/data/user/demo"))["kept"], "for all and more")
	c.use("execute", `{"name":"pdf","path":"bin/crlf"}`, "ran")
	c.use("execute", run(`"echo","$HOME; *"`), "$HOME; *")
	c.use("execute", run(`"env"`), "PLUGIN_ROOT="+u.path(demo), "!GO", "!TERM=")
	for _, private := range []string{"private.txt", ".agentpkg/secrets.json", ".agentpkg/state.json"} {
		c.refused("execute", run(fmt.Sprintf(`"cat",%q`, u.path(private))), "exit status 1", "Permission denied")
	}
	c.refused("execute", run(fmt.Sprintf(`"touch",%q`, u.path(demo+"new"))), "exit status 1")
	c.refused("execute", run(`"yes"`), "output limit of 128 KiB")
	c.refused("execute", `{"name":"pdf","path":"scripts/run","args":["sleep","600"],"timeout_seconds":1}`, "time limit of 1s")
	for _, path := range []string{"other.sh", "scripts/../other.sh", "/bin/sh", "scripts/escape", "scripts"} {
		c.refused("execute", `{"name":"pdf","path":"`+path+`"}`, "!exit status")
	}
}
