package app

import (
	"context"
	"errors"
	"slices"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/state"
)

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

// succeedsAnother reports whether a new plugin may have the name of another whose
// folder was deleted by hand. Nothing tells one hand-made plugin from the next.
func (a *App) succeedsAnother(scope paths.Scope, r install.Result) bool {
	if r.Outcome != install.Installed {
		return false
	}
	if r.Receipt == nil {
		return true
	}
	s, _ := a.State() // A damaged file grants nothing.
	grant, granted := s.Grants[a.Paths.ScopeKey(scope)][r.Name]
	return granted && grant.Source != r.Receipt.Identity()
}

// forgetSecrets deletes the secrets and logins of plugins that have gone.
func (a *App) forgetSecrets(ctx context.Context, scope paths.Scope, plugins []string) error {
	store := a.secrets()
	// A file that cannot be read does not stop a removal; doctor reports it.
	if keys, err := store.Keys(); err != nil || len(keys) == 0 {
		return nil
	}
	var errs []error
	for _, name := range plugins {
		_, err := store.Delete(ctx, owner{scopeKey: a.Paths.ScopeKey(scope), plugin: name}.secretsPrefix())
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
