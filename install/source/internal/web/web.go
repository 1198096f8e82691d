// Package web makes HTTP requests as the user's git would: with its proxies,
// certificates, extra headers and credentials. Credentials stay with the origin
// that they are for, a stalled transfer ends, and errors hold no secret.
package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/agentpkg/agentpkg/install/source/internal/gitconf"
	"github.com/agentpkg/agentpkg/internal/fault"
)

const maxRedirects = 10

// A Client is safe for concurrent use.
type Client struct {
	Config *gitconf.Config
	// Stall is how long a host may send nothing.
	Stall time.Duration

	mu         sync.Mutex
	transports map[transportSettings]*http.Transport
}

// Close drops idle connections.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, transport := range c.transports {
		transport.CloseIdleConnections()
	}
}

// A StatusError is an answer other than success.
type StatusError struct {
	Code int
	Host string
	// Detail is the first line of a plain-text answer.
	Detail string
}

func (e *StatusError) Error() string {
	status := fmt.Sprintf("%s answered %d %s", e.Host, e.Code, strings.ToLower(http.StatusText(e.Code)))
	if e.Detail != "" {
		return fmt.Sprintf("%s: %q", status, e.Detail)
	}
	return status
}

// Status returns the HTTP status that err reports, or 0.
func Status(err error) int {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code
	}
	return 0
}

// NeedsLogin reports whether err means that no credentials were accepted.
func NeedsLogin(err error) bool { return Status(err) == http.StatusUnauthorized }

// A Site is one repository or download, and the credentials that work for it.
type Site struct {
	client *Client
	first  url.URL // where it was before any redirect

	mu    sync.Mutex
	base  url.URL
	login *url.Userinfo // in use
	tried int           // how many of the sources of credentials were asked
}

// Site starts talking to base. Credentials in it are sent from the start.
func (c *Client) Site(base url.URL) *Site {
	site := &Site{client: c, first: base, base: base}
	if _, hasPassword := base.User.Password(); hasPassword {
		site.login = base.User
	}
	return site
}

// Get requests the site's URL followed by suffix. After a redirect that kept the
// suffix, as for a renamed repository, later requests go to the new place.
func (s *Site) Get(ctx context.Context, suffix string, header http.Header) (*http.Response, error) {
	return s.do(ctx, http.MethodGet, suffix, header, nil)
}

// Post is like Get, but a redirect is an error.
func (s *Site) Post(ctx context.Context, suffix string, header http.Header, body []byte) (*http.Response, error) {
	return s.do(ctx, http.MethodPost, suffix, header, body)
}

func (s *Site) do(ctx context.Context, method, suffix string, header http.Header, body []byte) (*http.Response, error) {
	s.mu.Lock()
	base, login := s.base, s.login
	s.mu.Unlock()
	base.User = nil
	target, err := url.Parse(base.String() + suffix)
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	for redirects := 0; ; {
		request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		maps.Copy(request.Header, header)
		atHome := sameOrigin(target, &base)
		s.addHeaders(request)
		if password, _ := login.Password(); atHome && login != nil {
			request.SetBasicAuth(login.Username(), password)
		}
		response, err := s.client.send(request)
		if err != nil {
			return nil, err
		}
		if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNotModified {
			return response, nil
		}
		refusal := statusError(response)
		next, err := response.Location()
		switch {
		case response.StatusCode/100 == 3 && err == nil && method == http.MethodGet:
			redirects++
			if err := checkRedirect(target, next, redirects); err != nil {
				return nil, err
			}
			target, next.User = next, nil
			if moved, ok := strings.CutSuffix(next.String(), suffix); ok && suffix != "" {
				base, login = s.move(moved)
			}
		case atHome && (refusal.Code == http.StatusUnauthorized || login != nil && method == http.MethodGet && mayMeanWrongUser(refusal.Code)):
			login = s.nextLogin(ctx, login, refusal.Code)
			if login == nil {
				return nil, loginError(refusal)
			}
		default:
			return nil, refusal
		}
	}
}

func checkRedirect(from, to *url.URL, count int) error {
	if count > maxRedirects {
		return fmt.Errorf("%s redirects in a loop", from.Host)
	}
	if to.Scheme != "https" && to.Scheme != from.Scheme {
		return fmt.Errorf("%s redirects from %s to %s, which is not safe", from.Host, from.Scheme, to.Scheme)
	}
	return nil
}

// mayMeanWrongUser covers hosts that hide a repository from a valid user without access.
func mayMeanWrongUser(code int) bool {
	return code == http.StatusForbidden || code == http.StatusNotFound
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// move follows the site to a new URL. On another origin it needs other credentials.
func (s *Site) move(location string) (url.URL, *url.Userinfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if moved, err := url.Parse(location); err == nil {
		if !sameOrigin(moved, &s.base) {
			s.login, s.tried = nil, 0
		} else {
			moved.User = s.base.User
		}
		s.base = *moved
	}
	return s.base, s.login
}

func (s *Site) addHeaders(request *http.Request) {
	// Some hosts speak git's protocol only to a client that calls itself git.
	request.Header.Set("User-Agent", "git/2.0 (agentpkg)")
	request.Header.Set("Accept-Encoding", "identity")
	if !sameOrigin(request.URL, &s.first) {
		return // The user's extra headers are often credentials.
	}
	extra := http.Header{}
	for _, line := range s.client.Config.HTTP("extraheader", request.URL) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			extra.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		} else {
			clear(extra) // An empty value resets the list.
		}
	}
	maps.Copy(request.Header, extra)
}

// send makes one round trip. The response's body ends if the host stalls.
func (c *Client) send(request *http.Request) (*http.Response, error) {
	transport, err := c.transport(request.URL)
	if err != nil {
		return nil, err
	}
	ctx, watch := NewWatch(request.Context(), c.Stall, request.URL.Host)
	response, err := transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		err = cmp.Or(context.Cause(ctx), unreachable(request.URL.Host, err))
		watch.Close()
		return nil, err
	}
	response.Body = watch.Reader(response.Body)
	return response, nil
}

func statusError(response *http.Response) *StatusError {
	defer response.Body.Close()
	refusal := &StatusError{Code: response.StatusCode, Host: response.Request.URL.Host}
	// Reading a short answer to its end keeps the connection.
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	// A host may quote the request, and a signed URL is a secret.
	isGit := response.Request.Header.Get("Git-Protocol") != ""
	if line, _, _ := strings.Cut(string(answer), "\n"); isGit && len(line) <= 200 && strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		refusal.Detail = strings.TrimSpace(line)
	}
	return refusal
}

func loginError(refusal *StatusError) error {
	hint := "check the address; if it is private, set up a git credential helper or use its ssh URL"
	if refusal.Host == "github.com" {
		hint = "check the name; for a private repository, set GH_TOKEN, run `gh auth setup-git` or use its ssh URL"
	}
	if refusal.Code == http.StatusUnauthorized {
		return fault.WithHint(fmt.Errorf("not found, or authentication is needed: %w", refusal), "%s", hint)
	}
	return fault.WithHint(refusal, "%s", hint)
}
