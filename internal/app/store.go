package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/builtins"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/manifest"
)

// ErrNoProject is the answer to a project command in the home folder.
var ErrNoProject = errors.New("this folder cannot be a project, because it is or holds your home folder")

// Store returns a scope's plugins folder.
func (a *App) Store(scope paths.Scope) (*install.Store, error) {
	store := &install.Store{Dir: a.Paths.Plugins(scope), BackupDir: a.Paths.Backup(), Waiting: a.Waiting}
	if scope == paths.Project {
		if a.Paths.Project == "" {
			return nil, fault.WithHint(ErrNoProject, "change to the project's folder first")
		}
		store.Lockfile, store.VouchDir = a.Paths.Lockfile(), a.Paths.Vouchers()
	}
	return store, nil
}

// HasLockfile reports whether this is a project that pins plugins.
func (a *App) HasLockfile() bool {
	return a.Paths.Project != "" && disk.Exists(a.Paths.Lockfile())
}

// Fetcher returns a fetcher for one command. Close it afterwards.
func (a *App) Fetcher(offline bool) *source.Fetcher {
	return &source.Fetcher{CacheDir: a.Paths.Cache("sources"), Offline: offline}
}

// Recover clears up after a command that was killed, in either scope.
func (a *App) Recover() error {
	var errs []error
	for _, scope := range []paths.Scope{paths.User, paths.Project} {
		if store, err := a.Store(scope); err == nil {
			errs = append(errs, store.Recover())
		}
	}
	return errors.Join(errs...)
}

// Install writes plans to a scope. Plans that claim one of our own names fail.
func (a *App) Install(ctx context.Context, scope paths.Scope, plans []*install.Plan, options install.Options) ([]install.Result, error) {
	for _, plan := range plans {
		if plan.Err == nil && builtins.Reserved(plan.Name) {
			plan.Err = fault.WithHint(errors.New("this name is reserved"), "pass `--as NAME` to give it another")
		}
	}
	return a.change(ctx, scope, options, func(store *install.Store) ([]install.Result, error) {
		// The first install brings the built-ins along, and shares its sync with them.
		all := plans
		writes := !options.DryRun && slices.ContainsFunc(plans, func(p *install.Plan) bool { return p.Err == nil })
		if writes && scope == paths.User {
			all = slices.Concat(plans, a.missingSeeds())
		}
		results, err := store.Install(ctx, all, options)
		return results[:min(len(results), len(plans))], err
	})
}

// InstallFiles writes a package that is the user's own from then on. Without
// replace, a package of that name gives an *install.TakenError.
func (a *App) InstallFiles(ctx context.Context, scope paths.Scope, name string, files map[string][]byte, replace bool) (install.Result, error) {
	plan := install.PlanHandMade(filesFS(files))
	if plan.Err == nil && plan.Name != name {
		return install.Result{}, fmt.Errorf("its %s names the package `%s`, not `%s`", manifest.File, plan.Name, name)
	}
	results, err := a.Install(ctx, scope, []*install.Plan{plan}, install.Options{Replace: replace})
	if len(results) == 0 {
		return install.Result{}, err
	}
	return results[0], cmp.Or(results[0].Err, err)
}

func filesFS(files map[string][]byte) fs.FS {
	fsys := fstest.MapFS{}
	for name, data := range files {
		fsys[name] = &fstest.MapFile{Data: data}
	}
	return fsys
}

// Update brings a scope's named plugins, or all of them, up to date.
func (a *App) Update(ctx context.Context, scope paths.Scope, fetcher *source.Fetcher, names []string, options install.Options) ([]install.Result, error) {
	return a.change(ctx, scope, options, func(store *install.Store) ([]install.Result, error) {
		return store.Update(ctx, fetcher, names, options)
	})
}

