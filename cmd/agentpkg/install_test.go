package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testgit"
)

type hostKey struct{}

// A scriptHost stands in for github.com, with the repositories in $WORK/github,
// and serves $WORK/www at $WWW.
type scriptHost struct {
	*testgit.Server
	t     *testing.T
	repos map[string]*testgit.Repo
}

func TestInstallScripts(t *testing.T) {
	testenv.Program(t, "git")
	commands := scriptCommands{"publish": publish, "requests": checkRequests, "expand": expandFile, "forge": forgeReceipt}
	runScripts(t, "install", commands, func(env *testscript.Env) error {
		www := http.StripPrefix("/www/", http.FileServer(http.Dir(filepath.Join(env.WorkDir, "www"))))
		server := testgit.Serve(t, filepath.Join(env.WorkDir, "github"), testgit.Options{Wrap: func(git http.Handler) http.Handler {
			mux := http.NewServeMux()
			mux.Handle("/", git)
			mux.Handle("/www/", www)
			return mux
		}})
		env.Values[hostKey{}] = &scriptHost{server, t, map[string]*testgit.Repo{}}
		env.Vars = append(env.Vars, server.AsGitHub()...)
		env.Setenv("WWW", server.URL+"/www")
		env.Setenv("STORE", filepath.Join(env.Getenv("HOME"), ".agentpkg", "plugins"))
		env.Setenv("EXAMPLES", filepath.Join(testenv.Root(), "examples"))
		return nil
	})
}

// publish is "publish OWNER/REPO [TAG]": it commits that folder, and sets $COMMIT.
func publish(ts *testscript.TestScript, _ bool, args []string) {
	host := ts.Value(hostKey{}).(*scriptHost)
	repo := host.repos[args[0]]
	if repo == nil {
		repo = testgit.Empty(host.t, filepath.Join(ts.Getenv("WORK"), "github", args[0]))
		host.repos[args[0]] = repo
	}
	ts.Setenv("COMMIT", repo.Commit(nil))
	if len(args) > 1 {
		repo.Git("tag", args[1])
	}
}

// checkRequests is "requests [N]": it wants N requests since it was last used.
func checkRequests(ts *testscript.TestScript, _ bool, args []string) {
	got := ts.Value(hostKey{}).(*scriptHost).Requests.Swap(0)
	if len(args) > 0 && strconv.FormatInt(got, 10) != args[0] {
		ts.Fatalf("%d requests, want %s", got, args[0])
	}
}

// expandFile is "expand FROM TO [OLD NEW]": it copies a file, with variables filled in and OLD replaced.
func expandFile(ts *testscript.TestScript, _ bool, args []string) {
	content := os.Expand(ts.ReadFile(args[0]), ts.Getenv)
	if len(args) == 4 {
		content = strings.ReplaceAll(content, args[2], args[3])
	}
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[1])), 0o755))
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(content), 0o644))
}

// forgeReceipt is "forge PACKAGE FILE": it makes the receipt claim the file as it now is.
func forgeReceipt(ts *testscript.TestScript, _ bool, args []string) {
	name := filepath.Join(args[0], install.ReceiptFile)
	claim := fmt.Sprintf(`"%s": "sha256:%x`, args[1], sha256.Sum256([]byte(ts.ReadFile(filepath.Join(args[0], args[1])))))
	forged := regexp.MustCompile(`"`+args[1]+`": "sha256:\w+`).ReplaceAllLiteralString(ts.ReadFile(name), claim)
	ts.Check(os.WriteFile(ts.MkAbs(name), []byte(forged), 0o644))
}
