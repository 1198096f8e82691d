package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/schemas"
)

// sourceFlags say where in a source to look.
type sourceFlags struct {
	ref, path string
	offline   bool
}

func (f *sourceFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.ref, "ref", "", "use the branch, tag or commit `REF`")
	cmd.Flags().StringVar(&f.path, "path", "", "look only in the folder `DIR` of the source")
	cmd.Flags().BoolVar(&f.offline, "offline", false, "use only what is in the cache")
}

func (f *sourceFlags) apply(spec source.Spec) source.Spec {
	spec.Ref, spec.Path = cmp.Or(f.ref, spec.Ref), cmp.Or(f.path, spec.Path)
	return spec
}

// choiceFlags say which of a source's plugins are wanted, for install and convert.
type choiceFlags struct {
	sourceFlags
	pick           []string
	all, localOnly bool
	// list says that none is wanted yet.
	list bool
	as   string
}

func (f *choiceFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.pick, "pick", nil, "take the plugin `NAME` from a source that has several (repeats)")
	cmd.Flags().BoolVar(&f.all, "all", false, "take every plugin that the source has")
	cmd.Flags().BoolVar(&f.localOnly, "local-only", false, "leave out a marketplace's entries that lie in other sources")
	cmd.Flags().StringVar(&f.as, "as", "", "give the plugin the name `NAME`")
	f.sourceFlags.register(cmd)
}

func (f *choiceFlags) check(sources []string) error {
	switch {
	case f.all && len(f.pick) > 0:
		return usagef("`--all` and `--pick` cannot be used together")
	case f.as != "" && (len(sources) > 1 || len(f.pick) > 1):
		return errOneName
	case f.as != "" && !manifest.ValidName(f.as):
		return fault.WithHint(usagef("`%s` is not a valid plugin name", f.as), "use lower-case letters, digits and hyphens, such as `%s`", cmp.Or(manifest.Slug(f.as), "my-plugin"))
	}
	return nil
}

// likely returns the names that will be installed, as far as they are known in advance.
func (f *choiceFlags) likely(entry string) []string {
	switch {
	case entry != "":
		return []string{entry}
	case f.list:
		return nil
	case f.all:
		return []string{convert.EveryPlugin}
	case len(f.pick) == 0:
		return []string{convert.SolePlugin}
	}
	return f.pick
}

var errOneName = usageError{errors.New("`--as` names one plugin, but there are several")}

// fetcher returns a fetcher that shows its progress on a terminal.
func (c *cli) fetcher(offline bool) *source.Fetcher {
	fetcher := c.app.Fetcher(offline)
	fetcher.Progress = func(p source.Progress) {
		c.ui.Progressf("Fetching %s %s", p.Source, ui.Dim(fmt.Sprintf("%.1f MB", float64(p.Bytes)/1e6)))
	}
	return fetcher
}

// An opened source is one argument of install or convert.
type opened struct {
	*install.Offer
	// entry is set when the argument named one plugin of a saved marketplace.
	entry string
	err   error
}

func (c *cli) open(ctx context.Context, fetcher *source.Fetcher, flags *choiceFlags, typed []string) []opened {
	sources := make([]opened, len(typed))
	parallel.Limited(parallel.Network, len(typed), func(i int) {
		s := &sources[i]
		var spec source.Spec
		if spec, s.entry, s.err = c.app.Locate(ctx, fetcher, typed[i]); s.err == nil {
			c.ui.Progressf("Reading %s", spec)
			s.Offer, s.err = install.Browse(ctx, fetcher, flags.apply(spec), flags.likely(s.entry)...)
		}
		if s.err == nil && flags.localOnly {
			s.Candidates = slices.DeleteFunc(s.Candidates, func(c convert.Candidate) bool { return c.Remote != nil })
		}
	})
	return sources
}

