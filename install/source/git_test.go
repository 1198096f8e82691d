package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testgit"
)

// sample has a script, a link, line ends that a checkout would change, and files
// alike enough for git to send as deltas.
func sample() map[string]string {
	var long strings.Builder
	for i := range 20_000 {
		fmt.Fprintln(&long, "line", i*i)
	}
	return map[string]string{
		".gitattributes":          "*.md text eol=crlf\nlong/* export-ignore\n",
		"README.md":               "read me\n",
		"empty":                   "",
		"long/a":                  long.String(),
		"long/b":                  "first\n" + long.String(),
		"long/c":                  long.String() + "last\n",
		"x/y/SKILL.md":            skillText,
		"x/y/run.sh":              "#!/bin/sh\n",
		"x/y/README.md":           "-> ../../README.md",
		"x/y/données/été 2024.md": "é\n",
	}
}

// hosted serves one repository as github.com/o/r.
func hosted(t testing.TB, files map[string]string, options testgit.Options) (*testgit.Repo, *testgit.Server, *Fetcher) {
	t.Helper()
	root := t.TempDir()
	repo := testgit.New(t, filepath.Join(root, "o", "r"), files)
	server := testgit.Serve(t, root, options)
	return repo, server, newFetcher(t, server.AsGitHub()...)
}

// refuseBlobs makes a host that filters, but gives only commits.
func refuseBlobs(host http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := string(must(io.ReadAll(r.Body)))
		r.Body = io.NopCloser(strings.NewReader(body))
		if strings.Contains(body, "want ") && !strings.Contains(body, "deepen") && !strings.Contains(body, "filter") {
			w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
			fmt.Fprint(w, "0013ERR not our ref")
			return
		}
		host.ServeHTTP(w, r)
	})
}

// serveDaemon runs `git daemon` for each connection, and returns its URL.
func serveDaemon(t *testing.T, root string) string {
	git, listener := testenv.Program(t, "git"), must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go func() {
				defer connection.Close()
				daemon := exec.Command(git, "daemon", "--inetd", "--log-destination=none", "--export-all", "--base-path="+root)
				daemon.Env, daemon.Stdin, daemon.Stdout = []string{"PATH=" + os.Getenv("PATH")}, connection, connection
				_ = daemon.Run() // It fails when a client hangs up.
			}()
		}
	}()
	return "git://" + listener.Addr().String() + "/"
}

