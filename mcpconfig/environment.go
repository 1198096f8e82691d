package mcpconfig

import (
	"maps"
	"runtime"
	"slices"
	"strings"
)

// basicVariables are what a program needs to find its tools, files and locale,
// and to trust the certificates that the user does. None holds a credential.
var basicVariables = []string{
	"HOME", "LANG", "LANGUAGE", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
	"NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR", "SSL_CERT_FILE",
	// Windows.
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMDATA",
	"PROGRAMFILES", "PROGRAMFILES(X86)", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
}

// proxyVariables pass too, unless the address holds a password.
var proxyVariables = []string{"ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}

// An environment maps each name, as the platform compares it, to NAME=value.
type environment map[string]string

func baseEnvironment(environ []string) environment {
	env := environment{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if slices.Contains(basicVariables, foldName(name)) || strings.HasPrefix(name, "LC_") ||
			slices.Contains(proxyVariables, strings.ToUpper(name)) && !strings.Contains(value, "@") {
			env.set(name, value)
		}
	}
	return env
}

func (e environment) set(name, value string) { e[foldName(name)] = name + "=" + value }

func (e environment) list() []string { return slices.Sorted(maps.Values(e)) }

func foldName(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

func getenv(environ []string, name string) (string, bool) {
	for _, entry := range slices.Backward(environ) {
		if key, value, _ := strings.Cut(entry, "="); foldName(key) == foldName(name) {
			return value, true
		}
	}
	return "", false
}
