package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/install/source/internal/gitwire"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/text"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

// A revision is what a ref turned out to mean.
type revision struct {
	ref    string // as it is to be recorded: an abbreviated commit in full
	path   string // what was left over, when the ref came with a path
	commit string
	branch string // the default branch, when the ref is empty
}

// resolve sets a Spec's pin, and parts its ref from its path. A Ref or Path that
// the caller set beats the one in a tree URL.
func (r *repository) resolve(ctx context.Context, spec Spec) (_ Spec, branch string, err error) {
	if whole := spec.refAndPath; whole != "" {
		found := revision{ref: spec.Ref}
		if rest, ok := strings.CutPrefix(whole+"/", spec.Ref+"/"); ok {
			found.path = rest
		} else if found, err = r.revision(ctx, Spec{refAndPath: whole}); err != nil {
			return Spec{}, "", err
		} else if spec.Ref == "" && spec.Pin == "" {
			spec.Pin = found.commit
		}
		spec.Ref, spec.Path, spec.refAndPath = cmp.Or(spec.Ref, found.ref), cmp.Or(spec.Path, cleanPath(found.path)), ""
	}
	if spec.Pin != "" {
		spec.Pin, err = r.expand(ctx, spec.Pin)
		return spec, "", err
	}
	found, err := r.revision(ctx, Spec{Ref: spec.Ref})
	spec.Ref, spec.Pin = found.ref, found.commit
	return spec, found.branch, err
}

func (r *repository) revision(ctx context.Context, asked Spec) (revision, error) {
	if isCommit(asked.Ref) {
		return revision{ref: strings.ToLower(asked.Ref), commit: strings.ToLower(asked.Ref)}, nil
	}
	return r.revisions.get(ctx, asked, func() (revision, error) {
		if asked.refAndPath == "" && (asked.Ref == "" || asked.Ref == "HEAD") {
			return r.defaultRevision(ctx)
		}
		// Every way to cut the text into a ref and a path, the longest ref first.
		readings := []revision{{ref: cmp.Or(asked.refAndPath, asked.Ref)}}
		for i, c := range slices.Backward([]byte(asked.refAndPath)) {
			if c == '/' {
				readings = append(readings, revision{ref: asked.refAndPath[:i], path: asked.refAndPath[i+1:]})
			}
		}
		return r.firstReading(ctx, readings)
	})
}

func fullNames(ref string) []string {
	if strings.HasPrefix(ref, "refs/") {
		return []string{ref}
	}
	return []string{branchPrefix + ref, tagPrefix + ref, "refs/" + ref, "refs/remotes/" + ref}
}

func (r *repository) firstReading(ctx context.Context, readings []revision) (revision, error) {
	var names []string
	for _, reading := range readings {
		names = append(names, fullNames(reading.ref)...)
	}
	refs, err := r.refs(ctx, names)
	if err != nil {
		return revision{}, err
	}
	for _, reading := range readings {
		for _, name := range fullNames(reading.ref) {
			if id := refs.Commits[name]; id != "" {
				reading.commit, err = r.peel(ctx, id)
				return reading, err
			}
		}
	}
	shortest := readings[len(readings)-1]
	if !isAbbreviation(shortest.ref) {
		return revision{}, r.noSuchRef(ctx, shortest.ref)
	}
	shortest.commit, err = r.expand(ctx, strings.ToLower(shortest.ref))
	shortest.ref = shortest.commit
	return shortest, err
}

func (r *repository) defaultRevision(ctx context.Context) (revision, error) {
	refs, err := r.refs(ctx, []string{"HEAD"})
	if commit := refs.Commits["HEAD"]; err != nil || commit != "" {
		return revision{commit: commit, branch: strings.TrimPrefix(refs.Head, branchPrefix)}, err
	}
	// HEAD names a branch that nobody pushed, as after `git init --bare`.
	if refs, err = r.refs(ctx, []string{branchPrefix}); err != nil {
		return revision{}, err
	}
	branches := shortNames(refs, branchPrefix)
	switch len(branches) {
	case 0:
		return revision{}, errors.New("the repository is empty: it has no branch")
	case 1:
		return revision{commit: refs.Commits[branchPrefix+branches[0]], branch: branches[0]}, nil
	}
	return revision{}, fault.WithHint(errors.New("the repository has no default branch"), "choose one with `--ref`, such as `%s`", branches[0])
}

// expand turns an abbreviated commit into a full one.
func (r *repository) expand(ctx context.Context, prefix string) (string, error) {
	if isCommit(prefix) {
		return prefix, nil
	}
	commits, err := r.commits(ctx, prefix)
	slices.Sort(commits)
	commits = slices.Compact(commits)
	switch {
	case err != nil:
		return "", err
	case len(commits) == 0:
		return "", noSuchCommit(prefix)
	case len(commits) > 1:
		return "", fault.WithHint(fmt.Errorf("`%s` could mean %d commits", prefix, len(commits)), "give the commit in full")
	}
	return commits[0], nil
}

func (r *repository) noSuchRef(ctx context.Context, ref string) error {
	refs, err := r.refs(ctx, []string{branchPrefix, tagPrefix})
	if errors.Is(err, ErrOffline) {
		return err
	}
	names := append(shortNames(refs, branchPrefix), shortNames(refs, tagPrefix)...)
	hint := "the repository has no branches or tags"
	if len(names) > 0 {
		hint = text.DidYouMean(ref, names, "choose another with `--ref`, such as "+text.Literals(names[:min(len(names), 5)], "or"))
	}
	return fault.WithHint(fmt.Errorf("the ref `%s` was not found: no branch or tag has that name", ref), "%s", hint)
}

func shortNames(refs gitwire.Refs, prefix string) []string {
	var names []string
	for name := range refs.Commits {
		if short, ok := strings.CutPrefix(name, prefix); ok && checkRef(short) == nil {
			names = append(names, short)
		}
	}
	slices.Sort(names)
	return names
}
