package gitwire

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// A URL is the address of a remote repository. The scp form has the scheme ssh.
type URL struct{ url.URL }

// IsURL reports whether git would read location as a URL rather than a path:
// it has a colon before any slash, and that colon does not end a drive letter.
func IsURL(location string) bool {
	colon := strings.Index(location, ":")
	return colon > 1 && !strings.ContainsAny(location[:colon], `/\`)
}

// ParseURL reads an https, http, ssh or git URL, or user@host:path. It refuses
// whatever a program could mistake for an option. Errors do not repeat the URL,
// which may hold a password.
func ParseURL(location string) (URL, error) {
	var u URL
	head, rest, _ := strings.Cut(location, ":")
	switch {
	case !IsURL(location):
		return URL{}, errors.New("the address is not a URL")
	case strings.HasPrefix(rest, "//"):
		parsed, err := url.Parse(location)
		if err != nil {
			return URL{}, errors.New("the URL is malformed")
		}
		u.URL = *parsed
	case strings.HasPrefix(rest, ":") && !strings.Contains(head, "["):
		u.Scheme = head
	case slices.Contains([]string{"http", "https", "file", "npm"}, strings.ToLower(head)):
		return URL{}, fmt.Errorf("`%s:` does not start a git or download URL here", head)
	default:
		if end := strings.Index(location, "]:"); end >= 0 && strings.Contains(head, "[") {
			head, rest = location[:end+1], location[end+2:]
		}
		u.Scheme, u.Host, u.Path = "ssh", head, rest
		if at := strings.LastIndex(head, "@"); at >= 0 {
			u.User, u.Host = url.User(head[:at]), head[at+1:]
		}
	}
	return u, u.check()
}

func (u URL) check() error {
	unsafe := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+:@", r)
	}
	switch {
	case !u.IsHTTP() && u.Scheme != "ssh" && u.Scheme != "git":
		return fmt.Errorf("the protocol %q is not supported; use https, http, ssh or git", u.Scheme)
	case u.Hostname() == "":
		return errors.New("the URL has no host")
	case strings.HasPrefix(u.Host, "-") || strings.ContainsFunc(u.Hostname(), unsafe):
		return fmt.Errorf("%q is not a valid host", u.Hostname())
	case u.IsHTTP():
		return nil
	case strings.HasPrefix(u.User.Username(), "-") || strings.ContainsFunc(u.User.Username(), unsafe):
		return errors.New("the URL's user name is not valid")
	case strings.Trim(u.Path, "/") == "" || strings.HasPrefix(strings.TrimLeft(u.Path, "/"), "-") || strings.ContainsFunc(u.Path, unicode.IsControl):
		return fmt.Errorf("%q is not a valid path for a repository", u.Path)
	}
	return nil
}

// IsHTTP reports whether the scheme is https or http.
func (u URL) IsHTTP() bool { return u.Scheme == "https" || u.Scheme == "http" }

// Destination is the user@host that ssh connects to.
func (u URL) Destination() string {
	host := strings.TrimSuffix(u.Host, ":"+u.Port())
	if name := u.User.Username(); name != "" {
		return name + "@" + host
	}
	return host
}
