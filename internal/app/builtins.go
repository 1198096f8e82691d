package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/builtins"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/manifest"
)

func (a *App) userPackage(name string) string {
	return filepath.Join(a.Paths.Plugins(paths.User), name)
}

func reservedName(name string) error {
	return fault.WithHint(fmt.Errorf("the name `%s` is reserved", name), "choose another")
}

func planBuiltins() *install.Plan { return install.PlanEmbedded(builtins.FS()) }

func planMySkills() *install.Plan {
	plan := install.PlanHandMade(filesFS(map[string][]byte{manifest.File: builtins.MySkillsManifest()}))
	plan.IfAbsent = true
	return plan
}

// missingSeeds plans those of our own two packages that are not on disk.
func (a *App) missingSeeds() []*install.Plan {
	var plans []*install.Plan
	if !disk.Exists(a.userPackage(builtins.Name)) {
		plans = append(plans, planBuiltins())
		plans[0].IfAbsent = true
	}
	if !disk.Exists(a.userPackage(builtins.MySkills)) {
		plans = append(plans, planMySkills())
	}
	return plans
}

// Seed puts the built-ins and an empty my-skills in the plugins folder when they
// are absent. Every writing command calls it. It never touches what is there.
func (a *App) Seed(ctx context.Context) error {
	plans := a.missingSeeds()
	if len(plans) == 0 {
		return nil
	}
	results, err := a.installOwn(ctx, plans, install.Options{})
	for _, r := range results {
		err = errors.Join(err, r.Err)
	}
	return err
}

func (a *App) installOwn(ctx context.Context, plans []*install.Plan, options install.Options) ([]install.Result, error) {
	store, err := a.Store(paths.User)
	if err != nil {
		return nil, err
	}
	return store.Install(ctx, plans, options)
}

// Repair restores the built-ins' missing files and refreshes the unedited ones.
// An edited file wins, unless force restores it too, after a backup.
func (a *App) Repair(ctx context.Context, force, dryRun bool) ([]install.Result, error) {
	options := install.Options{Edits: install.KeepEdits, DryRun: dryRun}
	if force {
		options.Edits = install.Reset
	}
	if !dryRun {
		_ = os.RemoveAll(a.Paths.Cache("links")) // The sync that follows then takes nothing on trust.
	}
	results, err := a.installOwn(ctx, []*install.Plan{planBuiltins(), planMySkills()}, options)
	// Of my-skills, only the manifest is ours to give back.
	name := filepath.Join(a.userPackage(builtins.MySkills), manifest.File)
	if err == nil && results[1].Outcome == install.Skipped && !disk.Exists(name) {
		results[1].Outcome, results[1].Restored = install.Updated, []string{manifest.File}
		if !dryRun {
			err = disk.WriteFile(name, builtins.MySkillsManifest(), 0o644)
		}
	}
	return results, err
}

// StaleBuiltins reports whether the built-ins on disk came from another version
// of agentpkg, or have lost their receipt.
func (a *App) StaleBuiltins(ctx context.Context) (bool, error) {
	dir := a.userPackage(builtins.Name)
	if !disk.Exists(dir) {
		return false, nil
	}
	same, err := planBuiltins().Matches(ctx, dir)
	return !same, err
}