func TestEveryKindOfHostGivesTheSameTrees(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	repo := testgit.New(t, filepath.Join(root, "o", "r"), sample())
	first := repo.Head()
	tagged := repo.Commit(map[string]string{"README.md": "tagged\n"})
	repo.Git("tag", "--annotate", "--message=release", "rel/v1")
	repo.Git("checkout", "--quiet", "-b", "fix/a")
	branched := repo.Commit(map[string]string{"README.md": "branched\n"})
	repo.Git("checkout", "--quiet", "main")
	last := repo.Commit(map[string]string{"README.md": "last\n"})
	repo.Git("gc", "--quiet")
	static := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(repo.Dir, ".git"))))
	t.Cleanup(static.Close)

	rule := func(base, prefix string) []string {
		return []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + base + ".insteadOf", "GIT_CONFIG_VALUE_0=" + prefix}
	}
	helpers := t.TempDir()
	testenv.WriteFiles(t, helpers, map[string]string{
		"git-remote-folder": "#!/bin/sh\nread _; printf 'connect\\n\\n'; read _; echo; unset GIT_DIR; exec git upload-pack \"$2\"\n",
	})
	const noGit = "PATH="
	for name, env := range map[string][]string{
		"v2":            append(testgit.Serve(t, root, testgit.Options{}).AsGitHub(), noGit),
		"no filter":     append(testgit.Serve(t, root, testgit.Options{NoFilter: true}).AsGitHub(), noGit),
		"v0":            append(testgit.Serve(t, root, testgit.Options{V0: true}).AsGitHub(), noGit),
		"local":         append(rule(fileURL(root)+"/", githubURL), noGit),
		"no blob by id": append(testgit.Serve(t, root, testgit.Options{Wrap: refuseBlobs}).AsGitHub(), noGit),
		"daemon":        append(rule(serveDaemon(t, root), githubURL), noGit),
		"remote helper": append(rule("folder::"+root+"/", githubURL), "PATH="+helpers+string(filepath.ListSeparator)+os.Getenv("PATH")),
		"dumb":          rule(static.URL, githubURL+"o/r"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, test := range []struct{ typed, ref, path, pin, readme string }{
				{"o/r", "", "", last, "last\n"},
				{"o/r/x/y@fix/a", "fix/a", "x/y", branched, "branched\n"},
				{"https://github.com/o/r/tree/fix/a/x/y", "fix/a", "x/y", branched, "branched\n"},
				{"https://github.com/o/r/blob/rel%2Fv1/x/y/SKILL.md?plain=1#L3", "rel/v1", "x/y/SKILL.md", tagged, "tagged\n"},
				{"o/r@" + first, first, "", first, "read me\n"},
				{"https://github.com/o/r/tree/" + first[:8] + "/x", first, "x", first, "read me\n"},
			} {
				tree := open(t, newFetcher(t, env...), test.typed)
				if want := (Spec{Kind: Git, Location: githubURL + "o/r", Ref: test.ref, Path: test.path, Pin: test.pin}); tree.Spec != want {
					t.Errorf("%s: got %#v, want %#v", test.typed, tree.Spec, want)
				}
				want := sample()
				want["README.md"] = test.readme
				prefetch(t, tree, ".")
				wantFiles(t, tree, want)
			}
			f := newFetcher(t, env...)
			if tree := open(t, f, "o/r"); tree.Branch != "main" || tree.Name != "r" {
				t.Errorf("branch %q, name %q", tree.Branch, tree.Name)
			}
			wantOpenError(t, f, "o/r@mian", "github:o/r", "`mian` was not found", "did you mean `main`?")
			wantOpenError(t, f, "o/r/x/yy/SKILL.md", "`x/yy/SKILL.md` does not exist at main", "did you mean `x/y/SKILL.md`?")
			wantOpenError(t, f, "o/r@"+strings.Repeat("1", 40), "commit `1111", "not found")
		})
	}
}

func TestGitTreeIsAValidFS(t *testing.T) {
	t.Parallel()
	_, _, f := hosted(t, map[string]string{"a/b": "b", "a.txt": "a", "a-b/c": "#!c", "link": "-> a/b"}, testgit.Options{})
	check(t, fstest.TestFS(open(t, f, "o/r").FS, "a/b", "a.txt", "a-b/c", "link"))
}

