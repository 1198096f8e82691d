package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// parseSource reads an entry's source as a local path, a remote, or the reason
// that it is neither.
func parseSource(source json.RawMessage) (local string, remote *Remote, why string) {
	fields := asObject(source)
	if fields == nil {
		written, _ := asText(source)
		switch {
		case written == "" || source[0] != '"':
			return "", nil, "its entry has no usable `source`"
		case isRemote(written):
			return "", &Remote{URL: written}, ""
		case strings.Contains(written, "://") || strings.HasPrefix(written, "file:"):
			return "", nil, fmt.Sprintf("its source `%s` is not a URL that a marketplace may name", written)
		}
		return written, nil, ""
	}
	address := fields.text("url", "repo")
	switch kind := fields.text("source", "type"); kind {
	case "local", "directory", "path":
		return cmp.Or(fields.text("path"), "."), nil, ""
	case "url", "git", "git-subdir", "github", "archive":
		if kind != "archive" && (address == "." || strings.HasPrefix(address, "./")) {
			return address + "/" + fields.text("path"), nil, ""
		}
		remote, why = parseRemote(address, kind == "archive", fields)
		return "", remote, why
	case "npm":
		spec := strings.TrimSuffix(fields.text("package")+"@"+fields.text("version"), "@")
		return "", nil, fmt.Sprintf("it is the npm package `%s`: download it with `npm pack`, then install the file", spec)
	case "pip":
		return "", nil, fmt.Sprintf("it is the Python package `%s`: download it with `pip download`, then install the file", fields.text("package"))
	case "command":
		return "", nil, "its source is a shell command, which is never run: run it yourself, then install the folder that it makes"
	default:
		return "", nil, fmt.Sprintf("its source is of the unknown kind `%s`: get it as its marketplace says, then install the folder", kind)
	}
}

func parseRemote(address string, archive bool, fields object) (remote *Remote, why string) {
	remote = &Remote{Archive: archive, URL: address, Ref: fields.text("ref"), Commit: fields.text("sha", "commit"), SHA256: fields.text("sha256")}
	dir, ok := localPath(strings.TrimPrefix(fields.text("path"), "/"))
	switch {
	case archive && !strings.HasPrefix(address, "http"), !isRemote(address) && (archive || !isShorthand(address)):
		return nil, fmt.Sprintf("its source `%s` is not a remote URL, and a marketplace cannot name a path outside itself", address)
	case !ok:
		return nil, fmt.Sprintf("its path `%s` leads outside its source", fields.text("path"))
	case dir != ".":
		remote.Path = dir
	}
	return remote, ""
}

// isRemote accepts a URL on the network, and git's user@host:path.
func isRemote(address string) bool {
	if strings.HasPrefix(address, "-") || strings.ContainsFunc(address, unicode.IsControl) {
		return false
	}
	if u, err := url.Parse(address); err == nil && u.Scheme != "" {
		return slices.Contains([]string{"https", "http", "ssh", "git"}, u.Scheme) && u.Hostname() != "" && u.Hostname()[0] != '-'
	}
	login, _, found := strings.Cut(address, ":")
	user, host, _ := strings.Cut(login, "@")
	return found && user != "" && host != "" && host[0] != '-' && !strings.ContainsAny(login, `/\ `)
}

// isShorthand accepts owner/repo.
func isShorthand(address string) bool {
	owner, repo, _ := strings.Cut(address, "/")
	odd := func(r rune) bool { return r > unicode.MaxASCII || !isWordByte(byte(r)) && r != '-' && r != '.' }
	return owner != "" && isWordByte(owner[0]) && strings.Trim(repo, ".") != "" &&
		!strings.ContainsFunc(owner+repo, odd)
}
