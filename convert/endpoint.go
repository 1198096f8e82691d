package convert

import (
	"cmp"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/agentpkg/agentpkg/mcpconfig"
)

func (r *serverReader) endpoint(kind string) error {
	r.Transport = mcpconfig.StreamableHTTP
	r.URL = r.template(r.takeText("httpUrl", "url", "serverUrl"))
	if r.URL == "" {
		return errors.New("it has no `command`, and its `url` is empty or missing")
	}
	if kind == "sse" || kind == "" && !r.fields.has("httpUrl") && strings.HasSuffix(strings.TrimSuffix(r.URL, "/"), "/sse") {
		r.Transport = mcpconfig.SSE
	}
	setHeader := func(name, value string) {
		maps.DeleteFunc(r.Headers, func(other, _ string) bool { return strings.EqualFold(other, name) })
		put(&r.Headers, name, value)
	}
	for _, field := range []string{"http_headers", "headers"} {
		headers := asObject(r.take(field))
		for _, name := range headers.keys() {
			setHeader(name, r.template(blankToFill(name, headers.text(name))))
		}
	}
	fromEnv := asObject(r.take("env_http_headers"))
	for _, name := range fromEnv.keys() {
		setHeader(name, "${"+variableName(fromEnv.text(name))+":-}")
	}
	if name := r.takeText("bearer_token_env_var"); name != "" {
		setHeader("Authorization", "Bearer ${"+variableName(name)+"}")
	}
	r.oauth()
	return nil
}

func (r *serverReader) oauth() {
	given := asObject(r.take("oauth", "auth"))
	port, _ := strconv.ParseUint(given.text("callbackPort", "callback_port"), 10, 16)
	oauth := mcpconfig.OAuth{
		ClientID:     r.template(cmp.Or(given.text("clientId", "client_id", "CLIENT_ID"), r.takeText("oauthClientId"))),
		ClientSecret: r.template(given.text("clientSecret", "client_secret", "CLIENT_SECRET")),
		CallbackPort: int(port),
		Resource:     cmp.Or(r.takeText("oauth_resource"), given.text("resource")),
	}
	for _, scopes := range append(given.texts("scopes", "scope"), r.takeTexts("scopes")...) {
		oauth.Scopes = append(oauth.Scopes, strings.Fields(scopes)...)
	}
	if oauth.ClientID+oauth.ClientSecret+oauth.Resource != "" || port != 0 || len(oauth.Scopes) > 0 {
		r.OAuth = &oauth
	}
}
