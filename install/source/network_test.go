package source

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/testgit"
)

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// homeWith returns the variable for a home that holds these files.
func homeWith(t testing.TB, files map[string]string) string {
	home := t.TempDir()
	testenv.WriteFiles(t, home, files)
	return "HOME=" + home
}

func TestPrivateRepositories(t *testing.T) {
	t.Parallel()
	_, server, _ := hosted(t, map[string]string{"a": "a"}, testgit.Options{User: "me", Password: "s3cret"})
	address := server.URL + "/o/r"
	withLogin := strings.Replace(server.URL, "://", "://me:s3cret@", 1)
	basic := base64.StdEncoding.EncodeToString([]byte("me:s3cret"))
	for name, files := range map[string]map[string]string{
		"helper":    {".gitconfig": "[credential]\n\thelper = store\n", ".git-credentials": withLogin + "\n"},
		"netrc":     {".netrc": "machine other login x password y\nmachine 127.0.0.1\n\tlogin me\n\tpassword s3cret\n"},
		"header":    {".config/git/config": fmt.Sprintf("[http %q]\n\textraHeader = Authorization: Basic %s\n", server.URL, basic)},
		"insteadOf": {".gitconfig": "\ufeff[include]\r\n\tpath = more\r\n", "more": fmt.Sprintf("[url %q]\n\tinsteadOf = %s", withLogin, server.URL)},
	} {
		t.Run(name, func(t *testing.T) { wantFile(t, open(t, newFetcher(t, homeWith(t, files)), address), "a", "a") })
	}
	wantFile(t, open(t, newFetcher(t), withLogin+"/o/r"), "a", "a")
	wantOpenError(t, newFetcher(t), address, "authentication", "credential helper")
	err := openError(t, newFetcher(t), strings.Replace(withLogin, "s3cret", "wr0ng", 1)+"/o/r")
	if wantError(t, err, "401"); strings.Contains(err.Error(), "wr0ng") {
		t.Errorf("the password is in %v", err)
	}
}

func TestTheGitHubTokenGoesToGitHubOnly(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	testgit.New(t, filepath.Join(root, "o", "r"), map[string]string{"a": "a"})
	host := testgit.Serve(t, root, testgit.Options{User: "x-access-token", Password: "t0ken", TLS: true})
	// Whatever host is asked for, this proxy connects to the one on loopback.
	proxy := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		upstream := must(net.Dial("tcp", host.Listener.Addr().String()))
		defer upstream.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer client.Close()
			_, _ = io.Copy(client, upstream)
		}()
		_, _ = io.Copy(upstream, client)
	})
	env := []string{"GITHUB_TOKEN=t0ken", "HTTPS_PROXY=" + proxy, "GIT_SSL_NO_VERIFY=1"}
	wantFile(t, open(t, newFetcher(t, env...), "o/r"), "a", "a")
	wantOpenError(t, newFetcher(t, env[1:]...), "o/r", "GH_TOKEN")
	wantOpenError(t, newFetcher(t, env...), "git+https://github.com.example.com/o/r", "401")
	wantOpenError(t, newFetcher(t, append(env, host.AsGitHub()...)...), "o/r", "401")
}

func TestCertificatesAndProxiesFromGitConfiguration(t *testing.T) {
	t.Parallel()
	repo, secure, f := hosted(t, map[string]string{"a": "a"}, testgit.Options{TLS: true})
	wantOpenError(t, f, "o/r", "certificate", "http.sslCAInfo")
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	home := homeWith(t, map[string]string{"ca.pem": authority, ".gitconfig": "[alias]\n\tx = !grep \\\\d\n[http]\n\tsslCAInfo = ~/ca.pem\n"})
	wantFile(t, open(t, newFetcher(t, home), secure.URL+"/o/r"), "a", "a")

	plain := testgit.Serve(t, repo.Dir, testgit.Options{})
	var proxied atomic.Int64
	proxy := serve(t, (&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) { proxied.Add(1) }}).ServeHTTP)
	wantFile(t, open(t, newFetcher(t, homeWith(t, map[string]string{".gitconfig": "[http]\nproxy = " + proxy})), plain.URL+"/.git"), "a", "a")
	if proxied.Load() != plain.Requests.Load() {
		t.Errorf("%d of %d requests went through the proxy", proxied.Load(), plain.Requests.Load())
	}
}

func TestRedirects(t *testing.T) {
	t.Parallel()
	var leaked atomic.Bool
	_, server, _ := hosted(t, map[string]string{"a": "a"}, testgit.Options{Wrap: func(host http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				leaked.Store(true)
			}
			if r.URL.Path == "/p.zip" {
				must(w.Write(zipOf(map[string]string{"a": "a"})))
				return
			}
			host.ServeHTTP(w, r)
		})
	}})
	redirect := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, server.URL+strings.Replace(r.URL.RequestURI(), "old.git", "o/r", 1), http.StatusMovedPermanently)
	})
	old := strings.Replace(serve(t, redirect), "://", "://me:s3cret@", 1)
	home := homeWith(t, map[string]string{".gitconfig": "[http]\nextraHeader = Authorization: Bearer s3cret"})
	for _, name := range []string{"/old.git", "/p.zip"} {
		if wantFile(t, open(t, newFetcher(t, home), old+name), "a", "a"); leaked.Load() {
			t.Errorf("%s: credentials followed a redirect to another origin", name)
		}
	}
	secure := httptest.NewTLSServer(redirect)
	defer secure.Close()
	wantOpenError(t, newFetcher(t, "GIT_SSL_NO_VERIFY=1"), secure.URL+"/p.zip", "from https to http")
}

