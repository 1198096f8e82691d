package convert

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

func TestServers(t *testing.T) {
	t.Parallel()
	const (
		same    = "the same"
		http    = `{"type":"streamable-http","url":"https://x/mcp"}`
		node    = `{"type":"stdio","command":"node"}`
		exports = `"env":{"CLAUDE_PLUGIN_DATA":"${PLUGIN_DATA}","CLAUDE_PLUGIN_ROOT":"${PLUGIN_ROOT}"}`
	)
	// A server that is "" must be absent.
	for name, c := range map[string]struct{ manifest, entry, portable, whole string }{
		"http":              {codexFile, `{"type":"http","url":"https://x/mcp","note":"n"}`, http, same},
		"streamable_http":   {codexFile, `{"type":"streamable_http","url":"https://x/mcp"}`, http, same},
		"httpUrl":           {geminiFile, `{"httpUrl":"https://x/mcp"}`, http, same},
		"no type":           {cursorFile, `{"url":"https://x/mcp"}`, http, same},
		"sse":               {claudeFile, `{"type":"sse","url":"https://x"}`, `{"type":"sse","url":"https://x"}`, same},
		"sse by its path":   {geminiFile, `{"url":"https://x/sse"}`, `{"type":"sse","url":"https://x/sse"}`, same},
		"local":             {codexFile, `{"type":"local","command":"node","cwd":".","tools":["*"]}`, node, same},
		"ws":                {claudeFile, `{"type":"ws","url":"wss://x"}`, "", ""},
		"empty url":         {claudeFile, `{"type":"http","url":""}`, "", ""},
		"plain HTTP":        {claudeFile, `{"url":"http://x"}`, "", ""},
		"Claude's root":     {claudeFile, `{"command":"${CLAUDE_PLUGIN_ROOT}/bin/s","args":["${CLAUDE_PLUGIN_DATA}/d",1]}`, `{"type":"stdio","command":"./bin/s","args":["${PLUGIN_DATA}/d","1"],` + exports + `}`, `{"type":"stdio","command":"./bin/s","args":["${PLUGIN_DATA}/d","1"],` + exports + `,"cwd":"project"}`},
		"Gemini's root":     {geminiFile, `{"command":"node","args":["${extensionPath}${/}s.js"],"cwd":"${extensionPath}"}`, `{"type":"stdio","command":"node","args":["${PLUGIN_ROOT}/s.js"],"cwd":"${PLUGIN_ROOT}"}`, same},
		"its own script":    {geminiFile, `{"command":"node","args":["s.js"]}`, with(node, `"args":["s.js"]`), with(node, `"args":["${PLUGIN_ROOT}/s.js"],"cwd":"project"`)},
		"a moved script":    {codexFile, `{"command":"./skills/x/a/run","args":["./skills/x/a/run"]}`, `{"type":"stdio","command":"./skills/a/run","args":["./skills/a/run"]}`, same},
		"the project's own": {geminiFile, `{"command":"./vendor/bin/x"}`, "", `{"type":"stdio","command":"${PROJECT_DIR}/vendor/bin/x","cwd":"project"}`},
		"relative cwd":      {codexFile, `{"command":"node","cwd":"bin"}`, with(node, `"cwd":"./bin"`), same},
		"workspace cwd":     {cursorFile, `{"command":"node","cwd":"${workspaceFolder}"}`, "", with(node, `"cwd":"project"`)},
		"escaping cwd":      {codexFile, `{"command":"node","cwd":"../x"}`, "", ""},
		"escaping command":  {codexFile, `{"command":"${PLUGIN_ROOT}/../x"}`, "", ""},
		"plain words":       {codexFile, `{"command":"node -r x","args":["y"]}`, with(node, `"args":["-r","x","y"]`), same},
		"shell":             {codexFile, `{"command":"cd x && node"}`, "", ""},
		"space in a file":   {codexFile, `{"command":"./bin/my s"}`, `{"type":"stdio","command":"./bin/my s"}`, same},
		"absolute":          {codexFile, `{"command":"/usr/bin/node"}`, "", `{"type":"stdio","command":"/usr/bin/node"}`},
		"blank env":         {codexFile, `{"command":"node","env":{"K":"","PLUGIN_ROOT":"x"}}`, with(node, `"env":{"K":""}`), with(node, `"env":{"K":"${K:-}"}`)},
		"a default":         {codexFile, `{"command":"node","args":["${A:-1}"]}`, with(node, `"args":["1"]`), with(node, `"args":["${A:-1}"]`)},
		"no default":        {cursorFile, `{"command":"node","env":{"K":"${env:K}"}}`, "", with(node, `"env":{"K":"${K}"}`)},
		"bare in Gemini":    {geminiFile, `{"command":"node","cwd":".","env":{"K":"$K/x"}}`, "", with(node, `"env":{"K":"${K}/x"}`)},
		"bare elsewhere":    {codexFile, `{"command":"node","args":["$K"]}`, with(node, `"args":["$K"]`), same},
		"prompts":           {cursorFile, `{"command":"node","args":["${user_config.a}","${input:b-c}"]}`, "", with(node, `"args":["${a}","${b_c}"]`)},
		"project":           {codexFile, `{"command":"node","args":["${CLAUDE_PROJECT_DIR}"]}`, "", with(node, `"args":["${PROJECT_DIR}"]`)},
		"env_vars":          {codexFile, `{"command":"node","env_vars":["A",{"name":"B"}],"tool_timeout_sec":1.5,"disabled_tools":["t"]}`, node, with(node, `"passEnv":["A","B"],"toolTimeoutMs":1500,"disabledTools":["t"]`)},
		"switched off":      {codexFile, `{"command":"node","enabled":false}`, "", with(node, `"disabled":true`)},
		"headers":           {claudeFile, `{"url":"https://x/mcp","headers":{"A":"Bearer ${T}","B":"${U:-}","C":"c"}}`, with(http, `"headers":{"C":"c"}`), with(http, `"headers":{"A":"Bearer ${T}","B":"${U:-}","C":"c"}`)},
		"a literal secret":  {claudeFile, `{"url":"https://x/mcp","headers":{"X-Api-Key":"0123456789"}}`, http, with(http, `"headers":{"X-Api-Key":"0123456789"}`)},
		"a stand-in":        {codexFile, `{"command":"node","env":{"API_KEY":"<your key>"}}`, "", with(node, `"env":{"API_KEY":"${API_KEY}"}`)},
		"Codex's headers":   {codexFile, `{"url":"https://x/mcp","bearer_token_env_var":"T","env_http_headers":{"B":"U"}}`, http, with(http, `"headers":{"Authorization":"Bearer ${T}","B":"${U:-}"}`)},
		"a default URL":     {claudeFile, `{"url":"${U:-https://x}/mcp"}`, http, `{"type":"streamable-http","url":"${U:-https://x}/mcp"}`},
		"a variable URL":    {claudeFile, `{"url":"${U}"}`, "", `{"type":"streamable-http","url":"${U}"}`},
		"oauth":             {claudeFile, `{"url":"https://x/mcp","oauth":{"clientId":"i","callbackPort":3118}}`, http, with(http, `"oauth":{"clientId":"i","callbackPort":3118}`)},
		"oauth_resource":    {codexFile, `{"url":"https://x/mcp","oauth_resource":"r","scopes":["a"]}`, http, with(http, `"oauth":{"resource":"r","scopes":["a"]}`)},
		"Cursor's auth":     {cursorFile, `{"url":"https://x/mcp","auth":{"CLIENT_ID":"${I}"}}`, http, with(http, `"oauth":{"clientId":"${I}"}`)},
		"headersHelper":     {claudeFile, `{"url":"https://x/mcp","headersHelper":"sh x"}`, http, same},
	} {
		r := only(t, skillsIn("skills/x/a").plus(files{
			c.manifest: with(named, `"mcpServers":{"my server":`+c.entry+`}`), "bin/s": "#!", "bin/my s": "#!", "s.js": "", "skills/x/a/run": "#!",
		}))
		show := func(config mcpconfig.Config) string {
			if len(config.Servers) != 1 {
				return ""
			}
			data, _ := json.Marshal(config.Servers[0])
			return string(data)
		}
		if got := show(manifest.LoadPortable(r.fsys).MCP); got != c.portable {
			t.Errorf("%s: portable\n got %s\nwant %s", name, got, c.portable)
		}
		if got := show(r.loaded.MCP); c.whole == same && r.text(mcpconfig.ExtensionFile) != "" || c.whole != same && got != c.whole {
			t.Errorf("%s: extended\n got %s\nwant %s", name, got, c.whole)
		}
		if c.whole == "" {
			expectation{says: "server `my server` is left out"}.check(t, r)
		}
	}
}