// Restore makes the project hold what its lockfile pins.
func (a *App) Restore(ctx context.Context, fetcher *source.Fetcher, options install.Options) ([]install.Result, error) {
	return a.change(ctx, paths.Project, options, func(store *install.Store) ([]install.Result, error) {
		return store.Restore(ctx, fetcher, options)
	})
}

// Remove takes plugins out of a scope. Purge also deletes their data, even that
// of a plugin which was removed earlier.
func (a *App) Remove(ctx context.Context, scope paths.Scope, names []string, purge bool, options install.Options) ([]install.Result, error) {
	return a.change(ctx, scope, options, func(store *install.Store) ([]install.Result, error) {
		removable := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == builtins.Name && scope == paths.User })
		results, err := store.Remove(ctx, removable, options)
		for i := range results {
			r := &results[i]
			r.Err = a.orSkill(r.Name, r.Err)
			if purge && manifest.ValidName(r.Name) {
				a.purge(scope, r, options.DryRun)
			}
		}
		if len(removable) < len(names) {
			results = append(results, install.Result{Name: builtins.Name, Outcome: install.Failed, Err: fault.WithHint(
				errors.New("the built-in skills cannot be removed"), "run `agentpkg disable %s` to switch them off", builtins.Name)})
		}
		return results, err
	})
}

func (a *App) purge(scope paths.Scope, r *install.Result, dryRun bool) {
	data := a.Paths.Data(scope, r.Name)
	gone := r.Err == nil || errors.Is(r.Err, install.ErrNotInstalled)
	if !gone || !disk.Exists(data) {
		return
	}
	r.Outcome, r.Err = install.Removed, nil
	if dryRun {
		return
	}
	if err := disk.RemoveTree(data); err != nil {
		r.Outcome, r.Err = install.Failed, fmt.Errorf("deleting its data: %w", err)
	}
}

// change runs one write to a scope's store, and keeps the rest in step with it.
func (a *App) change(ctx context.Context, scope paths.Scope, options install.Options, write func(*install.Store) ([]install.Result, error)) ([]install.Result, error) {
	store, err := a.Store(scope)
	if err != nil {
		return nil, err
	}
	results, err := write(store)
	for i, r := range results {
		if errors.Is(r.Err, install.ErrNotInstalled) && slices.Contains(a.PluginNames(), r.Name) {
			results[i].Err = inOtherScope(r.Err, scope)
		}
	}
	if options.DryRun || !slices.ContainsFunc(results, install.Result.Changed) {
		return results, err
	}
	// The packages have changed, so Ctrl-C must not leave the rest behind.
	ctx = context.WithoutCancel(ctx)
	return results, errors.Join(err, a.Seed(ctx), a.forget(ctx, scope, results))
}

// inOtherScope advises on a plugin that is installed, but not in the scope that was asked.
func inOtherScope(err error, asked paths.Scope) error {
	if asked == paths.Project {
		return fault.WithHint(err, "it is your own, not this project's; leave out `--project`")
	}
	return fault.WithHint(err, "it is this project's; pass `--project`")
}

// forget drops what the user had decided about plugins that have gone, so that
// another plugin of the same name does not inherit it.
func (a *App) forget(ctx context.Context, scope paths.Scope, results []install.Result) error {
	var gone []string
	for _, r := range results {
		if r.Outcome == install.Removed || r.Outcome == install.Replaced || a.succeedsAnother(scope, r) {
			gone = append(gone, r.Name)
		}
	}
	if len(gone) == 0 {
		return nil
	}
	secretsErr := a.forgetSecrets(ctx, scope, gone)
	// A state file that cannot be read does not stop a removal; doctor reports it.
	if _, err := a.State(); err != nil {
		return secretsErr
	}
	return errors.Join(secretsErr, a.UpdateState(ctx, func(s *state.State) error {
		for _, name := range gone {
			s.ForgetSwitches(a.Paths.ScopeKey(scope), name)
			s.ForgetGrant(a.Paths.ScopeKey(scope), name)
		}
		return nil
	}))
}
