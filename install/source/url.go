package source

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/install/source/internal/gitwire"
	"github.com/agentpkg/agentpkg/internal/fault"
)

// parseURL reads a git or download URL, or the address of a page on a git host.
func parseURL(typed string, forceGit bool) (Spec, error) {
	typed, fragment, _ := strings.Cut(typed, "#")
	address, err := gitwire.ParseURL(typed)
	if err != nil {
		return Spec{}, err
	}
	if !address.IsHTTP() {
		// user:password@host.com/repo would read as the scp form, with the password for a path.
		first, _, more := strings.Cut(address.Path, "/")
		if _, host, _ := strings.Cut(first, "@"); more && address.User == nil && strings.Contains(host, ".") {
			return Spec{}, fault.WithHint(errors.New("the URL has credentials but no protocol"), "put `https://` in front of it")
		}
		return sshSpec(typed, address, unescape(fragment)), nil
	}
	name, subpath, _ := cutSuffixes(address.EscapedPath())
	segments := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	host := strings.TrimPrefix(strings.ToLower(address.Host), "www.")
	origin := address.Scheme + "://" + address.Host
	if isGitHubWebHost(host) {
		origin = strings.TrimSuffix(githubURL, "/")
		if len(segments) < 2 {
			return Spec{}, fault.WithHint(fmt.Errorf("`%s://%s%s` names no repository", address.Scheme, host, name), formsHint)
		}
	}
	repo, page := splitPage(host, segments)
	spec := Spec{Kind: Git, Path: subpath, userinfo: address.User.String()}
	if !spec.readPage(page) {
		if isGitHubWebHost(host) && page[0] == "blob" { // An archive that is kept in a repository.
			name = "/" + strings.Join(slices.Concat(repo, []string{"raw"}, page[1:]), "/")
			address.RawQuery = ""
		}
		return downloadAt(address, name, subpath), nil
	}
	repoPath := "/" + strings.Join(repo, "/")
	if at := refMark(repoPath); at >= 0 && page == nil && fileExtension(repoPath) == "" {
		repoPath, spec.Ref = repoPath[:at], unescape(repoPath[at+1:])
	}
	knownGit := forceGit || page != nil || isForge(host) || strings.HasSuffix(repoPath, ".git") || strings.Contains(repoPath, "/_git/")
	if !knownGit && (fileExtension(name) != "" || address.RawQuery != "") {
		return downloadAt(address, name, subpath), nil
	}
	if isGitHubWebHost(host) {
		repoPath = strings.TrimSuffix(repoPath, ".git")
	}
	if fragment != "" && page == nil && fragment != "readme" && address.RawQuery == "" {
		spec.Ref = unescape(fragment) // On a page, the fragment is a heading or a line.
	}
	spec.Location, spec.maybeDownload = origin+strings.TrimSuffix(repoPath, "/"), !knownGit && spec.Ref == ""
	return spec, nil
}

func isGitHubWebHost(host string) bool {
	return host == "github.com" || host == "raw.githubusercontent.com" || host == "codeload.github.com"
}

func isForge(host string) bool {
	return isGitHubWebHost(host) || slices.Contains([]string{"gitlab.com", "bitbucket.org", "codeberg.org"}, host)
}

// splitPage parts the path of a URL into a repository and a page about it, such
// as ["tree", "main", "docs"]. The page is nil when there is none.
func splitPage(host string, segments []string) (repo, page []string) {
	if dash := slices.Index(segments, "-"); dash >= 1 && dash+1 < len(segments) { // GitLab
		return segments[:dash], segments[dash+1:]
	}
	if len(segments) < 3 {
		return segments, nil
	}
	repo, page = segments[:2], segments[2:]
	switch {
	case host == "raw.githubusercontent.com":
		return repo, append([]string{"raw"}, page...)
	case host == "codeload.github.com":
		return repo, append([]string{"zipball"}, page[1:]...)
	case page[0] == "src" && len(page) > 2 && slices.Contains([]string{"branch", "tag", "commit"}, page[1]): // Gitea, Forgejo
		return repo, append([]string{"tree"}, page[2:]...)
	case host == "gitlab.com" && slices.Contains([]string{"api", "uploads"}, segments[0]):
		return repo, []string{"files"}
	case host == "github.com" && refMark(segments[1]) < 0, host == "bitbucket.org", host == "codeberg.org",
		len(page) > 1 && (page[0] == "tree" || page[0] == "blob" || page[0] == "commit" && isAbbreviation(page[1])):
		return repo, page
	}
	return segments, nil
}

