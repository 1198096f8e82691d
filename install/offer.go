package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
)

// An Offer is the plugins that one source holds or lists. It is usable until its
// Fetcher is closed.
type Offer struct {
	*convert.Listing
	// Tree is the source, pinned.
	Tree    *source.Tree
	fetcher *source.Fetcher
}

// ErrNotOffered is in the chain of the error for a name that a source lacks.
var ErrNotOffered = errors.New("has no plugin named")

// Browse opens a source and finds its plugins, fetching as little as it can. Naming
// the plugins that are likely to be installed next can save a round trip: see
// [convert.Anticipate].
func Browse(ctx context.Context, fetcher *source.Fetcher, spec source.Spec, likely ...string) (*Offer, error) {
	tree, err := fetcher.Open(ctx, spec)
	if err != nil {
		return nil, err
	}
	at := cmp.Or(tree.Spec.Path, ".")
	if !fetcher.Offline {
		// A guess that was too large says nothing about what is really wanted.
		if err := convert.Anticipate(tree.FS, at, likely); err != nil && !errors.Is(err, limits.ErrExceeded) {
			return nil, fmt.Errorf("%s: %w", tree.Spec, err)
		}
	}
	listing, err := convert.Detect(tree.FS, at, tree.Name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tree.Spec, err)
	}
	return &Offer{listing, tree, fetcher}, nil
}

// Describe fills in what only the candidates' own manifests say. A list for
// people needs that; an install by name does not.
func (o *Offer) Describe() error { return convert.Describe(o.Tree.FS, o.Candidates) }

// Find returns the candidate of that name, following the catalogue's renames.
func (o *Offer) Find(name string) (convert.Candidate, error) {
	current := name
	for range len(o.Renames) + 1 {
		if i := slices.IndexFunc(o.Candidates, func(c convert.Candidate) bool { return c.Name == current }); i >= 0 {
			return o.Candidates[i], nil
		}
		current = o.Renames[current]
	}
	names := make([]string, len(o.Candidates))
	for i, candidate := range o.Candidates {
		names[i] = candidate.Name
		if strings.EqualFold(candidate.Name, name) {
			return candidate, nil
		}
	}
	return convert.Candidate{}, fault.WithHint(fmt.Errorf("`%s` %w `%s`", o.Tree.Spec, ErrNotOffered, name),
		"%s", text.DidYouMean(name, names, "`agentpkg install --list` shows what it has"))
}

// remoteSpec returns the source that a catalogue's entry points to. It is never
// a path on this machine.
func remoteSpec(remote *convert.Remote) (spec source.Spec, err error) {
	parse := source.ParseRemote
	if remote.Archive {
		parse = source.ParseDownload
	}
	if spec, err = parse(remote.URL); err != nil {
		return spec, err
	}
	if remote.SHA256 != "" {
		spec.Pin = "sha256:" + remote.SHA256
	}
	// The ref may be gone, so an entry's commit stands in for it.
	spec.Ref, spec.Path = cmp.Or(remote.Commit, remote.Ref, spec.Ref), cmp.Or(remote.Path, spec.Path)
	return spec, nil
}

// openRemote fetches what an entry points to, at pin if that is given.
func (o *Offer) openRemote(ctx context.Context, remote *convert.Remote, pin string) (*source.Tree, error) {
	spec, err := remoteSpec(remote)
	if err != nil {
		return nil, err
	}
	spec.Pin = cmp.Or(pin, spec.Pin)
	return o.fetcher.Open(ctx, spec)
}
