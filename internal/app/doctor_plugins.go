package app

import (
	"context"
	"slices"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/builtins"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// The codes of doctor's checks on packages and stored files.
const (
	CodeState              schemas.Code = "state-file"
	CodeLockfile           schemas.Code = "lockfile"
	CodeUnrestored         schemas.Code = "lockfile-unrestored"
	CodeLocalEdits         schemas.Code = "local-edits"
	CodePluginReplaced     schemas.Code = "plugin-replaced"
	CodeBuiltinsStale      schemas.Code = "builtins-stale"
	CodeBuiltinsIncomplete schemas.Code = "builtins-incomplete"
)

// PluginHealth is one package in doctor's report.
type PluginHealth struct {
	Plugin
	Manifest manifest.Manifest `json:"manifest"`
	// SkippedSkills and SkippedServers name the components that did not load.
	SkippedSkills  []string `json:"skippedSkills"`
	SkippedServers []string `json:"skippedServers"`
}

func (c *checkup) checkState(context.Context) {
	if c.stateErr != nil {
		c.reportError(CodeState, c.Paths.State(), c.stateErr)
	}
}

func (c *checkup) checkLockfile(context.Context) {
	store, err := c.Store(paths.Project)
	if err != nil {
		return // There is no project.
	}
	if names, err := store.Unrestored(); err != nil {
		c.reportError(CodeLockfile, store.Lockfile, err)
	} else if len(names) > 0 {
		c.report(schemas.Warning, CodeUnrestored, store.Lockfile, "run `agentpkg install`", "pins what is not installed as pinned: %s", text.Literals(names, "and"))
	}
}

func (c *checkup) checkPlugins(context.Context) {
	loaded := c.snapshot.Plugins()
	c.Plugins = make([]PluginHealth, len(loaded))
	unreadable := make([]error, len(loaded))
	parallel.Each(len(loaded), func(i int) { c.Plugins[i], unreadable[i] = examine(loaded[i]) })
	for i, p := range loaded {
		if p.HeldBack() {
			continue // Until it is trusted, none of its faults is the user's.
		}
		c.relay(p.Dir, p.Enabled && p.ReplacedBy == nil, p.Diagnostics)
		if unreadable[i] != nil {
			c.reportError(CodeReceipt, p.Dir, unreadable[i])
		}
		if p.ReplacedBy != nil {
			c.report(schemas.Info, CodePluginReplaced, p.Dir, "to use both, install one again with `--as NAME`", "is replaced here by `%s`", p.ReplacedBy.Dir)
		}
		if edits := c.Plugins[i].Edits; edits != nil {
			c.reportEdits(p, edits)
		}
	}
}

// examine also returns the error of a receipt or file that cannot be read.
func examine(p *registry.Plugin) (PluginHealth, error) {
	health := PluginHealth{
		Plugin:   describe(p),
		Manifest: p.Manifest, SkippedSkills: []string{}, SkippedServers: append([]string{}, p.MCP.Skipped...),
	}
	for _, skill := range p.Skills {
		if schemas.HasErrors(skill.Diagnostics) {
			health.SkippedSkills = append(health.SkippedSkills, skill.Name)
		}
	}
	err := health.findEdits()
	return health, err
}

func (c *checkup) reportEdits(p *registry.Plugin, edits *install.Edits) {
	edited, fix := edits.All(), "updates keep them; `agentpkg show "+p.Name+"` lists them"
	if p.Root.BuiltIn {
		edited, fix = slices.Concat(edits.Changed, edits.Added), "`agentpkg repair --force` restores the originals, after a backup"
		if len(edits.Deleted) > 0 {
			c.report(schemas.Warning, CodeBuiltinsIncomplete, p.Dir, "run `agentpkg repair`", "has lost %s", text.FirstFew(edits.Deleted))
		}
	}
	if len(edited) > 0 {
		c.report(schemas.Info, CodeLocalEdits, p.Dir, fix, "has local edits: %s", text.FirstFew(edited))
	}
}

func (c *checkup) checkBuiltins(ctx context.Context) {
	// A receipt that cannot be read has been reported with its package.
	if stale, err := c.StaleBuiltins(ctx); stale && err == nil {
		c.report(schemas.Warning, CodeBuiltinsStale, c.userPackage(builtins.Name), "run `agentpkg repair`, which keeps your edits",
			"is stale: it did not come from this version of agentpkg")
	}
}