func TestOnlyWhatIsNeededIsFetched(t *testing.T) {
	t.Parallel()
	_, server, f := hosted(t, sample(), testgit.Options{})
	requests := func(what string, want int64) {
		t.Helper()
		if got := server.Requests.Swap(0); got != want {
			t.Errorf("%s took %d requests, want %d", what, got, want)
		}
	}
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			if _, err := f.Resolve(t.Context(), Spec{Kind: Git, Location: githubURL + "o/r"}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	requests("resolving", 1)
	tree := open(t, f, "o/r/x/y")
	open(t, f, "o/r/long")
	requests("opening", 1)
	check(t, fs.WalkDir(tree.FS, ".", func(name string, _ fs.DirEntry, _ error) error {
		_, err := fs.Lstat(tree.FS, name)
		return err
	}))
	requests("listing", 0)
	prefetch(t, tree, "x/y", "missing")
	requests("a folder and the target of its link", 2)
	contents(t, tree.FS, "x")
	wantFile(t, tree, "x/y/README.md", "read me\n")
	requests("reading it", 0)
	if sent := server.Bytes.Load(); sent > 5000 {
		t.Errorf("%d bytes were sent", sent)
	}
	wantFile(t, tree, "long/b", sample()["long/b"])
	requests("reading on demand", 1)

	f = again(t, f, false)
	contents(t, openSpec(t, f, tree.Spec).FS, "x")
	requests("a pin that is cached", 0)
}

func TestAPinBeatsTheRef(t *testing.T) {
	t.Parallel()
	repo, _, f := hosted(t, map[string]string{"a": "old"}, testgit.Options{})
	spec := Spec{Kind: Git, Location: githubURL + "o/r", Ref: "deleted", Pin: repo.Head()}
	repo.Commit(map[string]string{"a": "new"})
	wantFile(t, openSpec(t, f, spec), "a", "old")
	spec.Pin = repo.Git("rev-parse", "HEAD^{tree}")
	_, err := f.Open(t.Context(), spec)
	wantError(t, err, "is not a commit")
}

func TestRefAndPathThatTheCallerSetsBeatTheURL(t *testing.T) {
	t.Parallel()
	repo, _, f := hosted(t, map[string]string{"x/a": "old"}, testgit.Options{})
	repo.Git("tag", "v1")
	repo.Commit(map[string]string{"x/a": "new"})
	spec := parse(t, "https://github.com/o/r/tree/main/x")
	spec.Ref = "v1"
	tree := openSpec(t, f, spec)
	if wantFile(t, tree, "x/a", "old"); tree.Spec.String() != "github:o/r/x@v1" {
		t.Errorf("got %s", tree.Spec)
	}
}

func TestRepositoriesWithoutAUsableHead(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	testgit.Empty(t, filepath.Join(root, "o", "empty"))
	testgit.New(t, filepath.Join(root, "o", "unborn"), map[string]string{"a": "a"}).Git("symbolic-ref", "HEAD", "refs/heads/master")
	for _, options := range []testgit.Options{{}, {V0: true}} {
		f := newFetcher(t, testgit.Serve(t, root, options).AsGitHub()...)
		wantOpenError(t, f, "o/empty", "the repository is empty")
		wantOpenError(t, f, "o/absent", "repository not found", "404")
		wantFile(t, open(t, f, "o/unborn"), "a", "a")
	}
}

func TestSHA256Repositories(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	repo := testgit.New(t, filepath.Join(root, "r.git"), sample(), "--object-format=sha256")
	for _, typed := range []string{testgit.Serve(t, root, testgit.Options{}).URL + "/r.git", fileURL(repo.Dir)} {
		tree := open(t, newFetcher(t), typed)
		prefetch(t, tree, ".")
		if wantFiles(t, tree, sample()); tree.Spec.Pin != repo.Head() {
			t.Errorf("pin %s", tree.Spec.Pin)
		}
	}
}

func TestLocalRepositoriesNeedNoGitProgram(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	big := strings.Repeat(sample()["long/a"], 5) // Too large to read in one piece, and stored as deltas.
	files := map[string]string{"sub/a": "committed", "big": big, "bigger": big + "more", "biggest": "even" + big + "more"}
	repo := testgit.New(t, filepath.Join(root, "my répo"), files)
	repo.Git("clone", "--quiet", "--bare", ".", "../bare.git")
	repo.Git("clone", "--quiet", "--shared", ".", "../shared")
	repo.Git("worktree", "add", "--quiet", "../linked")
	repo.Git("-C", "../bare.git", "gc", "--quiet")
	check(t, os.WriteFile(filepath.Join(repo.Dir, "sub", "a"), []byte("edited"), 0o644))
	f := newFetcher(t, "PATH=")
	for _, typed := range []string{
		fileURL(repo.Dir), repo.Dir + "@main", filepath.Join(root, "bare.git"), fileURL(root) + "/shared", fileURL(root) + "/linked#linked",
	} {
		wantFiles(t, open(t, f, typed), files)
	}
	tree := openSpec(t, f, Spec{Kind: Folder, Location: filepath.Join(repo.Dir, "sub"), Ref: "main"})
	if want := (Spec{Kind: Git, Location: repo.Dir, Ref: "main", Path: "sub", Pin: repo.Head()}); tree.Spec != want {
		t.Errorf("got %#v", tree.Spec)
	}
	wantOpenError(t, f, t.TempDir()+"@main", "not a git repository")
}

func TestSubmodules(t *testing.T) {
	t.Parallel()
	modules, urls := "", map[string]string{"relative": "../lib.git", "absolute": githubURL + "o/lib", "gone": "../gone", "local": "/etc", "option": "ssh://-oX/y"}
	for name, address := range urls {
		modules += fmt.Sprintf("[submodule %q]\n\tpath = vendor/%s\n\turl = %s\n", name, name, address)
	}
	repo, server, f := hosted(t, map[string]string{".gitmodules": modules}, testgit.Options{})
	library := testgit.New(t, filepath.Join(repo.Dir, "..", "lib"), map[string]string{"skills/greet/SKILL.md": skillText})
	urls["unlisted"] = ""
	for name := range urls {
		repo.Git("update-index", "--add", "--cacheinfo", "160000,"+library.Head()+",vendor/"+name)
	}
	repo.Git("commit", "--quiet", "--message=submodules")
	library.Commit(map[string]string{"skills/greet/SKILL.md": "moved on"})

	tree := open(t, f, "o/r")
	scanner := tree.FS.(interface{ Unfetched(string) bool })
	if !must(fs.Lstat(tree.FS, "vendor/gone")).IsDir() || !scanner.Unfetched("vendor/gone") || scanner.Unfetched("vendor") || server.Requests.Load() != 2 {
		t.Error("a submodule should be a folder that costs nothing until it is entered")
	}
	prefetch(t, tree, "vendor")
	if server.Requests.Load() != 2 {
		t.Error("fetching a folder entered the submodules in it")
	}
	prefetch(t, tree, "vendor/relative")
	wantFile(t, tree, "vendor/relative/skills/greet/SKILL.md", skillText)
	wantFile(t, open(t, f, "o/r/vendor/absolute/skills"), "vendor/absolute/skills/greet/SKILL.md", skillText)
	for name, cause := range map[string]string{"gone": "not found", "local": "local path", "option": "not a valid host", "unlisted": "no URL"} {
		_, err := fs.ReadDir(tree.FS, "vendor/"+name)
		if wantError(t, err, "submodule `vendor/"+name, cause); errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s reads as absent", name)
		}
	}
}

