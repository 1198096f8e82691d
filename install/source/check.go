package source

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/agentpkg/agentpkg/install/source/internal/gitwire"
	"github.com/agentpkg/agentpkg/internal/limits"
)

// Check refuses a Spec that Parse could not have made, such as one from a
// crafted lockfile. Whether a local source is acceptable is the caller's
// decision, and so is the folder that a relative Location starts from.
func (s Spec) Check() error {
	switch {
	case !slices.Contains([]Kind{Git, Folder, File, Download}, s.Kind):
		return fmt.Errorf("unknown kind of source %q", s.Kind)
	case s.Location == "":
		return errors.New("the source has no location")
	case strings.ContainsFunc(s.Location, unicode.IsControl):
		return errors.New("the source's location holds a control character")
	case s.Ref != "" && (s.Kind == File || s.Kind == Download):
		return fmt.Errorf("`%s` is not a git repository, so it has no ref %q", s.Location, s.Ref)
	}
	for _, err := range []error{s.checkLocation(), checkRef(s.Ref), checkPath(s.Path), checkPath(s.refAndPath), s.checkPin()} {
		if err != nil {
			return err
		}
	}
	return nil
}

func (s Spec) checkLocation() error {
	if s.Local() {
		return nil
	}
	remote, err := gitwire.ParseURL(s.Location)
	if err != nil {
		return err
	}
	if s.Kind == Download && !remote.IsHTTP() {
		return fmt.Errorf("a download needs an https or http URL, not %s", remote.Scheme)
	}
	if _, hasPassword := remote.User.Password(); hasPassword || remote.IsHTTP() && remote.User != nil {
		return errors.New("the source's location holds credentials")
	}
	return nil
}

func checkRef(ref string) error {
	if strings.HasPrefix(ref, "-") || strings.Contains(ref, "..") || strings.ContainsAny(ref, ` ~^:?*[\`) ||
		strings.ContainsFunc(ref, unicode.IsControl) || len(ref) > int(limits.PathBytes.Max) {
		return fmt.Errorf("%q is not a valid branch, tag or commit", ref)
	}
	return nil
}

func checkPath(name string) error {
	name = cleanPath(name)
	if name == "" {
		return nil
	}
	if !fs.ValidPath(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.HasPrefix(name[1:], ":/") {
		return fmt.Errorf("the path %q does not lie inside the source", name)
	}
	if err := limits.CheckPath(name); err != nil {
		return fmt.Errorf("the source's path is %w", err)
	}
	return nil
}

func (s Spec) checkPin() error {
	digest, isDigest := strings.CutPrefix(s.Pin, digestPrefix)
	switch {
	case s.Pin == "":
	case s.Kind == File || s.Kind == Download:
		if !isDigest || len(digest) != 64 || !isHex(digest) {
			return fmt.Errorf("the pin %q is not `sha256:` and 64 hex digits", s.Pin)
		}
	case !isAbbreviation(s.Pin):
		return fmt.Errorf("the pin %q is not a commit", s.Pin)
	}
	return nil
}
