package serve_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"gopkg.in/yaml.v3"

	"github.com/agentpkg/agentpkg/internal/serve/servetest"
	"github.com/agentpkg/agentpkg/internal/testenv"
)

type skillEntry struct {
	URI         string
	Frontmatter map[string]any
	Resources   []struct {
		URI, Digest string
		Size        int
	}
}

// verify does to an entry what the extension asks of a host.
func (c client) verify(entry skillEntry) {
	c.t.Helper()
	if !strings.HasSuffix(entry.URI, fmt.Sprintf("/%s/SKILL.md", entry.Frontmatter["name"])) || entry.Resources[0].URI != entry.URI {
		c.t.Errorf("%s is named %s", entry.URI, entry.Frontmatter["name"])
	}
	for _, file := range entry.Resources {
		read := decode[struct {
			Contents []struct {
				Text string
				Blob []byte
			}
		}](c, c.call("resources/read", `{"uri":"`+file.URI+`"}`)).Contents[0]
		data := read.Text + string(read.Blob)
		if fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(data))) != file.Digest || len(data) != file.Size {
			c.t.Errorf("%s does not match its entry", file.URI)
		}
		if file.URI == entry.URI {
			var parsed map[string]any
			head, _, _ := strings.Cut(strings.TrimPrefix(data, "---"), "\n---")
			if err := yaml.Unmarshal([]byte(head), &parsed); err != nil || !strings.HasPrefix(data, "---") || fmt.Sprint(parsed) != fmt.Sprint(entry.Frontmatter) {
				c.t.Errorf("%s has the frontmatter %v, and its entry %v: %v", file.URI, parsed, entry.Frontmatter, err)
			}
		}
	}
}

func TestSkillsExtension(t *testing.T) {
	files := map[string]string{
		loose + "cpp/router/SKILL.md": "---\ndescription: Use when: routing\nmetadata: {level: 2}\n---\nRoute.\n",
		loose + "Not A Name/SKILL.md": "---\ndescription: Reached through the tools.\n---\nHello.\n",
	}
	for name, save := range testenv.Savings() {
		name = strings.ToLower(strings.ReplaceAll(name, " ", "-"))
		files[loose+name+"/SKILL.md"] = save(servetest.Skill(name, "Größe.", "Body."))
	}
	everyWay(t, files, func(t *testing.T, _ *user, connect func() client) {
		c := connect()
		list := c.call("skills/list", "{}", `"resultType":"complete"`, `"ttlMs":0`, `"cacheScope":"private"`,
			"skill://~user/cpp/router/SKILL.md", "skill://demo/pdf/references/a%20b.txt", `"disable-model-invocation":true`, "!.env", "!Reached")
		if got := strings.Count(list, "Größe."); got != len(testenv.Savings()) {
			t.Errorf("%d ways of saving a file are listed", got)
		}
		for _, entry := range decode[struct{ Skills []skillEntry }](c, list).Skills {
			c.verify(entry)
			c.call("skills/get", `{"uri":"`+entry.URI+`"}`, entry.Resources[0].Digest)
		}
		c.use("load_skill", `{"name":"Not A Name"}`, "Hello.")
		c.call("resources/directory/read", `{"uri":"skill://demo/pdf"}`, `"inode/directory"`, `"skill://demo/pdf/references"`, "pdf/SKILL.md", "!api.md")
		c.call("resources/directory/read", `{"uri":"skill://demo/pdf/references"}`, "references/api.md", "!SKILL.md")

		for method, uris := range map[string][]string{
			"skills/get":               {"skill://demo/none/SKILL.md", "skill://demo/pdf/logo.png", "skill://~user/Not%20A%20Name/SKILL.md", ""},
			"resources/directory/read": {"skill://demo/pdf/SKILL.md", "skill://demo/pdf/none", "skill://demo/pdf/"},
			"resources/read":           {"skill://demo/pdf/.env", "skill://demo/pdf/../../shared.txt", "skill://demo/pdf/%2e%2e/deploy/steps.md", "skill://demo/pdf", "demo/pdf/SKILL.md"},
		} {
			for _, uri := range uris {
				_, err := c.Call(method, `{"uri":"`+uri+`"}`)
				if refusal, ok := errors.AsType[*jsonrpc.Error](err); !ok || refusal.Code != jsonrpc.CodeInvalidParams {
					t.Errorf("%s %s: got %v", method, uri, err)
				}
			}
		}
	})
}

func TestSkillTooLargeForTheExtension(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	for i := range 512 {
		files[fmt.Sprintf("%sskills/pdf/%d.txt", demo, i)] = ""
	}
	c := newUser(t, files).stdio(servetest.Stateless)
	c.call("server/discover", "{}", `"io.modelcontextprotocol/skills":{"directoryRead":true}`, `"resources"`)
	c.call("skills/list", "{}", "demo/deploy", "!demo/pdf")
	c.use("load_skill", `{"name":"pdf"}`, "qpdf")
}
