// Package clientstest holds the tests that link plugins into the real clients, and
// go by what each client then says. They are slow, so -short leaves them out.
package clientstest

import (
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/agentpkg/agentpkg/internal/testclient"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testmcp"
)

const secret = "s3cret-for-the-server-alone"

// programs holds agentpkg and testmcp.
var programs string

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "testmcp" {
		testmcp.Main()
		return
	}
	testclient.Isolate()
	var err error
	if programs, err = os.MkdirTemp("", "agentpkg-programs"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programs)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	self, err := os.Executable()
	if err == nil {
		err = os.Symlink(self, filepath.Join(programs, "testmcp"))
	}
	if err != nil {
		return nil, err
	}
	return exec.Command("go", "build", "-o", programs, "../../../cmd/agentpkg").CombinedOutput()
})

// A user has the plugins of testdata/plugins.txtar at hand, and none installed.
type user struct {
	*testclient.Box
	t       *testing.T
	sources string
}

func newUser(t *testing.T, clients ...string) *user {
	if testing.Short() {
		t.Skip("starts real clients")
	}
	t.Parallel()
	for _, client := range clients {
		testenv.Program(t, client)
	}
	u := &user{Box: testclient.New(t), t: t, sources: t.TempDir()}
	if out, err := build(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	u.Env = append(u.Env, "PATH="+programs+string(filepath.ListSeparator)+os.Getenv("PATH"), "AGENTPKG_KEYRING=off")
	// Claude Code asks about a project's servers itself.
	testenv.WriteFiles(t, u.Project, map[string]string{".claude/settings.local.json": `{"enableAllProjectMcpServers": true}`})
	archive, err := txtar.ParseFile("testdata/plugins.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		testenv.WriteFiles(t, u.sources, map[string]string{file.Name: string(file.Data)})
	}
	return u
}

func (u *user) agentpkg(args ...string) {
	u.t.Helper()
	u.Run(append([]string{filepath.Join(programs, "agentpkg")}, args...)...)
}

// install takes the four layouts, or the named plugins, and flags.
func (u *user) install(flags []string, names ...string) {
	u.t.Helper()
	if names == nil {
		names = []string{"native", "of-claude", "of-codex", "of-copilot"}
	}
	for _, name := range names {
		flags = append(flags, filepath.Join(u.sources, name))
	}
	u.agentpkg(append([]string{"install"}, flags...)...)
}

// ours returns the names that end in a suffix, without a client's prefixes.
func ours(names []string, suffix string) string {
	var found []string
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			found = append(found, strings.TrimSuffix(name[strings.LastIndex(name, ":")+1:], suffix))
		}
	}
	slices.Sort(found)
	return strings.Join(found, " ")
}

// expect looks in a client, which must list exactly these skills and connect exactly these servers.
func (u *user) expect(client, when, skills, servers string) testclient.Sight {
	u.t.Helper()
	seen := u.Look(client)
	if got := ours(seen.Skills, "-probe"); got != skills {
		u.t.Errorf("%s, %s lists the skills %q, want %q", when, client, got, skills)
	}
	if got := ours(seen.Servers, "-srv"); got != servers || ours(seen.Broken, "-srv") != "" {
		u.t.Errorf("%s, %s connects %q and fails on %q, want %q", when, client, got, seen.Broken, servers)
	}
	return seen
}

// data returns a file that a server or hook wrote in its plugin's data folder.
func (u *user) data(plugin, name string) string {
	content, _ := os.ReadFile(filepath.Join(u.Home, ".agentpkg", "data", "user", plugin, name)) // Absent if it never ran.
	return strings.TrimSpace(string(content))
}

const everyLayout = "claude codex copilot native"

