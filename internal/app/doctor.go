package app

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// Health is doctor's report. None of its slices is nil.
type Health struct {
	// Status is "error" when any diagnostic is one, and else "ok".
	Status     string                 `json:"status"`
	Plugins    []PluginHealth         `json:"plugins"`
	Servers    []ServerHealth         `json:"servers"`
	Roots      []RootHealth           `json:"roots"`
	Skills     map[registry.State]int `json:"skills"`
	Collisions []Collision            `json:"collisions"`
	Trust      Trust                  `json:"trust"`
	Catalog    CatalogCost            `json:"catalog"`
	// Diagnostics holds every problem, gravest first, with absolute paths.
	Diagnostics []schemas.Diagnostic `json:"diagnostics"`
}

// DoctorOptions say what to examine.
type DoctorOptions struct {
	// Agent is a profile, or "".
	Agent string
	// Connect also starts each server that is ready, with the options in Host.
	Connect bool
	Host    host.Options
}

// A checkup is one run of doctor.
type checkup struct {
	*App
	DoctorOptions
	Health
	// state is empty when the file is damaged, and snapshot is then made from that.
	state    *state.State
	stateErr error
	snapshot *registry.Snapshot
}

// Doctor runs every check. It changes nothing, and no damage stops it.
func (a *App) Doctor(ctx context.Context, options DoctorOptions) Health {
	c := &checkup{App: a, DoctorOptions: options, Health: Health{Status: "ok", Diagnostics: []schemas.Diagnostic{}}}
	c.state, c.stateErr = a.State()
	c.snapshot, _ = a.Registry(options.Agent) // Its error is the state's.
	for _, check := range []func(context.Context){
		c.checkState,
		c.checkLockfile,
		c.checkPlugins,
		c.checkServers,
		c.checkBuiltins,
		c.checkRoots,
		c.checkSkills,
		c.checkCollisions,
		c.checkTrust,
		c.checkCatalog,
		c.checkExecute,
		c.checkLinks, // It uses the snapshot up.
	} {
		check(ctx)
	}
	gravity := []schemas.Severity{schemas.Error, schemas.Warning, schemas.Info}
	slices.SortStableFunc(c.Diagnostics, func(a, b schemas.Diagnostic) int {
		return slices.Index(gravity, a.Severity) - slices.Index(gravity, b.Severity)
	})
	if schemas.HasErrors(c.Diagnostics) {
		c.Status = "error"
	}
	return c.Health
}

// report adds a problem and its fix. The path may be "".
func (c *checkup) report(severity schemas.Severity, code schemas.Code, path, fix, format string, args ...any) {
	c.Diagnostics = append(c.Diagnostics, schemas.Diagnostic{
		Severity: severity, Code: code, Path: filepath.ToSlash(path), Message: fmt.Sprintf(format, args...), Hint: fix,
	})
}

// reportError adds the error of a file that cannot be used.
func (c *checkup) reportError(code schemas.Code, path string, err error) {
	c.report(schemas.Error, code, path, cmp.Or(fault.Hint(err), "check the file's permissions"), "%v", err)
}

// relay adds findings whose paths are relative to dir. An error in something that
// is not in use harms nothing, and becomes a warning.
func (c *checkup) relay(dir string, inUse bool, found []schemas.Diagnostic) {
	for _, d := range found {
		d.Path, d.Hint = filepath.ToSlash(filepath.Join(dir, d.Path)), cmp.Or(d.Hint, "correct the file")
		if !inUse && d.Severity == schemas.Error {
			d.Severity = schemas.Warning
		}
		c.Diagnostics = append(c.Diagnostics, d)
	}
}
