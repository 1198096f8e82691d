package install

import (
	"context"
	"slices"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// A job is one plugin to be fetched again from a known origin.
type job struct {
	*change
	terms
	// origin is where to look. Its pins are the ones wanted, or empty for the newest.
	origin Origin
	plan   *Plan
}

// terms are what an update or a restore adds to a plain install.
type terms struct {
	// installed is the receipt that the origin was taken from, if it was.
	installed *Receipt
	// fromLockfile says that the origin is a lockfile's entry.
	fromLockfile bool
	// digest, if set, is what a lockfile says that the source files must sum to.
	digest string
	// edits is the least that becomes of local edits, whatever the batch's policy.
	edits Policy
}

// refetch plans and stages the jobs, browsing each source once.
func (t *transaction) refetch(ctx context.Context, fetcher *source.Fetcher, jobs []*job) {
	var groups [][]*job
	index := map[source.Spec]int{}
	for _, j := range jobs {
		i, seen := index[j.origin.Source]
		if !seen {
			i = len(groups)
			index[j.origin.Source] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], j)
	}
	parallel.Limited(parallel.Network, len(groups), func(i int) { planGroup(ctx, fetcher, groups[i]) })
	parallel.Each(len(jobs), func(i int) {
		if j := jobs[i]; j.Outcome == "" {
			t.stageOne(ctx, j.plan, j.change)
			j.plan = nil
		}
	})
}

// planGroup gives each job of one source a plan or an outcome.
func planGroup(ctx context.Context, fetcher *source.Fetcher, jobs []*job) {
	// An unchanged pin proves unchanged content.
	parallel.Limited(parallel.Network, len(jobs), func(i int) {
		if same, err := jobs[i].pinsHold(ctx, fetcher); err != nil {
			jobs[i].fail(Unreachable, err)
		} else if same {
			jobs[i].Outcome = Current
		}
	})
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.Outcome != "" })
	if len(jobs) == 0 {
		return
	}

	offer, err := browseAgain(ctx, fetcher, jobs)
	if err != nil {
		for _, j := range jobs {
			j.fail(Unreachable, err)
		}
		return
	}
	var requests []request
	var wanted []*job
	successor := offer.successors()
	for _, j := range jobs {
		if candidate, err := successor(j); err != nil {
			j.fail(Unreachable, err)
		} else {
			requests = append(requests, request{candidate, j.Name, j.origin.Remote.Pin})
			wanted = append(wanted, j)
		}
	}
	if len(wanted) == 0 {
		return
	}
	for i, plan := range offer.plan(ctx, requests) {
		j := wanted[i]
		j.plan, plan.terms = plan, j.terms
		if plan.Err != nil {
			j.fail(Unreachable, plan.Err)
		}
	}
}

// browseAgain opens the jobs' source. A pinned catalogue whose entries were all
// kept is not fetched: it may have changed, and is not needed.
func browseAgain(ctx context.Context, fetcher *source.Fetcher, jobs []*job) (*Offer, error) {
	spec := jobs[0].origin.Source
	if spec.Pin == "" || slices.ContainsFunc(jobs, func(j *job) bool { return j.origin.Listed == "" }) {
		var likely []string
		for _, j := range jobs {
			if j.origin.Remote.Kind == "" {
				likely = append(likely, j.origin.Entry, convert.SolePlugin)
			}
		}
		return Browse(ctx, fetcher, spec, likely...)
	}
	offer := &Offer{&convert.Listing{Catalogue: true}, &source.Tree{Spec: spec}, fetcher}
	for _, j := range jobs {
		remote := j.origin.Remote
		candidate, err := convert.Relist(j.origin.Entry, j.origin.Listed,
			convert.Remote{Archive: remote.Kind != source.Git, URL: remote.Location, Ref: remote.Ref, Path: remote.Path})
		if err != nil {
			return nil, err
		}
		offer.Candidates = append(offer.Candidates, candidate)
	}
	return offer, nil
}

// pinsHold reports whether the source, and any that it points to, is still at
// the pin that was installed. A folder has no pin, and so never is.
func (j *job) pinsHold(ctx context.Context, fetcher *source.Fetcher) (bool, error) {
	if j.installed == nil || j.installed.Source.Pin == "" {
		return false, nil
	}
	pin, err := fetcher.Resolve(ctx, j.origin.Source)
	if err != nil || pin != j.installed.Source.Pin {
		return false, err
	}
	if j.origin.Remote.Kind != source.Git {
		// Only the catalogue knows whether it pins an archive.
		return j.origin.Remote.Kind == "", nil
	}
	pin, err = fetcher.Resolve(ctx, j.origin.Remote)
	return pin == j.installed.Remote.Pin, err
}

// successors tells what each installed plugin has become. A catalogue knows it by
// name. Without one it is known by its folder, since names change and can clash.
func (o *Offer) successors() func(*job) (convert.Candidate, error) {
	byName, byDir := map[string]int{}, map[string]int{}
	for i, c := range slices.Backward(o.Candidates) {
		byName[c.Name], byDir[c.Dir] = i, i
	}
	return func(j *job) (convert.Candidate, error) {
		if !o.Catalogue && j.installed != nil {
			if i, found := byDir[j.installed.Root]; found {
				return o.Candidates[i], nil
			}
		}
		if i, found := byName[j.origin.Entry]; found {
			return o.Candidates[i], nil
		}
		return o.Find(j.origin.Entry)
	}
}
