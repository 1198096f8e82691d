package gitconf

import (
	"net/url"
	"os"
	"slices"
	"testing"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

func load(t *testing.T, global string, env ...string) *Config {
	t.Helper()
	home := t.TempDir()
	testenv.WriteFiles(t, home, map[string]string{".gitconfig": global})
	config, err := Load(append(Env{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}, env...))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestTheLongestRuleRewrites(t *testing.T) {
	config := load(t, `[url "git@a:"]
	insteadOf = https://a/
	insteadOf = a:
	pushInsteadOf = https://c/
[URL "/mirror/r"]
	InsteadOf = https://a/o/r.git # comment
[include]
	path = .gitconfig
`, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.http://127.0.0.1/.insteadOf", "GIT_CONFIG_VALUE_0=https://b/")
	for from, want := range map[string]string{
		"https://a/o/q": "git@a:o/q", "a:x": "git@a:x", "https://a/o/r": "/mirror/r", "https://b/x": "http://127.0.0.1/x", "https://c/x": "https://c/x",
	} {
		if got := config.Rewrite(from); got != want {
			t.Errorf("%s: got %s, want %s", from, got, want)
		}
	}
}

func TestHTTPSettingsApplyToTheirURLsOnly(t *testing.T) {
	config := load(t, `[http "https://a.example.com/o/r"]
	proxy = repository
[http "https://*.example.com"]
	proxy = domain
[http]
	proxy = all
`)
	for address, want := range map[string][]string{
		"https://a.example.com/o/r.git/info/refs": {"all", "domain", "repository"},
		"https://a.example.com/o/rr":              {"all", "domain"},
		"https://a.b.example.com/o/r":             {"all"},
		"https://a.example.com:8443/o/r":          {"all"},
		"http://a.example.com/o/r":                {"all"},
	} {
		target, _ := url.Parse(address)
		if got := config.HTTP("proxy", target); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

func TestSyntaxThatOnlyGitReads(t *testing.T) {
	testenv.Program(t, "git")
	config := load(t, "[branch.main]\n\tremote = origin\n[core] sshCommand = my-ssh\n", "PATH="+os.Getenv("PATH"))
	if got := config.Get("core", "sshcommand"); got != "my-ssh" {
		t.Errorf("got %q", got)
	}
}