func TestServerFiles(t *testing.T) {
	server := func(key string) string { return `{"` + key + `":{"url":"https://` + key + `"}}` }
	wrapped := func(key string) string { return `{"mcpServers":` + server(key) + `}` }
	has := func(key string) files { return files{"mcp.json": "\"mcpServers\": {\n    \"" + key + "\""} }
	expect(t, map[string]expectation{
		"flat":            {source: claude(files{".mcp.json": server("a")}), holds: has("a")},
		"servers":         {source: files{"plugin.json": named, ".vscode/mcp.json": "// c\n" + `{"servers":` + server("a") + `}`}, holds: has("a")},
		"Claude merges":   {source: files{claudeFile: with(named, `"mcpServers":["./b.json",{"a":{"url":"https://later"}}]`), ".mcp.json": wrapped("a"), "b.json": wrapped("b")}, holds: files{"mcp.json": "https://later\"\n    },\n    \"b\""}},
		"Codex replaces":  {source: files{codexFile: with(named, `"mcpServers":"./b.json"`), ".mcp.json": wrapped("a"), "b.json": wrapped("b")}, holds: has("b")},
		"Cursor's own":    {source: files{cursorFile: named, "mcp.json": wrapped("a")}, holds: has("a").plus(files{"dev.agentpkg/original/mcp.json": wrapped("a")})},
		"misspelt":        {source: files{codexFile: with(named, `"mcp":"./b.json"`), "b.json": wrapped("b")}, holds: has("b")},
		"not by its name": {source: claude(files{"mcp.json": wrapped("a"), "examples/.mcp.json": wrapped("b")}), lacks: []string{"mcp.json"}, says: "server-skipped: dev.agentpkg/original/mcp.json"},
		"damaged":         {source: claude(files{".mcp.json": "{\n,"}), says: "server-skipped: .mcp.json:2:"},
		"a bundle":        {source: files{claudeFile: with(named, `"mcpServers":"./s.mcpb"`), "s.mcpb": "PK"}, says: "MCP bundle"},
		"a remote bundle": {source: files{claudeFile: with(named, `"mcpServers":"https://x/s.mcpb"`)}, says: "never downloaded"},
		"from the entry":  {source: files{"p/x": "", catalogueFile: market(`{"name":"p","source":"./p","mcpServers":` + server("a") + `}`)}, holds: has("a")},
		"not the entry's": {source: nested(files{catalogueFile: market(`{"name":"p","source":"./p","mcpServers":` + server("a") + `}`)}), lacks: []string{"mcp.json"}, says: "entry is ignored"},
		"named path":      {source: files{claudeFile: with(named, `"mcpServers":`+server("path"))}, holds: has("path")},
	})
}

