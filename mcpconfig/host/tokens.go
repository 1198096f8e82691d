package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

// A LoginStore keeps one server's login, which is a secret, as opaque text.
type LoginStore interface {
	// Load returns "" when there is no login.
	Load() (string, error)
	// Update replaces the login with what change returns for it. No other Update
	// of this login, in any process, may run meanwhile.
	Update(ctx context.Context, change func(old string) (string, error)) error
}

const loginVersion = 1

// A login is what a LoginStore holds.
type login struct {
	jsondoc.Format
	// Endpoint is a hash of the URL that the tokens are for. No other gets them.
	Endpoint     string           `json:"endpoint"`
	Resource     string           `json:"resource"`
	TokenURL     string           `json:"tokenUrl"`
	AuthStyle    oauth2.AuthStyle `json:"authStyle"`
	ClientID     string           `json:"clientId"`
	ClientSecret string           `json:"clientSecret,omitempty"`
	Scopes       []string         `json:"scopes,omitempty"`
	AccessToken  string           `json:"accessToken"`
	RefreshToken string           `json:"refreshToken,omitempty"`
	// RenewAt is a little before the access token expires, or zero if it does not.
	RenewAt time.Time `json:"renewAt,omitzero"`
}

func endpointHash(address string) string { return text.Hash(address, 32) }

// parseLogin returns the login for a URL. Any other is as good as none.
func parseLogin(stored, address string) login {
	var l login
	if json.Unmarshal([]byte(stored), &l) != nil || l.Version != loginVersion || l.Endpoint != endpointHash(address) {
		return login{}
	}
	return l
}

func (l *login) take(token *oauth2.Token) {
	l.AccessToken, l.RefreshToken, l.RenewAt = token.AccessToken, token.RefreshToken, time.Time{}
	if !token.Expiry.IsZero() {
		l.RenewAt = token.Expiry.Add(-min(30*time.Second, time.Until(token.Expiry)/4))
	}
}

func (l *login) due() bool {
	return l.RefreshToken != "" && !l.RenewAt.IsZero() && time.Now().After(l.RenewAt)
}

// tokens supplies one connection's access token.
type tokens struct {
	store   LoginStore
	url     string
	secrets *redactor

	mu     sync.Mutex
	loaded bool
	login  login
}

// current returns the token to send, or "" when there is no login.
func (t *tokens) current(ctx context.Context) (string, error) {
	if t.store == nil {
		return "", nil
	}
	t.mu.Lock()
	if !t.loaded {
		stored, err := t.store.Load()
		if err != nil {
			t.mu.Unlock()
			return "", err
		}
		t.hold(parseLogin(stored, t.url))
	}
	held := t.login
	t.mu.Unlock()
	if held.due() {
		// If this fails the old token may yet work, and a refusal tries again.
		if fresh, err := t.replace(ctx, held.AccessToken, true); err == nil {
			return fresh, nil
		}
	}
	return held.AccessToken, nil
}

func (t *tokens) hold(l login) {
	t.login, t.loaded = l, true
	t.secrets.addCredentials(l.AccessToken, l.RefreshToken, l.ClientSecret)
}

// replace returns a token in place of a stale one. A refresh token may work only
// once, so it is read and spent under the store's lock, and only if no other
// process has got there first.
func (t *tokens) replace(ctx context.Context, stale string, refresh bool) (string, error) {
	if t.store == nil {
		return "", nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var l login
	err := t.store.Update(ctx, func(stored string) (string, error) {
		l = parseLogin(stored, t.url)
		t.hold(l)
		if !refresh || l.RefreshToken == "" || l.AccessToken != stale && !l.due() {
			return stored, nil
		}
		err := l.refresh(ctx)
		return string(jsondoc.Line(l)), err
	})
	if err != nil {
		return "", err
	}
	t.hold(l)
	return l.AccessToken, nil
}

func (l *login) refresh(ctx context.Context) error {
	// Giving up halfway would lose the only refresh token that still works.
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, authorizationClient())
	// This type alone lets a refresh name the resource, as MCP requires.
	grant := clientcredentials.Config{
		ClientID: l.ClientID, ClientSecret: l.ClientSecret, TokenURL: l.TokenURL, AuthStyle: l.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {l.RefreshToken}, "resource": {l.Resource}},
	}
	token, err := grant.Token(ctx)
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case err == nil:
		l.take(token)
	case refused && (refusal.Response.StatusCode == http.StatusBadRequest || refusal.Response.StatusCode == http.StatusUnauthorized || refusal.ErrorCode == "invalid_grant"):
		l.RefreshToken = "" // The grant is over; the server will ask for a new login.
	default:
		return fmt.Errorf("cannot refresh the login: %w", plainError(ctx, err))
	}
	return nil
}

// authorizationClient talks to authorization servers. It sends none of the
// server's headers, and lets no redirect carry a code or a token elsewhere.
func authorizationClient() *http.Client {
	return &http.Client{Transport: http.DefaultTransport, Timeout: 30 * time.Second, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		sameOrigin := originOf(req.URL) == originOf(via[0].URL)
		if len(via) > 5 || !sameOrigin && (via[0].Method != http.MethodGet || req.URL.Scheme != "https") {
			return fmt.Errorf("the authorization server redirects to `%s`", originOf(req.URL))
		}
		return mcpconfig.CheckURL(req.URL.String())
	}}
}
