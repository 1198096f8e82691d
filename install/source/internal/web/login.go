package web

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

// helperTimeout leaves time to unlock a keychain.
const helperTimeout = time.Minute

// nextLogin returns credentials to try in place of those that were refused, or
// nil when there are no more. Each source of credentials is asked once.
func (s *Site) nextLogin(ctx context.Context, refused *url.Userinfo, status int) *url.Userinfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.login != refused {
		return s.login // Another request has moved on already.
	}
	if status != http.StatusUnauthorized && s.tried == 0 {
		return nil // The user typed these credentials, and the host took them.
	}
	sources := []func(context.Context) *url.Userinfo{s.typedToken, s.githubToken, s.netrc, s.credentialHelper}
	for s.tried < len(sources) {
		s.tried++
		if login := sources[s.tried-1](ctx); login != nil && login.String() != refused.String() {
			s.login = login
			return login
		}
	}
	return nil
}

// typedToken covers https://TOKEN@host.
func (s *Site) typedToken(context.Context) *url.Userinfo { return s.base.User }

func (s *Site) githubToken(context.Context) *url.Userinfo {
	token := strings.TrimSpace(s.client.Config.Env.Get("GH_TOKEN", "GITHUB_TOKEN"))
	if token == "" || !sameOrigin(&s.base, &url.URL{Scheme: "https", Host: "github.com"}) {
		return nil
	}
	return url.UserPassword("x-access-token", token)
}

func (s *Site) netrc(context.Context) *url.Userinfo {
	data, _ := os.ReadFile(s.client.Config.Path("~/.netrc"))
	var machine, user string
	for words := strings.Fields(string(data)); len(words) >= 2; words = words[1:] {
		switch words[0] {
		case "machine":
			machine, user = words[1], ""
		case "default": // It would go to any host that a catalogue names.
			return nil
		case "login":
			user = words[1]
		case "password":
			if strings.EqualFold(machine, s.base.Hostname()) {
				return url.UserPassword(user, words[1])
			}
		default:
			continue
		}
		words = words[1:]
	}
	return nil
}

func (s *Site) credentialHelper(ctx context.Context) *url.Userinfo {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	command, err := s.client.Config.Env.Command(ctx, "git", "credential", "fill")
	if err != nil {
		return nil
	}
	// In this form every part stays escaped, and git refuses one with a line break.
	address := url.URL{Scheme: s.base.Scheme, Host: s.base.Host, Path: s.base.Path}
	if name := s.base.User.Username(); name != "" {
		address.User = url.User(name)
	}
	command.Stdin = strings.NewReader("url=" + address.String() + "\n\n")
	output, err := command.Output()
	if err != nil {
		return nil
	}
	answer := map[string]string{}
	for line := range strings.Lines(string(output)) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		answer[key] = value
	}
	return url.UserPassword(answer["username"], answer["password"])
}