func TestHostileTrees(t *testing.T) {
	t.Parallel()
	repo, _, f := hosted(t, map[string]string{"a": "a"}, testgit.Options{})
	write := func(entries ...string) string { // Each is "mode name id".
		var data []byte
		for _, entry := range entries {
			var id []byte
			at := strings.LastIndex(entry, " ")
			must(fmt.Sscanf(entry[at+1:], "%x", &id))
			data = append(append(data, entry[:at]+"\x00"...), id...)
		}
		file := filepath.Join(t.TempDir(), "tree")
		check(t, os.WriteFile(file, data, 0o644))
		return repo.Git("hash-object", "-w", "--literally", "-t", "tree", file)
	}
	commit := func(tree string) string { return "o/r@" + repo.Git("commit-tree", "-m", "hostile", tree) }
	blob, tree := repo.Git("rev-parse", "HEAD:a"), repo.Git("rev-parse", "HEAD^{tree}")

	wantOpenError(t, f, commit(write("40000 .. "+tree)), "leads outside")
	wantOpenError(t, f, commit(write("120000 a "+blob, "40000 a "+tree)), "appears twice")
	wantFiles(t, open(t, f, commit(write("40000 .GIT "+tree, "100664 a "+blob))), map[string]string{"a": "a"})

	for range 6 {
		var entries []string
		for i := range 50 {
			entries = append(entries, fmt.Sprintf("40000 %02d %s", i, tree))
		}
		tree = write(entries...)
	}
	if err := open(t, f, commit(tree)).FS.(interface{ Prefetch([]string) error }).Prefetch([]string{"."}); !errors.Is(err, limits.ErrExceeded) {
		t.Errorf("a tree of 15 billion files gave %v", err)
	}
}
