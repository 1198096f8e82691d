package source

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentpkg/agentpkg/install/source/internal/gitwire"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/gitdir"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
)

// ErrBareName is in the chain of Parse's error for a word such as NAME or
// NAME@MARKETPLACE, which only a marketplace can give a meaning.
var ErrBareName = errors.New("is not a path, a URL or `owner/repo`")

const formsHint = "a source is `owner/repo`, a URL, a folder or an archive"

// Parse reads a source as a person types or pastes it. Relative paths start at
// workDir, and a path that exists beats every other reading. It touches no network.
func Parse(typed, workDir string) (Spec, error) {
	trimmed := strings.TrimSpace(typed)
	switch {
	case trimmed == "":
		return Spec{}, fault.WithHint(errors.New("the source is empty"), formsHint)
	case strings.HasPrefix(trimmed, "file:"), strings.HasPrefix(trimmed, "git+file:"):
		return checked(parseFileURL(trimmed, workDir))
	case !strings.Contains(typed, "://"):
		spec, err := parsePath(typed, workDir)
		if err == nil || looksLikePath(trimmed) {
			return checked(spec, err)
		}
	}
	return checked(parseRemote(trimmed))
}

// ParseRemote reads the address of a git repository that somebody else wrote,
// as in a catalogue. The result is never a path on this machine.
func ParseRemote(written string) (Spec, error) {
	written = strings.TrimSpace(written)
	if looksLikePath(written) || strings.HasPrefix(strings.TrimPrefix(written, "git+"), "file:") {
		return Spec{}, fmt.Errorf("%q is a local path, not the address of a remote repository", written)
	}
	spec, err := parseRemote(written)
	spec.maybeDownload = false
	return checked(spec, err)
}

// ParseDownload reads an https or http URL that is known to name a file.
func ParseDownload(written string) (Spec, error) {
	address, err := gitwire.ParseURL(strings.TrimSpace(written))
	if err != nil {
		return Spec{}, err
	}
	return checked(downloadSpec(address), nil)
}

func checked(spec Spec, err error) (Spec, error) {
	if err == nil {
		spec.Path = cleanPath(spec.Path)
		if isCommit(spec.Ref) {
			spec.Ref = strings.ToLower(spec.Ref)
		}
		err = spec.Check()
	}
	if err == nil {
		return spec, nil
	}
	return Spec{}, err
}