func TestEachClient(t *testing.T) {
	for _, client := range testclient.Clients() {
		t.Run(client, func(t *testing.T) {
			u := newUser(t, client)
			u.install(nil)
			u.agentpkg("link", client)
			seen := u.expect(client, "before approval", everyLayout, "")
			if u.data("of-claude", "hook") != "" || strings.Contains(seen.Output, "hook.sh") {
				t.Error("a hook that is not approved reached the client")
			}
			u.checkVariables(client, seen)
			if client == "codex" {
				if prompt := u.Run("codex", "debug", "prompt-input"); !slices.Contains(seen.Skills, "greet") || strings.Contains(prompt, "greet") || !strings.Contains(prompt, "claude-probe") {
					t.Errorf("a command should be among %q, and not offered to the model:\n%s", seen.Skills, prompt)
				}
			}

			u.agentpkg("approve", "native", "of-claude", "of-codex", "of-copilot")
			set := u.Command(filepath.Join(programs, "agentpkg"), "mcp", "set", "of-claude/claude-srv", "API_TOKEN")
			set.Stdin = strings.NewReader(secret)
			if out, err := set.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			seen = u.expect(client, "once approved", everyLayout, everyLayout)
			u.checkEnvironments()
			u.checkAtHome(client, seen)

			u.agentpkg("remove", "native", "of-codex")
			u.agentpkg("disable", "of-copilot:copilot-probe", "--agent", client)
			u.agentpkg("approve", "--revoke", "of-claude")
			u.expect(client, "after remove, disable and revoke", "claude", "copilot")

			u.agentpkg("unlink")
			u.expect(client, "after unlink", "", "")
		})
	}
}

func (u *user) checkVariables(client string, seen testclient.Sight) {
	file := filepath.Join(u.Home, ".claude", "skills", "of-claude", "skills", "claude-probe")
	for name, listed := range seen.SkillFiles {
		if strings.HasSuffix(name, "claude-probe") {
			file = strings.TrimSuffix(listed, "/SKILL.md")
		}
	}
	body, err := os.ReadFile(filepath.Join(file, "SKILL.md"))
	if want := filepath.Join(u.Home, ".agentpkg", "plugins", "of-claude", "scripts", "serve.sh"); !strings.Contains(string(body), want) {
		u.t.Errorf("%s reads %q (%v), which does not name %s", client, body, err, want)
	}
	if _, err := os.Stat(file + "/../../scripts/serve.sh"); err != nil {
		u.t.Errorf("a relative path from the skill no longer leads into its plugin: %v", err)
	}
}

// checkEnvironments goes by what the servers wrote down when the client started them.
func (u *user) checkEnvironments() {
	root, data := filepath.Join(u.Home, ".agentpkg", "plugins"), filepath.Join(u.Home, ".agentpkg", "data", "user")
	for plugin, want := range map[string][]string{
		"native":    {root + "/native", data + "/native", root + "/native", ""},
		"of-claude": {root + "/of-claude", data + "/of-claude", u.Project, secret},
	} {
		if got := strings.Split(u.data(plugin, "seen"), "|"); !slices.Equal(got, want) {
			u.t.Errorf("%s's server had the root, data, folder and token %q, want %q", plugin, got, want)
		}
	}
	_ = filepath.WalkDir(filepath.Dir(u.Home), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == filepath.Join(u.Home, ".cache") || name == data {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() && name != filepath.Join(u.Home, ".agentpkg", "secrets.json") {
			if content, _ := os.ReadFile(name); strings.Contains(string(content), secret) {
				u.t.Errorf("the secret is in %s", name)
			}
		}
		return nil
	})
}

// checkAtHome wants agents, commands and hooks in the clients that have them.
func (u *user) checkAtHome(client string, seen testclient.Sight) {
	for _, want := range map[string][]string{
		"claude":  {`"of-claude:claude-agent"`, `"of-claude:greet"`},
		"copilot": {"of-claude:claude-agent", "of-copilot:copilot-agent", `"greet"`},
		"codex":   {"of-claude/scripts/hook.sh"}, // Codex lists a hook, and runs it once the user trusts it.
	}[client] {
		if !strings.Contains(seen.Output, want) {
			u.t.Errorf("%s does not show %s", client, want)
		}
	}
	for plugin, clients := range map[string][]string{"of-claude": {"claude", "copilot"}, "of-copilot": {"copilot"}} {
		if ran, want := u.data(plugin, "hook") == "ran", slices.Contains(clients, client); ran != want {
			u.t.Errorf("in %s, %s's hook wrote %q", client, plugin, u.data(plugin, "hook"))
		}
	}
	if strings.Contains(seen.Output, "plugin_errors") {
		u.t.Errorf("%s reports errors:\n%s", client, seen.Output)
	}
}

