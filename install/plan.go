package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// A Plan is one plugin, fetched and converted, ready to be written.
type Plan struct {
	// Name is the folder that it will have.
	Name string
	// Err says why there is nothing to write. Install reports it as a failure.
	Err error
	// IfAbsent leaves alone any package that already has the name.
	IfAbsent bool

	fsys      fs.FS
	converted *convert.Package
	// receipt is nil for a package that is to count as made by hand.
	receipt *Receipt
	// terms is zero unless an update or a restore made the plan.
	terms
	// folder is the source's real path, when it is a working folder.
	folder string
	// checkedOut says that a lockfile is to vouch for files that git checks out.
	checkedOut bool
}

// continues reports whether the plan is a version of the installed plugin.
func (p *Plan) continues(installed *Receipt) bool {
	if p.receipt == nil {
		return false
	}
	// The project that holds a locked folder may itself have moved.
	moved := p.fromLockfile && installed.Locked && installed.Source.Local() && p.receipt.Source.Local() && installed.Entry == p.receipt.Entry
	return p.installed != nil || moved || installed.samePlugin(p.receipt)
}

// isEmbedded reports whether the program itself supplies the package.
func (p *Plan) isEmbedded() bool { return p.receipt != nil && p.receipt.Embedded() }

// isUnpinnedLocal reports whether the files come from this machine, as they stand.
func (p *Plan) isUnpinnedLocal() bool {
	r := p.receipt
	return r != nil && r.Source.Local() && r.Source.Pin == "" && r.Remote.Kind == ""
}

// A request is a candidate and the terms on which it is wanted.
type request struct {
	convert.Candidate
	// as is the name to install under, and remotePin the pin for a remote entry.
	as, remotePin string
}

// Plan fetches and converts candidates, several at once, and returns a plan for
// each. As, if set, is the name to install under in place of the plugin's own.
func (o *Offer) Plan(ctx context.Context, candidates []convert.Candidate, as string) []*Plan {
	requests := make([]request, len(candidates))
	for i, candidate := range candidates {
		requests[i] = request{Candidate: candidate, as: as}
	}
	return o.plan(ctx, requests)
}

func (o *Offer) plan(ctx context.Context, requests []request) []*Plan {
	var local []convert.Candidate
	for _, r := range requests {
		if r.Remote == nil && r.Unavailable == "" {
			local = append(local, r.Candidate)
		}
	}
	fetchErr := convert.Prefetch(o.Tree.FS, local)
	var folder string
	if o.Tree.Spec.Kind == source.Folder && o.Tree.Spec.Pin == "" {
		folder = realPath(o.Tree.Spec.Location)
	}

	plans := make([]*Plan, len(requests))
	workers := runtime.GOMAXPROCS(0)
	if len(local) < len(requests) {
		workers = max(workers, parallel.Network)
	}
	parallel.Limited(workers, len(requests), func(i int) {
		r := requests[i]
		plan := &Plan{Name: cmp.Or(r.as, r.Name)}
		switch {
		case r.Unavailable != "":
			plan.Err = errors.New(r.Unavailable)
		case r.Remote != nil:
			plan.Err = o.planRemote(ctx, plan, r)
		case fetchErr != nil:
			plan.Err = fetchErr
		default:
			plan.folder = folder
			plan.Err = plan.convertTree(ctx, o.Tree, r, Origin{Source: o.Tree.Spec, Entry: r.Name})
		}
		plans[i] = plan
	})
	return plans
}

// planRemote fetches and converts what a catalogue's entry points to.
func (o *Offer) planRemote(ctx context.Context, plan *Plan, r request) error {
	tree, err := o.openRemote(ctx, r.Remote, r.remotePin)
	if err != nil {
		return err
	}
	origin := Origin{Source: o.Tree.Spec, Entry: r.Name, Remote: tree.Spec}
	if origin.Source.Kind == source.Download {
		origin.Listed = r.Listed()
	}
	r.Candidate = r.Fetched(cmp.Or(tree.Spec.Path, "."))
	if err := convert.Prefetch(tree.FS, []convert.Candidate{r.Candidate}); err != nil {
		return err
	}
	return plan.convertTree(ctx, tree, r, origin)
}

func (p *Plan) convertTree(ctx context.Context, tree *source.Tree, r request, origin Origin) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := p.convert(tree.FS, r, &origin); err != nil {
		return err
	}
	if tree.Spec.Pin == "" {
		p.tidyFolder(tree, r.Dir)
	}
	return nil
}

func (p *Plan) convert(fsys fs.FS, r request, origin *Origin) (err error) {
	if p.converted, err = convert.Plan(fsys, r.Candidate, r.as); err != nil {
		return err
	}
	p.fsys, p.Name = fsys, p.converted.Name
	if origin != nil {
		p.receipt = &Receipt{Name: p.Name, Origin: *origin, Root: r.Dir, Layout: p.converted.Layout, Holds: p.converted.Holds}
	}
	return nil
}

// PlanEmbedded plans a package that the program itself supplies, such as its
// built-in skills. It gets a receipt, so that edits are known, but no source.
func PlanEmbedded(fsys fs.FS) *Plan { return planFS(fsys, &Origin{}) }

// PlanHandMade plans a package that is the user's own from then on. It gets no
// receipt, and so is never updated or pruned.
func PlanHandMade(fsys fs.FS) *Plan { return planFS(fsys, nil) }

func planFS(fsys fs.FS, origin *Origin) *Plan {
	plan := &Plan{}
	switch listing, err := convert.Detect(fsys, ".", "plugin"); {
	case err != nil:
		plan.Err = err
	case len(listing.Candidates) != 1:
		plan.Err = fmt.Errorf("there are %d plugins, not one", len(listing.Candidates))
	default:
		plan.Err = plan.convert(fsys, request{Candidate: listing.Candidates[0]}, origin)
	}
	return plan
}

// Matches reports whether the package in dir was installed from these very files.
func (p *Plan) Matches(ctx context.Context, dir string) (bool, error) {
	receipt, err := ReadReceipt(dir)
	if err = cmp.Or(p.Err, err); err != nil || receipt == nil {
		return false, err
	}
	rendered, err := p.render(ctx, "")
	return err == nil && rendered.digest == receipt.Digest, err
}
