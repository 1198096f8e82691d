package host

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

// A LoginError says that a server wants a login, or one that allows more.
type LoginError struct {
	// Scopes are the ones that the present login lacks, if that is the trouble.
	Scopes     []string
	challenges []string
	rejected   bool
}

func (e *LoginError) Error() string {
	switch {
	case e.Scopes != nil:
		return "needs a login that allows `" + strings.Join(e.Scopes, " ") + "`"
	case e.rejected:
		return "does not accept the token that it was given (HTTP 401)"
	}
	return "needs a login (HTTP 401)"
}

// challengeOf returns what a response asks for in the way of a login, or nil.
func challengeOf(resp *http.Response) *LoginError {
	needed := &LoginError{challenges: resp.Header.Values("WWW-Authenticate"), rejected: resp.Request.Header.Get("Authorization") != ""}
	if resp.StatusCode == http.StatusUnauthorized {
		return needed
	}
	challenges, _ := oauthex.ParseWWWAuthenticate(needed.challenges) // A malformed one asks for nothing.
	for _, challenge := range challenges {
		if resp.StatusCode == http.StatusForbidden && challenge.Params["error"] == "insufficient_scope" {
			needed.Scopes = strings.Fields(challenge.Params["scope"])
			return needed
		}
	}
	return nil
}

// LoginOptions say how to log in. Only Browse is required.
type LoginOptions struct {
	// Browse shows the user the page at which to log in, and returns at once.
	Browse func(url string)
	// ClientID and ClientSecret are those of a preregistered client. Without
	// them the package's own are used, or else a client is registered.
	ClientID, ClientSecret string
	// ClientMetadataURL is a client id metadata document, for the servers that take one.
	ClientMetadataURL string
	// CallbackPort is the loopback port that a preregistered client is tied to.
	CallbackPort int
	// Scopes are asked for on top of the server's, and those of the last login.
	Scopes []string
}

// Login runs the OAuth authorization code flow, with PKCE and a loopback
// callback, and stores the tokens. It waits for the user until ctx ends.
func (c *Client) Login(ctx context.Context, options LoginOptions) error {
	return c.explain(c.login(ctx, options))
}

func (c *Client) login(ctx context.Context, options LoginOptions) error {
	if c.server.Config.Transport == mcpconfig.Stdio || c.server.Login == nil {
		return errors.New("only a remote server can have a login")
	}
	launch, err := c.resolve()
	if err != nil {
		return err
	}
	if options.ClientID == "" {
		options.ClientID, options.ClientSecret = launch.OAuth.ClientID, cmp.Or(options.ClientSecret, launch.OAuth.ClientSecret)
	}
	c.secrets.addCredentials(options.ClientSecret)
	stored, err := c.server.Login.Load()
	if err != nil {
		return err
	}
	challenge, err := c.challenge(ctx)
	if err != nil {
		return err
	}
	callback, err := listenForCallback(cmp.Or(options.CallbackPort, launch.OAuth.CallbackPort))
	if err != nil {
		return err
	}
	defer callback.close()

	l := login{Format: jsondoc.Format{Version: loginVersion}, Endpoint: endpointHash(launch.URL)}
	config := c.registration(options, callback.url)
	config.ScopeFilter = func(scopes []string) []string {
		if launch.OAuth.Scopes != nil {
			scopes = launch.OAuth.Scopes
		}
		l.Scopes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(scopes, options.Scopes, parseLogin(stored, launch.URL).Scopes))))
		return slices.Clone(l.Scopes)
	}
	config.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		page, err := url.Parse(args.URL)
		if err != nil || mcpconfig.CheckURL(args.URL) != nil {
			return nil, errors.New("its login page is not an HTTPS URL")
		}
		l.Resource = page.Query().Get("resource")
		result, err := callback.await(ctx, page.Query().Get("state"), func() { options.Browse(args.URL) })
		if err == nil {
			c.secrets.addCredentials(result.Code)
		}
		return result, err
	}
	config.NewTokenSource = func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		l.ClientID, l.ClientSecret, l.TokenURL, l.AuthStyle = client.ClientID, client.ClientSecret, client.Endpoint.TokenURL, client.Endpoint.AuthStyle
		l.take(token)
		return oauth2.StaticTokenSource(token), nil
	}

	err = authorize(ctx, config, cmp.Or(launch.OAuth.Resource, launch.URL), challenge)
	switch {
	case err == nil:
		return c.server.Login.Update(ctx, func(string) (string, error) { return string(jsondoc.Line(l)), nil })
	case l.Resource != "" || ctx.Err() != nil:
		return err
	case challenge == nil:
		return errors.New("works without a login, and offers none")
	}
	// The SDK's error may go on to quote a whole web page.
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return fault.WithHint(errors.New("cannot start a login: "+cause), "if it takes only clients that it knows, register one and give `--client-id`")
}

// challenge visits the server without a login, and returns how it asks for one.
// A server that asks only when a tool is called gives nil.
func (c *Client) challenge(ctx context.Context) (*LoginError, error) {
	server := c.server
	server.Login = nil
	stranger := NewClient(server, Options{Name: c.options.Name, Version: c.options.Version, StartTimeout: c.options.StartTimeout})
	defer stranger.Close()
	_, err := stranger.Tools(ctx)
	if needed, ok := errors.AsType[*LoginError](err); ok {
		return needed, nil
	}
	return nil, errors.Unwrap(err)
}

func (c *Client) registration(options LoginOptions, callbackURL string) *auth.AuthorizationCodeHandlerConfig {
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: callbackURL, Client: authorizationClient(), RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: c.options.Name, RedirectURIs: []string{callbackURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}},
	}
	if options.ClientMetadataURL != "" {
		config.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: options.ClientMetadataURL}
	}
	if options.ClientID != "" {
		config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: options.ClientID}
		if options.ClientSecret != "" {
			config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: options.ClientSecret}
		}
	}
	return config
}

// authorize has the SDK discover, register and exchange, as if it had met the challenge.
func authorize(ctx context.Context, config *auth.AuthorizationCodeHandlerConfig, resource string, challenge *LoginError) error {
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	// The query is no part of a resource's name, and may hold a key.
	resource, _, _ = strings.Cut(resource, "?")
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, resource, nil)
	if err != nil {
		return err
	}
	resp := &http.Response{StatusCode: http.StatusUnauthorized, Header: http.Header{}, Body: http.NoBody}
	if challenge != nil {
		resp.Header["Www-Authenticate"] = challenge.challenges
	}
	return handler.Authorize(ctx, req, resp)
}
