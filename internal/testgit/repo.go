// Package testgit makes git repositories for tests, and serves them on loopback
// with the real `git http-backend`. Tests skip when git is not installed.
package testgit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

// A Repo is a repository with a working folder. Its default branch is main.
type Repo struct {
	Dir string
	t   testing.TB
}

// New makes dir a repository, and commits what it holds along with files, which
// are as for testenv.WriteFiles. Options go to `git init`.
func New(t testing.TB, dir string, files map[string]string, options ...string) *Repo {
	t.Helper()
	r := Empty(t, dir, options...)
	r.Commit(files)
	return r
}

// Empty makes dir a repository with no commit.
func Empty(t testing.TB, dir string, options ...string) *Repo {
	t.Helper()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	r := &Repo{dir, t}
	r.Git(append([]string{"init", "--quiet", "--template=", "--initial-branch=main"}, options...)...)
	return r
}

// Commit writes files, commits every change, and returns the commit.
func (r *Repo) Commit(files map[string]string) string {
	r.t.Helper()
	testenv.WriteFiles(r.t, r.Dir, files)
	r.Git("add", "--all", "--force")
	r.Git("commit", "--quiet", "--allow-empty", "--message=change")
	return r.Head()
}

// Head returns the current commit.
func (r *Repo) Head() string {
	r.t.Helper()
	return r.Git("rev-parse", "HEAD")
}

// Git runs git in the repository, without the user's configuration, and returns
// its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	command := exec.Command(testenv.Program(r.t, "git"), append([]string{"-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...)...)
	command.Dir = r.Dir
	command.Env = append(isolated(r.Dir),
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com")
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func isolated(dir string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"), "HOME=" + filepath.Join(dir, "no-home"), "GIT_CONFIG_NOSYSTEM=1",
	}
}
