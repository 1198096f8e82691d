// Package credential guesses which names and values are secrets. Each guess is as
// wide as its use needs: a wrong [Named] asks the user for a value, while a wrong
// [InParameter] only leaves a parameter out of a record.
package credential

import (
	"net/url"
	"slices"
	"strings"
)

// Named reports whether a header or variable is named like a secret.
func Named(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	return last == "pat" || last == "auth" || slices.ContainsFunc(
		[]string{"authorization", "cookie", "token", "secret", "password", "passwd", "key", "credential", "credentials"},
		func(suffix string) bool { return strings.HasSuffix(last, suffix) })
}

// Given reports whether a value that is written out under a name is a secret. A
// short one is taken for a setting.
func Given(name, value string) bool {
	const shortest = 8
	return len(value) >= shortest && Named(name)
}

// tokenPrefixes start the tokens of well-known services, and any JWT.
var tokenPrefixes = []string{"ghp_", "gho_", "ghu_", "ghs_", "github_pat_", "glpat-", "sk-", "sk_live_", "sk_test_", "xoxb-", "xoxp-", "AKIA", "AIza", "eyJ"}

// Shaped reports whether a value is a well-known kind of token, or a URL with a password.
func Shaped(value string) bool {
	const shortestToken = 16
	if address, err := url.Parse(value); err == nil && address.User != nil {
		_, hasPassword := address.User.Password()
		return hasPassword
	}
	return len(value) >= shortestToken && slices.ContainsFunc(tokenPrefixes, func(prefix string) bool { return strings.HasPrefix(value, prefix) })
}

// InParameter reports whether one "name=value" of a URL's query may grant access.
func InParameter(parameter string) bool {
	name, value, hasValue := strings.Cut(parameter, "=")
	name, _ = url.QueryUnescape(strings.ToLower(name))
	// A long value is taken for a secret, unless its name says that it picks the file.
	opaque := !hasValue && len(name) >= 16 || len(value) >= 20 && !slices.Contains([]string{
		"id", "ref", "sha", "commit", "version", "versionid", "name", "path", "file", "filename",
	}, name)
	return opaque || slices.Contains([]string{"code", "sas", "hash", "otp"}, name) ||
		slices.ContainsFunc([]string{
			"token", "sig", "key", "secret", "pass", "pwd", "auth", "credential", "session", "jwt", "hmac", "policy",
			"access", "ticket", "x-amz-", "x-goog-",
		}, func(word string) bool { return strings.Contains(name, word) })
}
