package serve_test

import (
	"cmp"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/serve"
	"github.com/agentpkg/agentpkg/internal/serve/servetest"
	"github.com/agentpkg/agentpkg/internal/state"
)

func TestStdioAnswersAllThatWasSentAhead(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	in, out := u.pipes()
	_, err := io.WriteString(in, `{"jsonrpc":"2.0","id":"early","method":"tools/call","params":{"name":"load_skill","arguments":{"name":"pdf"}}}
{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`+"\r"+`

this is not JSON
{"id":2}
{"jsonrpc":"2.0","id":3,"method":"no/such"}
{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":7}}
{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/list"}
{"jsonrpc":"2.0","id":"last","method":"tools/call","params":{"name":"find_skills","arguments":{"query":"pdf"}}}`)
	u.check(err)
	u.check(in.Close())
	answers, err := io.ReadAll(out)
	u.check(err)
	u.has(string(answers), `"id":"early","error"`, `"protocolVersion":"2024-11-05"`, `"id":null,"error":{"code":-32700`, `"id":null,"error":{"code":-32600`,
		`"id":3,"error":{"code":-32601`, `"id":4,"error":{"code":-32602`, `"id":9007199254740993,"result"`, `"id":"last","result"`)
}

func TestHTTPAccess(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{loose + "чай/SKILL.md": servetest.Skill("чай", "Tea.", "Boil.")})
	address := u.listen(serve.Access{Hosts: []string{"skills.example.com", "alt.example.com:8443"}, Origins: []string{"https://app.example.com"}})
	const body = `{"jsonrpc":"2.0","id":1,"method":"prompts/get","params":{"name":"чай","_meta":` +
		`{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
	for _, test := range []struct {
		method, path, header, value string
		want                        int
	}{
		{want: 200},
		{path: "/", want: 200},
		{path: "/other", want: 404},
		{method: "GET", want: 405},
		{header: "Authorization", value: "", want: 401},
		{header: "Authorization", value: "Bearer ", want: 401},
		{header: "Authorization", value: "Bearer " + token + "x", want: 401},
		{header: "Authorization", value: "Basic " + token, want: 401},
		{header: "Authorization", value: "bearer " + token, want: 200},
		{method: "GET", path: "/healthz", header: "Authorization", value: "", want: 200},
		{header: "Host", value: "localhost:1", want: 200},
		{header: "Host", value: "Skills.example.com:443", want: 200},
		{header: "Host", value: "alt.example.com:8443", want: 200},
		{header: "Host", value: "alt.example.com", want: 403},
		{header: "Host", value: "localhost.example.com", want: 403},
		{header: "Origin", value: "https://app.example.com", want: 200},
		{header: "Origin", value: "http://localhost:6274", want: 200},
		{header: "Origin", value: "http://app.example.com", want: 403},
		{header: "Origin", value: "null", want: 403},
		{method: "OPTIONS", header: "Origin", value: "https://app.example.com", want: 204},
		{header: "Mcp-Name", value: "other", want: 400},
	} {
		request, err := http.NewRequestWithContext(t.Context(), cmp.Or(test.method, "POST"), address+cmp.Or(test.path, "/mcp"), strings.NewReader(body))
		u.check(err)
		request.Header = http.Header{
			"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {servetest.Stateless}, "Mcp-Method": {"prompts/get"},
			"Mcp-Name": {"=?base64?" + base64.StdEncoding.EncodeToString([]byte("чай")) + "?="},
		}
		if test.header == "Host" {
			request.Host = test.value
		} else if test.header != "" {
			request.Header.Set(test.header, test.value)
		}
		response, err := http.DefaultClient.Do(request)
		u.check(err)
		answer, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || response.StatusCode != test.want || response.Header.Get("Mcp-Session-Id") != "" {
			t.Errorf("%+v: got %s, %v: %s", test, response.Status, err, answer)
		}
	}
}

func TestPowersThatWereNotGiven(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{demo + "mcp.json": servetest.Servers("main")})
	u.approve()
	u.setTool("execute", state.On)
	u.powers = app.Powers{}
	c := u.http(servetest.Stateless)
	if names := c.toolNames(); names != "find_skills load_skill read_skill_file" {
		t.Errorf("got %s", names)
	}
	for _, tool := range []string{"manage_skills", "execute", "demo_main__echo"} {
		c.refused(tool, `{"action":"delete","name":"pdf","path":"scripts/x"}`, "`"+tool+"`")
	}
}