// Clients read each other's folders, and most have one namespace for all plugins.
func TestAllClientsTogether(t *testing.T) {
	for scope, flags := range map[string][]string{"user": nil, "project": {"--project"}} {
		t.Run(scope, func(t *testing.T) {
			u := newUser(t, testclient.Clients()...)
			u.agentpkg("trust")
			remote := httptest.NewServer(testmcp.Handler())
			defer remote.Close()
			defer remote.CloseClientConnections()
			testenv.WriteFiles(t, u.sources, map[string]string{
				"remote/.claude-plugin/plugin.json": `{"name": "remote", "mcpServers": {"remote-srv": {"type": "http", "url": "` + remote.URL + `/mcp"}}}`,
			})
			u.install(append([]string{"--approve"}, flags...), "native", "remote", "twin-a", "twin-b")
			testenv.WriteFiles(t, map[string]string{"user": u.Home, "project": u.Project}[scope], map[string]string{
				".agents/skills/group/loose-probe/SKILL.md": "---\nname: loose-probe\ndescription: Loose.\n---\n",
			})
			u.agentpkg(append([]string{"link"}, flags...)...)
			for _, client := range testclient.Clients() {
				skills, servers := "loose native twin-a-same twin-b-same", "native remote twin-a_same twin-b_same"
				if client == "claude" {
					skills, servers = "loose native same same", "native remote same same"
				}
				u.expect(client, "with every client linked", skills, servers)
			}
		})
	}
}

func TestGeminiExtensionAtHome(t *testing.T) {
	u := newUser(t, "gemini")
	u.install([]string{"--approve"}, "of-gemini", "of-claude")
	u.agentpkg("link", "gemini")
	testenv.WriteFiles(t, u.Home, map[string]string{".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}}}`})
	for prompt, wants := range map[string][]string{
		"/sum:up this": {"Sum up this", "Context to look for", "gemini-agent"},
		"/greet you":   {"Greet you"},
	} {
		url, heard := testclient.Model()
		stdout, stderr, _ := u.Try("GEMINI_API_KEY=placeholder", "GOOGLE_GEMINI_BASE_URL="+url, "gemini", "-m", "gemini-2.5-flash", "-p", prompt)
		requests := heard()
		for _, want := range wants {
			if !strings.Contains(requests, want) {
				t.Errorf("the model never heard %q:\n%s%s", want, stdout, stderr)
			}
		}
	}
	if u.data("of-gemini", "hook") == "" {
		t.Error("the hook did not run")
	}
}

func TestProject(t *testing.T) {
	for _, client := range testclient.Clients() {
		t.Run(client, func(t *testing.T) {
			u := newUser(t, client)
			u.agentpkg("trust")
			u.install([]string{"--project", "--approve"}, "native", "of-codex")
			u.agentpkg("link", client, "--project")
			u.expect(client, "in a project", "codex native", "codex native")
		})
	}
}

// A client may add its defaults to our entries when it saves its configuration.
func TestUnlinkAfterTheClientSaves(t *testing.T) {
	for client, c := range map[string]struct {
		config     string
		flags, add []string
	}{
		"codex":   {"home/.codex/config.toml", nil, []string{"mine", "--", "true"}},
		"copilot": {"home/.copilot/mcp-config.json", nil, []string{"mine", "--", "true"}},
		"gemini":  {"project/.gemini/settings.json", []string{"--project"}, []string{"mine", "true"}},
	} {
		t.Run(client, func(t *testing.T) {
			u := newUser(t, client)
			u.agentpkg("trust")
			u.install(append([]string{"--approve"}, c.flags...), "native")
			u.agentpkg(append([]string{"link", client}, c.flags...)...)
			u.Run(append([]string{client, "mcp", "add"}, c.add...)...)
			for _, linked := range []bool{true, false} {
				config, err := os.ReadFile(filepath.Join(filepath.Dir(u.Home), c.config))
				if strings.Contains(string(config), "native-srv") != linked || !strings.Contains(string(config), "mine") {
					t.Errorf("linked is %v, and the configuration is %s (%v)", linked, config, err)
				}
				u.agentpkg(append([]string{"unlink"}, c.flags...)...)
			}
		})
	}
}

func TestServe(t *testing.T) {
	u := newUser(t, testclient.Clients()...)
	u.install([]string{"--approve"}, "native")
	u.agentpkg("link")
	u.agentpkg("link", "--serve")
	for _, client := range testclient.Clients() {
		if seen := u.expect(client, "with --serve", "", ""); len(seen.Servers) != 1 || !strings.Contains(seen.Servers[0], "agentpkg") {
			t.Errorf("%s connects %q and fails on %q", client, seen.Servers, seen.Broken)
		} else if client == "claude" && !strings.Contains(seen.Output, "mcp__plugin_agentpkg_mcp__load_skill") {
			t.Errorf("Claude Code's prefix is not the one that names leave room for:\n%s", seen.Output)
		}
	}
}
