package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/serve/servetest"
	"github.com/agentpkg/agentpkg/internal/testenv"
)

// TestConformance runs the server scenarios of @modelcontextprotocol/conformance.
// The suite fails if a scenario fails that is not in the list of those that do not
// apply, or if one in that list passes.
func TestConformance(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "conformance")
	u := newUser(t)
	u.install("suite", map[string]string{"mcp.json": strings.Replace(servetest.Servers("main"), "testmcp", "conformance-fixture", 1)})
	testenv.WriteFiles(t, u.Home, map[string]string{
		".agents/skills/test_simple_prompt/SKILL.md": servetest.Skill("simple", "A prompt.", "This is a simple prompt for testing."),
		// The suite looks into the first skill.
		".agents/skills/first/SKILL.md":        servetest.Skill("first", "A skill with a folder.", "Read the note."),
		".agents/skills/first/notes/a-note.md": "A note.",
	})
	endpoint := adapter(u, u.listen("--gateway"))
	for _, revision := range []string{servetest.Handshake, servetest.Stateless} {
		notApplicable, err := filepath.Abs("testdata/not-applicable-" + revision + ".yml")
		u.check(err)
		out := u.Run("conformance", "server", "--url", endpoint, "--suite", "all", "--spec-version", revision, "--expected-failures", notApplicable)
		if !strings.Contains(out, "✓ tools-list") {
			t.Errorf("the suite did not run:\n%s", out)
		}
	}
	for _, scenario := range []string{"directory", "enumeration", "manifest"} {
		if out := u.Run("conformance", "server", "--url", endpoint, "--scenario", "sep-2640-skills-"+scenario); !strings.Contains(out, " 0 failed, 0 warnings") {
			t.Error(out)
		}
	}
}

// adapter stands between the suite and serve. The suite can send no token, and
// knows its tools only by their own names, without the prefix of the gateway.
func adapter(u user, endpoint string) string {
	const prefix = "suite_main__"
	target, err := url.Parse(endpoint)
	u.check(err)
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL = target
			r.Out.Header.Set("Authorization", "Bearer "+token)
			body, _ := io.ReadAll(r.In.Body)
			if bytes.Contains(body, []byte(`"tools/call"`)) {
				body = bytes.Replace(body, []byte(`"name":"test_`), []byte(`"name":"`+prefix+"test_"), 1)
				if name := r.In.Header.Get("Mcp-Name"); strings.HasPrefix(name, "test_") {
					r.Out.Header.Set("Mcp-Name", prefix+name)
				}
			}
			r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		},
		ModifyResponse: func(r *http.Response) error {
			if r.Request.Header.Get("Mcp-Method") == "subscriptions/listen" {
				return nil
			}
			defer r.Body.Close()
			body, err := io.ReadAll(r.Body)
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(prefix), nil))), -1
			r.Header.Del("Content-Length")
			return err
		},
	})
	u.t.Cleanup(server.Close)
	return server.URL + "/mcp"
}

// conformanceFixture is a server with the tools that the suite calls.
func conformanceFixture() {
	server := mcp.NewServer(&mcp.Implementation{Name: "fixture", Version: "1"}, nil)
	add := func(name, schema string, content ...mcp.Content) {
		server.AddTool(&mcp.Tool{Name: name, Description: "A tool of the suite's.", InputSchema: json.RawMessage(schema)},
			func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				for done := 0.0; done <= 100 && r.Params.GetProgressToken() != nil; done += 50 {
					if err := r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: done, Total: 100}); err != nil {
						return nil, err
					}
				}
				return &mcp.CallToolResult{Content: content, IsError: name == "test_error_handling"}, nil
			})
	}
	const object = `{"type":"object"}`
	text, image := &mcp.TextContent{Text: "Some text."}, &mcp.ImageContent{MIMEType: "image/png", Data: []byte("png")}
	resource := &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "test://embedded", MIMEType: "text/plain", Text: "A resource."}}
	add("test_simple_text", object, text)
	add("test_error_handling", object, text)
	add("test_tool_with_progress", object, text)
	add("test_image_content", object, image)
	add("test_audio_content", object, &mcp.AudioContent{MIMEType: "audio/wav", Data: []byte("wav")})
	add("test_embedded_resource", object, resource)
	add("test_multiple_content_types", object, text, image, resource)
	add("test_header", `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`, text)
	add("json_schema_2020_12_tool", `{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","additionalProperties":false,
		"$defs":{"address":{"$anchor":"addressDef","type":"object"}},"properties":{"address":{"$ref":"#/$defs/address"}},
		"allOf":[{"anyOf":[{"required":["phone"]},{"required":["email"]}]}],"if":{"required":["a"]},"then":{"required":["b"]},"else":{"required":["c"]}}`, text)
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}
