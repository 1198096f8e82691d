package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/builtins"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/manifest"
)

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

// orSkill says so when a plugin was not found because the name is a skill's.
func (a *App) orSkill(name string, err error) error {
	if !errors.Is(err, install.ErrNotInstalled) {
		return err
	}
	snapshot, _ := a.Registry("") // A damaged state file changes no skill's name.
	skill, notFound := snapshot.Resolve(name)
	if notFound != nil {
		return err
	}
	return fault.WithHint(err, "only a whole plugin can be removed; run `%s` to switch that skill off", command("disable", skill.ID))
}