// readPage takes the ref and path from a page of a git host. It reports false
// for a file that git does not serve as a tree, such as a release asset.
func (s *Spec) readPage(page []string) bool {
	if len(page) == 0 {
		return true
	}
	rest := unescape(strings.Join(page[1:], "/"))
	switch page[0] {
	case "tree", "blob", "raw", "src", "blame", "edit":
		if extension := fileExtension(rest); page[0] != "tree" && extension != "" && extension != ".md" && extension != ".json" {
			return false
		}
		rest = shortRef(rest)
		if ref, subpath, _ := strings.Cut(rest, "/"); subpath == "" || isCommit(ref) || ref == "HEAD" {
			s.Ref, s.Path = ref, subpath
		} else {
			s.refAndPath = rest
		}
	case "commit", "commits", "zipball", "tarball", "tags":
		s.Ref = shortRef(rest)
	case "archive", "get":
		s.Ref = shortRef(rest[:len(rest)-len(fileExtension(rest))])
		// GitLab repeats the ref in the file's name: archive/v1/repo-v1.zip.
		if slash := strings.LastIndex(s.Ref, "/"); slash > 0 && strings.HasSuffix(s.Ref, "-"+strings.ReplaceAll(s.Ref[:slash], "/", "-")) {
			s.Ref = s.Ref[:slash]
		}
	case "pull", "merge_requests":
		if number, _, _ := strings.Cut(rest, "/"); number != "" {
			s.Ref = "refs/" + strings.ReplaceAll(page[0], "_", "-") + "/" + number + "/head"
		}
	case "releases":
		if tag, ok := strings.CutPrefix(rest, "tag/"); ok {
			s.Ref = tag
		}
		return !strings.Contains("/"+rest, "/download")
	case "issues", "pulls", "discussions", "actions", "wiki", "branches", "compare", "stargazers", "security":
		return fileExtension(rest) == ""
	case "files", "downloads", "uploads", "jobs", "package_files", "project":
		return false
	default:
		if fileExtension(rest) != "" && !isDocument(page[len(page)-1]) {
			return false
		}
		// github.com/owner/repo/sub@ref, as the shorthand has it.
		whole := unescape(strings.Join(page, "/"))
		s.Path = whole
		if at := refMark(whole); at >= 0 {
			s.Path, s.Ref = whole[:at], whole[at+1:]
		}
	}
	if s.Ref == "HEAD" {
		s.Ref = ""
	}
	return true
}

func shortRef(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/tags/")
}

// sshSpec keeps the URL as it was typed, less its suffixes and any password.
func sshSpec(typed string, address gitwire.URL, ref string) Spec {
	var prefix, name string
	if scheme, rest, ok := strings.Cut(typed, "://"); ok {
		authority, _, _ := strings.Cut(rest, "/")
		prefix, name = scheme+"://"+address.Destination()+prefixed(":", address.Port()), rest[len(authority):]
	} else {
		prefix, name = typed[:len(typed)-len(address.Path)], address.Path
	}
	if at := refMark(name); at >= 0 && ref == "" {
		name, ref = name[:at], name[at+1:]
	}
	name, subpath, _ := cutSuffixes(name)
	return Spec{Kind: Git, Location: prefix + strings.TrimRight(name, "/"), Ref: ref, Path: subpath}
}

func downloadAt(address gitwire.URL, escapedPath, subpath string) Spec {
	address.Path, address.RawPath = unescape(escapedPath), escapedPath
	spec := downloadSpec(address)
	spec.Path = subpath
	return spec
}

func downloadSpec(address gitwire.URL) Spec {
	shown := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path, RawPath: address.RawPath}
	shown.RawQuery = harmlessQuery(address.RawQuery)
	spec := Spec{Kind: Download, Location: shown.String(), userinfo: address.User.String()}
	if shown.RawQuery != address.RawQuery {
		spec.signedQuery = address.RawQuery
	}
	return spec
}
