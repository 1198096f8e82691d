package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/wire"
)

func TestTypeScriptSDK(t *testing.T) {
	t.Parallel()
	// The SDK has no program of its own, so it is found beside one.
	tools := filepath.Join(testenv.Program(t, "conformance"), "..", "..", "..")
	script, err := filepath.Abs("testdata/client.mjs")
	if err != nil {
		t.Fatal(err)
	}
	for _, way := range []string{"v1 stdio", "v1 http", "v2 stdio", "v2 http"} {
		t.Run(way, func(t *testing.T) {
			u := newUser(t)
			sdk, transport, _ := strings.Cut(way, " ")
			line := []string{"TOKEN=" + token, "node", script, tools, sdk}
			if transport == "http" {
				line = append(line, u.listen("--manage-skills", "--gateway"))
			}
			if out := u.Run(line...); out != "done\n" {
				t.Errorf("got %q", out)
			}
		})
	}
}

func TestAgentsConnect(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"claude stdio", "claude http", "codex stdio", "codex http"} {
		t.Run(way, func(t *testing.T) {
			u := newUser(t)
			u.Env = append(u.Env, "TOKEN="+token)
			client, transport, _ := strings.Cut(way, " ")
			add := []string{client, "mcp", "add", "agentpkg"}
			switch {
			case transport == "stdio":
				add = append(add, "--", "agentpkg", "serve")
			case client == "claude":
				add = append(add, u.listen(), "--transport", "http", "--header", "Authorization: Bearer "+token)
			default:
				add = append(add, "--url", u.listen(), "--bearer-token-env-var", "TOKEN")
			}
			u.Run(add...)
			if seen := u.Look(client); !slices.Contains(seen.Servers, "agentpkg") {
				t.Errorf("it did not connect:\n%s", seen.Output)
			}
		})
	}
}

// Claude Code makes the calls of a scripted model, and shows it the results.
func TestClaudeCodeUsesTheTools(t *testing.T) {
	t.Parallel()
	steps := []struct{ tool, input, want string }{
		{"find_skills", `{"query":"merging pdfs"}`, "matched "},
		{"load_skill", `{"name":"pdf","arguments":"a.pdf"}`, "Merge a.pdf with qpdf."},
		{"read_skill_file", `{"name":"pdf","path":"references/api.md"}`, "The API has one call."},
		{"manage_skills", `{"action":"patch","name":"pdf","revision":"REVISION","old_text":"qpdf","new_text":"mutool"}`, "Patched"},
		{"demo_main__progress", `{}`, `"done"`},
	}
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		messages := string(wire.Fields(body)["messages"])
		block, delta, reason := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Finished."}`, "end_turn"
		if n := strings.Count(messages, `"type":"tool_result"`); n < len(steps) && strings.Contains(string(body), "mcp__agentpkg__") {
			revision := strings.TrimPrefix(regexp.MustCompile(`revision: \w{64}`).FindString(messages), "revision: ")
			block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":"mcp__agentpkg__%s","input":{}}`, n, steps[n].tool)
			delta, reason = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, strings.ReplaceAll(steps[n].input, "REVISION", revision)), "tool_use"
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range [][2]string{
			{"message_start", fmt.Sprintf(`,"message":{"id":"msg_%d","type":"message","role":"assistant","model":"m","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`, len(messages))},
			{"content_block_start", `,"index":0,"content_block":` + block},
			{"content_block_delta", `,"index":0,"delta":` + delta},
			{"content_block_stop", `,"index":0`},
			{"message_delta", `,"delta":{"stop_reason":"` + reason + `"},"usage":{"output_tokens":1}`},
			{"message_stop", ""},
		} {
			fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", event[0], event[1])
		}
	}))
	defer model.Close()

	u := newUser(t)
	out := u.Run("ANTHROPIC_BASE_URL="+model.URL, "ANTHROPIC_API_KEY=placeholder", "claude", "-p", "hi", "--output-format", "stream-json", "--verbose",
		"--mcp-config", `{"mcpServers":{"agentpkg":{"command":"agentpkg","args":["serve"]}}}`, "--allowedTools", "mcp__agentpkg")
	var results []string
	for line := range strings.Lines(out) {
		if event := wire.Fields(json.RawMessage(line)); event.Text("type") == "user" {
			results = append(results, string(event["message"]))
		}
	}
	for i, step := range steps {
		if i >= len(results) || !strings.Contains(results[i], step.want) {
			t.Fatalf("%s did not give %q:\n%s", step.tool, step.want, out)
		}
	}
	if shown := u.Run("agentpkg", "skills", "show", "pdf"); !strings.Contains(shown, "mutool") {
		t.Errorf("the patch is not on disk:\n%s", shown)
	}
}