// failing makes a host answer with fail on the requests, counted from 1, that when picks.
func failing(fail func(http.ResponseWriter, *http.Request, http.Handler), when func(int64) bool) testgit.Options {
	var count atomic.Int64
	return testgit.Options{Wrap: func(host http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if when(count.Add(1)) {
				fail(w, r, host)
			} else {
				host.ServeHTTP(w, r)
			}
		})
	}}
}

func overloaded(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

func sendHalf(w http.ResponseWriter, r *http.Request, host http.Handler) {
	whole := httptest.NewRecorder()
	host.ServeHTTP(whole, r)
	w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
}

func TestPassingFailuresAreRetried(t *testing.T) {
	t.Parallel()
	for _, fail := range []func(http.ResponseWriter, *http.Request, http.Handler){overloaded, sendHalf} {
		_, _, f := hosted(t, sample(), failing(fail, func(n int64) bool { return n <= 2 || n == 5 || n == 7 }))
		tree := open(t, f, "o/r")
		prefetch(t, tree, ".")
		wantFiles(t, tree, sample())
	}
}

func TestLastingFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	_, server, f := hosted(t, sample(), failing(overloaded, func(n int64) bool { return n > 2 }))
	tree := open(t, f, "o/r")
	_, err := rootfs.ReadFile(tree.FS, ".", "README.md", limits.JSONFile)
	if wantError(t, err, "503"); errors.Is(err, fs.ErrNotExist) {
		t.Error("a file that could not be fetched reads as absent")
	}
	server.Close()
	_, err = again(t, f, false).Resolve(t.Context(), parse(t, "o/r"))
	wantError(t, err, "github:o/r", "cannot reach")
}

func TestStallsEndAndCancellationIsPrompt(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stalls atomic.Int64
	_, _, f := hosted(t, sample(), failing(func(w http.ResponseWriter, r *http.Request, host http.Handler) {
		if sendHalf(w, r, host); stalls.Add(1) == 1 {
			cancel()
		}
		<-r.Context().Done()
	}, func(n int64) bool { return n > 1 }))
	if _, err := f.Open(ctx, parse(t, "o/r")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	f.Env = append(f.Env, "AGENTPKG_TIMEOUT=0.3")
	wantOpenError(t, again(t, f, false), "o/r", "stalled", "AGENTPKG_TIMEOUT")
}

func TestDownloads(t *testing.T) {
	t.Parallel()
	var version, transfers atomic.Int64
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/huge.zip":
			w.Header().Set("Content-Length", fmt.Sprint(int64(3)<<30))
		case r.URL.Path == "/page":
			fmt.Fprint(w, "<html>Sign in</html>")
		case r.URL.Path == "/latest" || r.URL.RawQuery == "v=1&token=t0ken":
			etag := fmt.Sprintf(`"%d"`, version.Load())
			if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") != etag {
				transfers.Add(1)
			}
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(zipOf(map[string]string{"a": etag})))
		default:
			http.NotFound(w, r)
		}
	})
	f := newFetcher(t)
	var progress Progress
	f.Progress = func(p Progress) { progress = p }
	signed := open(t, f, address+"/p.zip?v=1&token=t0ken")
	if signed.Spec.String() != address+"/p.zip?v=1" || progress.Source != signed.Spec.String() || progress.Bytes != progress.Total {
		t.Errorf("got %s and %+v", signed.Spec, progress)
	}
	wantOpenError(t, f, address+"/absent.zip", "404")
	wantOpenError(t, f, address+"/huge.zip", "2 GiB")
	wantOpenError(t, f, address+"/page", "HTML page")
	first := open(t, f, address+"/latest").Spec
	if first.Kind != Download {
		t.Errorf("got %#v", first)
	}

	transfers.Store(0)
	wantFile(t, open(t, again(t, f, false), address+"/latest"), "a", `"0"`)
	version.Add(1)
	wantFile(t, openSpec(t, again(t, f, false), first), "a", `"0"`)
	wantFile(t, open(t, again(t, f, true), address+"/latest"), "a", `"0"`)
	if transfers.Load() != 0 {
		t.Error("a cached file was transferred again")
	}
	wantFile(t, open(t, again(t, f, false), address+"/latest"), "a", `"1"`)
	_, err := newFetcher(t).Open(t.Context(), first)
	wantError(t, err, "checksum mismatch", first.Pin)
}
