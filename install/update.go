package install

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// A job is one plugin to be fetched again from a known origin.
type job struct {
	*change
	// origin is where to look. Its pins are the ones wanted, or empty for the newest.
	origin Origin
	// installed is the receipt that origin was taken from, if it was.
	installed *Receipt
	// digest is what a lockfile demands, or "".
	digest string
	plan   *Plan
}

// Update brings the named plugins, or all that have a source, to what their
// sources hold now. Content decides what is new, never a version. Each
// repository is asked once, and different ones at the same time.
func (s *Store) Update(ctx context.Context, fetcher *source.Fetcher, names []string, options Options) ([]Result, error) {
	return s.run(ctx, options, func(t *transaction) ([]change, error) {
		known, err := t.knownNames()
		if err != nil {
			return nil, err
		}
		named := len(names) > 0
		if names = slices.Compact(slices.Sorted(slices.Values(names))); !named {
			names = known
		}
		changes, jobs := make([]change, len(names)), make([]*job, len(names))
		parallel.Each(len(names), func(i int) {
			changes[i].Name = names[i]
			if _, found := slices.BinarySearch(known, names[i]); !found {
				changes[i].fail(Failed, NotInstalled(names[i], known))
				return
			}
			jobs[i] = t.updateJob(&changes[i])
		})
		t.refetch(ctx, fetcher, slices.DeleteFunc(jobs, func(j *job) bool { return j == nil }))
		return slices.DeleteFunc(changes, func(c change) bool { return c.Outcome == Skipped && !named }), nil
	})
}

// knownNames lists what is installed or locked, sorted.
func (t *transaction) knownNames() ([]string, error) {
	names, err := t.Names()
	if t.locked != nil {
		names = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(t.locked.Plugins)))))
	}
	return names, err
}

// updateJob returns nil when the change's outcome is already settled.
func (t *transaction) updateJob(c *change) *job {
	receipt, err := ReadReceipt(t.Path(c.Name))
	if err != nil {
		c.fail(Failed, err)
		return nil
	}
	c.Receipt = receipt
	j := &job{change: c, installed: receipt}
	entry, listed := t.lockEntry(c.Name)
	switch {
	case receipt == nil && exists(t.Path(c.Name)), receipt != nil && receipt.Embedded():
		c.Outcome = Skipped
		return nil
	case listed:
		// In a project the lockfile is the authority: a teammate may have changed it.
		if j.origin, err = entry.origin(t.project()); err != nil {
			c.fail(Unreachable, err)
			return nil
		}
		if !entry.matches(receipt, t.project()) {
			j.installed = nil
		}
	case t.locked != nil:
		// A receipt that the lockfile does not vouch for may have come with the clone.
		c.fail(Unreachable, fault.WithHint(errors.New("it is not in the lockfile"), "update it with `agentpkg install --project %s`", receipt.Origin))
		return nil
	default:
		j.origin = receipt.Origin
	}
	j.origin.Source.Pin, j.origin.Remote.Pin = "", ""
	return j
}

func (t *transaction) lockEntry(name string) (lockEntry, bool) {
	if t.locked == nil {
		return lockEntry{}, false
	}
	entry, listed := t.locked.Plugins[name]
	return entry, listed
}

// refetch plans and stages the jobs, browsing each source once.
func (t *transaction) refetch(ctx context.Context, fetcher *source.Fetcher, jobs []*job) {
	var groups [][]*job
	index := map[source.Spec]int{}
	for _, j := range jobs {
		i, seen := index[j.origin.Source]
		if !seen {
			i, index[j.origin.Source], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], j)
	}
	parallel.Limited(parallel.Network, len(groups), func(i int) { t.planGroup(ctx, fetcher, groups[i]) })
	parallel.Each(len(jobs), func(i int) {
		if j := jobs[i]; j.Outcome == "" {
			t.stageOne(ctx, j.plan, j.change)
		}
	})
}

// planGroup gives each job of one source a plan or an outcome.
func (t *transaction) planGroup(ctx context.Context, fetcher *source.Fetcher, jobs []*job) {
	// An unchanged pin proves unchanged content.
	parallel.Limited(parallel.Network, len(jobs), func(i int) {
		if same, err := jobs[i].pinsHold(ctx, fetcher); err != nil {
			jobs[i].fail(Unreachable, err)
		} else if same {
			jobs[i].Outcome = Current
		}
	})
	if jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.Outcome != "" }); len(jobs) == 0 {
		return
	}

	offer, err := Browse(ctx, fetcher, jobs[0].origin.Source)
	var requests []request
	var wanted []*job
	for _, j := range jobs {
		if err != nil {
			j.fail(Unreachable, err)
		} else if candidate, err := offer.successor(j.origin.Entry); err != nil {
			j.fail(Unreachable, err)
		} else {
			requests, wanted = append(requests, request{candidate, j.Name, j.origin.Remote.Pin}), append(wanted, j)
		}
	}
	if len(wanted) == 0 {
		return
	}
	for i, plan := range offer.plan(ctx, requests) {
		j := wanted[i]
		j.plan = plan
		plan.digest, plan.isUpdate, plan.fromLockfile = j.digest, j.installed != nil, t.locked != nil
		if plan.Err != nil {
			j.fail(Unreachable, plan.Err)
		}
	}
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

// successor returns what an installed entry has become. A source that is just
// one plugin is still that plugin when it changes its name.
func (o *Offer) successor(entry string) (convert.Candidate, error) {
	candidate, err := o.Find(entry)
	if err != nil && !o.Catalogue && len(o.Candidates) == 1 && o.Candidates[0].Dir == cmp.Or(o.Tree.Spec.Path, ".") {
		return o.Candidates[0], nil
	}
	return candidate, err
}
