package testclient

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

// patience bounds one run of a program, on a busy machine.
const patience = 3 * time.Minute

// A Box is one throwaway user.
type Box struct {
	// Home is the user's home, and Project the git root in which programs start.
	Home, Project string
	// Env is the whole environment of every program. Tests may add to it.
	Env []string
	t   testing.TB
}

// New returns a user who has nothing yet but trust in the project, in every client.
// It skips the test unless the network is loopback-only: see [Isolate].
func New(t testing.TB) *Box {
	t.Helper()
	if !loopbackOnly() {
		testenv.Missing(t, "a loopback-only network namespace (`unshare --net` and `ip`)")
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	b := &Box{Home: filepath.Join(top, "home"), Project: filepath.Join(top, "project"), t: t}
	b.Env = []string{
		"HOME=" + b.Home, "TMPDIR=" + filepath.Join(top, "tmp"), "PATH=" + os.Getenv("PATH"), "NO_COLOR=1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false",
		"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true", "OPENCODE_DISABLE_MODELS_FETCH=1",
	}
	testenv.WriteFiles(t, top, map[string]string{
		"tmp/.keep":                  "",
		"project/.git/HEAD":          "ref: refs/heads/main\n",
		"project/.git/refs/.keep":    "",
		"project/.git/objects/.keep": "",
		"home/.claude.json":          `{"projects": {"` + b.Project + `": {"hasTrustDialogAccepted": true}}}`,
		"home/.codex/config.toml":    "[projects.\"" + b.Project + "\"]\ntrust_level = \"trusted\"\n",
		"home/.copilot/config.json":  `{"trustedFolders": ["` + b.Project + `"]}`,
	})
	return b
}

// For returns the same user, for a subtest to report to.
func (b *Box) For(t testing.TB) *Box {
	other := *b
	other.t = t
	return &other
}

// Command returns a program on PATH, or at a path, set to run as the box's user.
// Leading arguments of the form NAME=value add to its environment.
func (b *Box) Command(line ...string) *exec.Cmd {
	b.t.Helper()
	env := slices.Clip(b.Env)
	for strings.Contains(line[0], "=") {
		env, line = append(env, line[0]), line[1:]
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	b.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, testenv.Program(b.t, line[0]), line[1:]...)
	command.Dir, command.Env, command.WaitDelay = b.Project, env, time.Second
	return command
}

// Try runs a [Box.Command] to its end. Its output goes to a file, since some
// clients exit before a pipe has drained.
func (b *Box) Try(line ...string) (stdout, stderr string, err error) {
	b.t.Helper()
	file, err := os.Create(filepath.Join(b.t.TempDir(), "stdout"))
	if err != nil {
		b.t.Fatal(err)
	}
	defer file.Close()
	var messages bytes.Buffer
	command := b.Command(line...)
	command.Stdout, command.Stderr = file, &messages
	err = command.Run()
	written, readErr := os.ReadFile(file.Name())
	if readErr != nil {
		b.t.Fatal(readErr)
	}
	return string(written), messages.String(), err
}

// Run is [Box.Try] for a program that must succeed. It returns stdout.
func (b *Box) Run(line ...string) string {
	b.t.Helper()
	stdout, stderr, err := b.Try(line...)
	if err != nil {
		b.t.Fatalf("%s: %v\n%s%s", strings.Join(line, " "), err, stdout, stderr)
	}
	return stdout
}
