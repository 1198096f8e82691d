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
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/manifest"
)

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