// plan turns sources into plans by the flags, or else by asking. A source or a
// name that fails is among the errors, and the rest go on.
func (c *cli) plan(ctx context.Context, flags *choiceFlags, sources []opened, installed []string) (plans []*install.Plan, failures []error, err error) {
	chosen := make([][]convert.Candidate, len(sources))
	for i, s := range sources {
		if s.err == nil {
			chosen[i], s.err = c.choose(ctx, flags, s, installed)
		}
		if _, wrongUsage := errors.AsType[usageError](s.err); wrongUsage || errors.Is(s.err, ui.ErrCancelled) {
			return nil, nil, s.err
		}
		if s.err != nil {
			failures = append(failures, s.err)
		}
		if flags.as != "" && len(chosen[i]) > 1 {
			return nil, nil, errOneName
		}
	}
	planned := make([][]*install.Plan, len(sources))
	parallel.Limited(parallel.Network, len(sources), func(i int) {
		if len(chosen[i]) > 0 {
			c.ui.Progressf("Preparing %s", text.Count(len(chosen[i]), "plugin"))
			planned[i] = sources[i].Plan(ctx, chosen[i], flags.as)
		}
	})
	return slices.Concat(planned...), failures, nil
}

func (c *cli) choose(ctx context.Context, flags *choiceFlags, s opened, installed []string) (chosen []convert.Candidate, err error) {
	switch {
	case s.entry != "":
		return findAll(s.Offer, []string{s.entry})
	case len(s.Candidates) == 0:
		return nil, fault.WithHint(fmt.Errorf("every plugin of `%s` lies in another source", s.Tree.Spec), "leave out `--local-only`")
	case len(flags.pick) > 0:
		return findAll(s.Offer, flags.pick)
	case len(s.Candidates) == 1:
		return s.Candidates, nil
	case flags.all:
		c.printCatalogueFaults(s.Offer)
		for _, candidate := range s.Candidates {
			if candidate.Unavailable != "" {
				c.ui.Warnf("skipped `%s`: %s", candidate.Name, candidate.Unavailable)
			} else {
				chosen = append(chosen, candidate)
			}
		}
		return chosen, nil
	case c.ui.Interactive():
		return c.pick(ctx, s.Offer, installed)
	}
	return nil, fault.WithHint(usagef("`%s` has %d plugins, and there is no terminal to pick from", s.Tree.Spec, len(s.Candidates)),
		"pass `--pick NAME` or `--all`; `--list` shows the names")
}

func findAll(offer *install.Offer, names []string) (found []convert.Candidate, err error) {
	var missing []error
	for _, name := range names {
		if candidate, err := offer.Find(name); err != nil {
			missing = append(missing, err)
		} else if !slices.ContainsFunc(found, func(c convert.Candidate) bool { return c.Name == candidate.Name }) {
			found = append(found, candidate)
		}
	}
	return found, errors.Join(missing...)
}

func (c *cli) pick(ctx context.Context, offer *install.Offer, installed []string) ([]convert.Candidate, error) {
	if err := offer.Describe(); err != nil {
		return nil, err
	}
	choices := make([]ui.Choice, len(offer.Candidates))
	for i, candidate := range offer.Candidates {
		choices[i] = ui.Choice{Name: candidate.Name, Description: cmp.Or(candidate.Unavailable, candidate.Description), Disabled: candidate.Unavailable != ""}
		if slices.Contains(installed, candidate.Name) {
			choices[i].Note = "installed"
		}
	}
	picked, err := c.ui.Pick(ctx, "Pick plugins from "+cmp.Or(offer.Name, offer.Tree.Name), choices)
	chosen := make([]convert.Candidate, len(picked))
	for i, index := range picked {
		chosen[i] = offer.Candidates[index]
	}
	return chosen, err
}

func (c *cli) printCatalogueFaults(offer *install.Offer) {
	for _, d := range offer.Diagnostics {
		// What could be read is on offer, so nothing has failed.
		d.Severity = schemas.Warning
		c.ui.Err.Diagnostic("", d)
	}
}
