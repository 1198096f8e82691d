package testgit

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

// Options make a host less able or less open than GitHub.
type Options struct {
	NoFilter bool // it sends every blob of a commit
	V0       bool // it speaks only the original protocol
	// User and Password, if set, are needed for every request.
	User, Password string
	// Latency is added to each request.
	Latency time.Duration
	// Wrap, if set, stands in front of the host, to inject faults.
	Wrap func(http.Handler) http.Handler
	// TLS serves https, with httptest's certificate.
	TLS bool
}

// A Server is a git host. The repository in <root>/owner/repo is at URL + "/owner/repo".
type Server struct {
	*httptest.Server
	// Requests and Bytes count what was asked, and what the answers' bodies held.
	Requests, Bytes atomic.Int64
}

// Serve hosts the repositories below root until the test ends.
func Serve(t testing.TB, root string, options Options) *Server {
	t.Helper()
	var handler http.Handler = &cgi.Handler{
		Path: testenv.Program(t, "git"), Args: []string{"http-backend"}, Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env: append(isolated(root), "GIT_PROJECT_ROOT="+root, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=uploadpack.allowFilter", fmt.Sprint("GIT_CONFIG_VALUE_0=", !options.NoFilter)),
	}
	if options.Wrap != nil {
		handler = options.Wrap(handler)
	}
	s := &Server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Requests.Add(1)
		time.Sleep(options.Latency)
		if user, password, _ := r.BasicAuth(); options.Password != "" && (user != options.User || password != options.Password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if options.V0 {
			r.Header.Del("Git-Protocol")
		}
		body, _ := io.ReadAll(r.Body) // CGI cannot take the chunked body that git sends when it is large.
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		handler.ServeHTTP(countingWriter{w, &s.Bytes}, r)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	if options.TLS {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

// AsGitHub returns the environment variables that send github.com URLs to this host.
func (s *Server) AsGitHub() []string {
	return []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + s.URL + "/.insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/"}
}

type countingWriter struct {
	http.ResponseWriter
	count *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.count.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func (w countingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
