package testmcp

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"golang.org/x/oauth2"
)

// TokenPrefix starts every code and token that an [Authority] issues.
const TokenPrefix = "issued-secret-"

// An Authority is [Handler] behind a login, and its own authorization server.
// It registers any client, consents at once, and checks PKCE and the resource.
// Each refresh token works once, and a second use ends every login.
type Authority struct {
	mux *http.ServeMux

	mu              sync.Mutex
	challenges      map[string]string
	access, refresh map[string]bool
	refreshes       int
}

// NewAuthority returns an authority that has issued nothing.
func NewAuthority() *Authority {
	a := &Authority{mux: http.NewServeMux(), challenges: map[string]string{}, access: map[string]bool{}, refresh: map[string]bool{}}
	a.mux.HandleFunc("/.well-known/oauth-protected-resource/{path}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, map[string]any{"resource": origin(r) + "/" + r.PathValue("path"), "authorization_servers": []string{origin(r)}})
	})
	a.mux.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, map[string]any{
			"issuer": origin(r), "authorization_endpoint": origin(r) + "/authorize", "token_endpoint": origin(r) + "/token",
			"registration_endpoint": origin(r) + "/register", "code_challenge_methods_supported": []string{"S256"},
		})
	})
	a.mux.HandleFunc("/register", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusCreated, map[string]any{"client_id": "registered", "token_endpoint_auth_method": "none"})
	})
	a.mux.HandleFunc("/authorize", a.authorize)
	a.mux.HandleFunc("/token", a.token)
	guarded := Handler()
	a.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		allowed := a.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
		a.mu.Unlock()
		if allowed {
			guarded.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+origin(r)+"/.well-known/oauth-protected-resource"+r.URL.Path+`"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	return a
}

func (a *Authority) ServeHTTP(w http.ResponseWriter, r *http.Request) { a.mux.ServeHTTP(w, r) }

// Expire ends every access token, and leaves the refresh tokens.
func (a *Authority) Expire() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.access)
}

// Revoke ends every login.
func (a *Authority) Revoke() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.access)
	clear(a.refresh)
}

// Refreshes returns how many refresh tokens have been spent.
func (a *Authority) Refreshes() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.refreshes
}

func (a *Authority) authorize(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	code := TokenPrefix + rand.Text()
	a.challenges[code] = r.FormValue("code_challenge")
	http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
}

func (a *Authority) token(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	code, spent := r.FormValue("code"), r.FormValue("refresh_token")
	granted := a.refresh[spent] || a.challenges[code] == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))
	if !granted || !strings.HasPrefix(r.FormValue("resource"), origin(r)) {
		clear(a.access)
		clear(a.refresh)
		reply(w, http.StatusBadRequest, map[string]any{"error": "invalid_grant"})
		return
	}
	if spent != "" {
		a.refreshes++
	}
	delete(a.challenges, code)
	delete(a.refresh, spent)
	access, refresh := TokenPrefix+rand.Text(), TokenPrefix+rand.Text()
	a.access[access], a.refresh[refresh] = true, true
	reply(w, http.StatusOK, map[string]any{"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600})
}

// Visit does what a browser and a willing user would with a login page.
func Visit(page string) error {
	resp, err := http.Get(page)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func origin(r *http.Request) string { return "http://" + r.Host }

func reply(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have gone.
}