func looksLikePath(typed string) bool {
	first, _, _ := strings.Cut(typed, "/")
	isDrive := len(first) >= 2 && first[1] == ':' && (len(first) == 2 || first[2] == '\\')
	switch {
	case isDrive, typed != "" && strings.ContainsAny(typed[:1], `./~\`):
		return true
	case strings.ContainsAny(typed, ":@"):
		return false
	}
	return strings.Contains(typed, `\`) || strings.Count(typed, "/") < 2 && isFileName(typed)
}

// isFileName leaves out the endings that a repository or a plugin may have too.
func isFileName(name string) bool {
	switch fileExtension(name) {
	case "", ".plugin", ".skill", ".md", ".json":
		return isDocument(filepath.Base(name))
	}
	return true
}

// parsePath reads a path, which may end in @ref or #ref if it is a folder.
func parsePath(typed, workDir string) (Spec, error) {
	name := filepath.FromSlash(typed)
	if rest, ok := strings.CutPrefix(name, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		if home, err := os.UserHomeDir(); err == nil {
			name = home + rest
		}
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(workDir, name)
	}
	name, err := filepath.Abs(name)
	if err != nil {
		return Spec{}, err
	}
	info, err := os.Stat(name)
	if at := strings.LastIndexAny(typed, "@#"); err != nil && at > 0 && (looksLikePath(typed) || strings.Contains(typed[:at], "/")) {
		if spec, err := parsePath(typed[:at], workDir); err == nil && spec.Kind != File && spec.Ref == "" {
			spec.Kind, spec.Ref = Git, typed[at+1:]
			return spec, nil
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Spec{}, fault.WithHint(fmt.Errorf("`%s` does not exist", typed), "%s",
			text.DidYouMean(filepath.Base(name), namesIn(os.DirFS(filepath.Dir(name)), "."), formsHint))
	case err != nil:
		return Spec{}, fmt.Errorf("`%s`: %w", typed, rootfs.Cause(err))
	case !info.IsDir():
		return Spec{Kind: File, Location: name}, nil
	case gitdir.IsBare(name):
		return Spec{Kind: Git, Location: name}, nil
	}
	return Spec{Kind: Folder, Location: name}, nil
}

func namesIn(fsys fs.FS, dir string) []string {
	entries, _ := fs.ReadDir(fsys, dir) // They only feed a suggestion.
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// parseFileURL reads a repository as git does; anything else is what its path is.
func parseFileURL(typed, workDir string) (Spec, error) {
	_, name, _ := strings.Cut(typed, "file:")
	name, subpath, ref := cutSuffixes(strings.TrimPrefix(name, "//"))
	spec, err := parsePath(filePath(name), workDir)
	if err != nil {
		return Spec{}, err
	}
	if spec.Kind == Folder && (ref != "" || disk.Exists(filepath.Join(spec.Location, ".git"))) {
		spec.Kind = Git
	}
	if ref != "" {
		spec.Ref = ref
	}
	spec.Path = subpath
	return spec, nil
}

// filePath turns what follows file:// into a path.
func filePath(name string) string {
	if rest, ok := strings.CutPrefix(name, "localhost/"); ok {
		name = "/" + rest
	}
	if rest := strings.TrimPrefix(name, "/"); filepath.VolumeName(rest) != "" {
		name = rest
	}
	return filepath.FromSlash(unescape(name))
}

// cutSuffixes takes //subpath and #ref off the path of a URL.
func cutSuffixes(name string) (rest, subpath, ref string) {
	name, ref, _ = strings.Cut(name, "#")
	name, subpath, _ = strings.Cut(name, "//")
	return name, unescape(subpath), unescape(ref)
}

func unescape(s string) string {
	if unescaped, err := url.PathUnescape(s); err == nil {
		return unescaped
	}
	return s
}

func parseRemote(typed string) (Spec, error) {
	forceGit := strings.HasPrefix(typed, "git+")
	if forceGit && strings.Contains(typed, "://") {
		typed = strings.TrimPrefix(typed, "git+")
	}
	first, _, hasSlash := strings.Cut(typed, "/")
	switch {
	case strings.HasPrefix(typed, "github:") && !strings.HasPrefix(typed, "github://"):
		return parseShorthand(strings.TrimPrefix(typed, "github:"))
	case strings.HasPrefix(typed, "gitlab:") && !strings.HasPrefix(typed, "gitlab://"):
		return parseURL("https://gitlab.com/"+strings.TrimPrefix(typed, "gitlab:"), true)
	case gitwire.IsURL(typed):
		return parseURL(typed, forceGit)
	case !hasSlash || strings.Contains(first, "@"):
		return Spec{}, fault.WithHint(fmt.Errorf("`%s` %w", typed, ErrBareName), formsHint)
	case strings.Contains(first, "."): // A host, since an owner's name has no dot.
		return parseURL("https://"+typed, false)
	}
	return parseShorthand(typed)
}

// parseShorthand reads owner/repo[/subpath][@ref].
func parseShorthand(typed string) (Spec, error) {
	name, ref, hasRef := strings.Cut(typed, "#")
	if at := refMark(name); !hasRef && at >= 0 {
		name, ref, hasRef = name[:at], name[at+1:], true
	}
	parts := strings.SplitN(name, "/", 3)
	if len(parts) < 2 || !isGitHubName(parts[0]) || !isGitHubName(parts[1]) {
		return Spec{}, fault.WithHint(fmt.Errorf("`%s` is neither an existing path nor `owner/repo`", typed), formsHint)
	}
	if hasRef && ref == "" {
		return Spec{}, fmt.Errorf("`%s` ends without a branch, tag or commit", typed)
	}
	spec := Spec{Kind: Git, Location: githubURL + parts[0] + "/" + strings.TrimSuffix(parts[1], ".git"), Ref: ref}
	if len(parts) == 3 {
		spec.Path = strings.TrimLeft(parts[2], "/")
	}
	return spec, nil
}

// refMark finds the @ that starts a ref. One that starts a name, as in
// packages/@scope, does not.
func refMark(name string) int {
	for i := 1; i < len(name); i++ {
		if name[i] == '@' && name[i-1] != '/' {
			return i
		}
	}
	return -1
}

func isGitHubName(name string) bool {
	return strings.Trim(name, ".") != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-", r)
	})
}
