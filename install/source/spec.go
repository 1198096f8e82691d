package source

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/install/source/internal/gitwire"
	"github.com/agentpkg/agentpkg/internal/credential"
)

// Kind says how a source is read.
type Kind string

// The kinds of source.
const (
	Git      Kind = "git"      // a repository, remote or local
	Folder   Kind = "folder"   // a folder as it stands
	File     Kind = "file"     // a local archive, SKILL.md, marketplace.json or manifest
	Download Kind = "download" // the same, by URL
)

// A Spec says where a plugin comes from. Its exported fields are safe to show
// and to store. Credentials that were typed into a URL travel with the value,
// but are never printed or encoded.
type Spec struct {
	Kind Kind `json:"kind"`
	// Location is an absolute path, or a URL before any insteadOf rule.
	Location string `json:"location"`
	// Ref is a branch, tag or commit. Empty means the default branch.
	Ref string `json:"ref,omitempty"`
	// Path is a slash-separated folder or file within the source.
	Path string `json:"path,omitempty"`
	// Pin is a commit, or "sha256:<hex>" of a file. It beats Ref, and is verified.
	Pin string `json:"pin,omitempty"`

	refAndPath    string // "fix/a/x/y" from a tree URL: only the remote's refs can split it
	maybeDownload bool   // a URL that does not say whether it is a repository
	userinfo      string // as typed, still escaped
	signedQuery   string // the whole query, when Location holds only its harmless part
}

const (
	githubURL    = "https://github.com/"
	digestPrefix = "sha256:"
)

// isCommit reports whether ref is a full commit id, which never moves.
func isCommit(ref string) bool { return isHex(ref) && (len(ref) == 40 || len(ref) == 64) }

func isAbbreviation(ref string) bool { return isHex(ref) && len(ref) >= 7 && len(ref) <= 64 }

func isHex(s string) bool { return strings.Trim(s, "0123456789abcdefABCDEF") == "" }

// Local reports whether the source is a path on this machine.
func (s Spec) Local() bool {
	return s.Kind == Folder || s.Kind == File || s.Kind == Git && !gitwire.IsURL(s.Location)
}

// cleanPath gives the one spelling of a subpath; the root is "".
func cleanPath(name string) string {
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	if name == "." || name == "/" {
		return ""
	}
	return name
}

// String returns the short form of the source, without its pin. Parse reads it back.
func (s Spec) String() string {
	repo, onGitHub := strings.CutPrefix(s.Location, githubURL)
	switch {
	case s.refAndPath != "":
		return s.Location + "/-/tree/" + escapePath(s.refAndPath)
	case s.Kind == Git && onGitHub && strings.Count(repo, "/") == 1 && !strings.ContainsAny(s.Path+s.Ref, "@#"):
		return "github:" + repo + prefixed("/", s.Path) + prefixed("@", s.Ref)
	case s.Kind == Folder && s.Ref == "":
		return filepath.Join(s.Location, filepath.FromSlash(s.Path))
	case s.Kind == File && (s.Path == "" || isDocument(path.Base(s.Path)) || s.Path == documentPath(filepath.ToSlash(s.Location))):
		return s.Location
	case s.Kind == File:
		return fileURL(s.Location) + "//" + escapePath(s.Path)
	case s.Kind == Download && isDocument(s.Path):
		return s.Location
	}
	location, query, _ := strings.Cut(s.Location, "?")
	if s.Local() {
		location, query = fileURL(s.Location), ""
	}
	return location + prefixed("//", escapePath(s.Path)) + prefixed("?", query) + prefixed("#", escapePath(s.Ref))
}

// GoString keeps typed credentials out of %#v too.
func (s Spec) GoString() string { return fmt.Sprintf("source.Spec(%s %s %s)", s.Kind, s, s.Pin) }

func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

func escapePath(name string) string {
	return strings.NewReplacer("%", "%25", "#", "%23", "?", "%3F", "@", "%40").Replace(name)
}

func fileURL(name string) string {
	return "file:///" + escapePath(strings.TrimPrefix(filepath.ToSlash(name), "/"))
}

// Repository identifies the source regardless of ref, path, pin and spelling:
// the https, ssh and shorthand forms of one repository give the same value.
func (s Spec) Repository() string {
	if s.Local() {
		return strings.TrimSuffix(filepath.Clean(s.Location), string(filepath.Separator)+".git")
	}
	remote, err := gitwire.ParseURL(s.Location)
	if err != nil || s.Kind != Git {
		return s.Location
	}
	host := strings.ToLower(remote.Host)
	host = strings.TrimSuffix(host, map[string]string{"https": ":443", "http": ":80", "ssh": ":22"}[remote.Scheme])
	name := strings.TrimSuffix(strings.Trim(remote.Path, "/"), ".git")
	if host == "ssh.github.com:443" {
		host = "github.com"
	}
	if host == "github.com" || host == "gitlab.com" {
		name = strings.ToLower(name)
	}
	return host + "/" + name
}

// Name is what to call a plugin at the root of the source that names itself
// nowhere: the repository's, folder's or archive's name.
func (s Spec) Name() string {
	name := filepath.ToSlash(s.Location)
	if !s.Local() {
		if remote, err := gitwire.ParseURL(s.Location); err == nil {
			name = "/" + remote.Path
			if strings.Trim(name, "/") == "" {
				return remote.Hostname()
			}
		}
	}
	name = strings.TrimSuffix(strings.TrimRight(name, "/"), "/.git")
	switch {
	case s.Kind == Folder:
		return path.Base(name)
	case s.Kind == Git:
		return strings.TrimSuffix(path.Base(name), ".git")
	case isDocument(path.Base(name)) && path.Dir(name) != "/":
		return path.Base(strings.TrimSuffix(name, "/"+documentPath(name)))
	}
	base := path.Base(name)
	return base[:len(base)-len(fileExtension(base))]
}

// fileExtension returns the ending that marks a name as an archive or a
// document, or "". It is a guess about names; content decides how a file is read.
func fileExtension(name string) string {
	for _, extension := range []string{
		".tar.gz", ".tar.xz", ".tar.zst", ".tar.bz2", ".tgz", ".txz", ".tzst", ".tbz2", ".tar", ".zip", ".7z",
		".skill", ".plugin", ".json", ".md",
	} {
		if at := len(name) - len(extension); at > 0 && strings.EqualFold(name[at:], extension) {
			return extension
		}
	}
	return ""
}

// typedURL is Location with the credentials that Parse took out of it.
func (s Spec) typedURL() string {
	location := s.Location
	if s.signedQuery != "" {
		location, _, _ = strings.Cut(location, "?")
		location += "?" + s.signedQuery
	}
	if s.userinfo != "" {
		location = strings.Replace(location, "://", "://"+s.userinfo+"@", 1)
	}
	return location
}

// harmlessQuery drops the parameters that grant access, as in a signed URL.
func harmlessQuery(query string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), credential.InParameter), "&")
}