func TestVariables(t *testing.T) {
	t.Parallel()
	type variables = []mcpconfig.Variable
	for name, c := range map[string]struct {
		source files
		want   variables
	}{
		"Claude": {
			files{claudeFile: with(named, `"userConfig":{"api-key":{"title":"Key","sensitive":true},"port":{"default":80},"extra":{}},
				"mcpServers":{"s":{"command":"x","env":{"A":"${user_config.api-key}","B":"${user_config.extra}","C":"${TOKEN}","D":"${D:-}"}}}`)},
			variables{{Name: "D", Optional: true}, {Name: "TOKEN", Secret: true}, {Name: "api_key", Description: "Key", Secret: true}, {Name: "extra", Optional: true}, {Name: "port", Default: "80", Optional: true}},
		},
		"Cursor": {
			files{cursorFile: with(named, `"variables":{"properties":{"A":{"description":"D"}},"required":["A"]}`)},
			variables{{Name: "A", Description: "D"}},
		},
		"Gemini": {
			files{geminiFile: with(named, `"settings":[{"name":"N","envVar":"A","sensitive":true}],"mcpServers":{"s":{"command":"x"}}`)},
			variables{{Name: "A", Description: "N", Optional: true, Secret: true}},
		},
	} {
		config := only(t, c.source).loaded.MCP
		if !reflect.DeepEqual(config.Variables, c.want) {
			t.Errorf("%s: got %+v", name, config.Variables)
		}
		if name == "Gemini" && config.Servers[0].Env["A"] != "${A:-}" {
			t.Errorf("the setting does not reach %+v", config.Servers[0])
		}
	}
}

func FuzzTranslate(f *testing.F) {
	for _, seed := range []string{"${CLAUDE_PLUGIN_ROOT:-${PLUGIN_ROOT}}/x", "$A${/}${input:é}", "${A:-${B}}", "${x%y}$$${", "${env:A:-b}"} {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, value string, bare bool) {
		got := translate(value, bare)
		if !strings.Contains(value, "$") && got != value {
			t.Fatalf("%q became %q", value, got)
		}
		if slices.ContainsFunc(mcpconfig.References(got), func(r mcpconfig.Reference) bool { return r.Name == "CLAUDE_PLUGIN_ROOT" }) && strings.Count(value, "$") == 1 {
			t.Fatalf("%q keeps a vendor's name", got)
		}
		// Whatever a value holds, it cannot break the package or reach mcp.json as a template.
		quoted, _ := json.Marshal(value)
		for _, entry := range []string{`{"command":%,"cwd":%}`, `{"command":"x","args":[%],"env":{"K":%}}`, `{"url":%}`, `{"url":"https://x","headers":{"H":%}}`} {
			r := only(t, files{geminiFile: with(named, `"mcpServers":{"s":`+strings.ReplaceAll(entry, "%", string(quoted))+`}`)})
			if portable := r.text(mcpconfig.File); strings.Count(portable, "${") != strings.Count(portable, rootTemplate)+strings.Count(portable, dataTemplate) {
				t.Fatalf("mcp.json is %s", portable)
			}
		}
	})
}
