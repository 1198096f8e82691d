package app

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// CodeReceipt reports a receipt that cannot be read.
const CodeReceipt schemas.Code = "receipt"

// handMade is the source of a package that has no receipt.
const handMade = "local"

// A Plugin is one package as commands report it.
type Plugin struct {
	manifest.Summary
	Source  string      `json:"source"`
	Scope   paths.Scope `json:"scope"`
	Path    string      `json:"path"`
	Enabled bool        `json:"enabled"`
	// Inactive says why an enabled plugin is not in use.
	Inactive string `json:"inactive,omitempty"`
	// Remote is where the files came from, when Source only lists the plugin.
	Remote string `json:"remote,omitempty"`
	// Pin is the commit or checksum of the files.
	Pin    string         `json:"pin,omitempty"`
	Layout convert.Layout `json:"layout,omitempty"`
	Holds  convert.Holds  `json:"holds,omitempty"`
	// Edits is filled in only where one plugin is looked at closely.
	Edits *install.Edits `json:"edits,omitempty"`
}

// NewPlugin joins what loading found to what the receipt says. Conversion's
// notes follow the loader's diagnostics.
func NewPlugin(summary manifest.Summary, scope paths.Scope, dir string, receipt *install.Receipt) Plugin {
	p := Plugin{Summary: summary, Source: handMade, Scope: scope, Path: dir, Enabled: true}
	if receipt == nil {
		return p
	}
	p.Source, p.Layout, p.Holds = receipt.String(), receipt.Layout, receipt.Holds
	p.Pin = cmp.Or(receipt.Remote.Pin, receipt.Source.Pin)
	if receipt.Remote.Kind != "" {
		p.Remote = receipt.Remote.String()
	}
	p.Diagnostics = append(slices.Clip(p.Diagnostics), receipt.Notes...)
	return p
}

// describe is NewPlugin for a package in the registry.
func describe(loaded *registry.Plugin) Plugin {
	receipt, err := install.ReadReceipt(loaded.Dir)
	return describeWith(loaded, receipt, err)
}

// describeWith is describe, given what reading the receipt returned.
func describeWith(loaded *registry.Plugin, receipt *install.Receipt, err error) Plugin {
	if loaded.Embedded {
		receipt = &install.Receipt{Layout: convert.Native}
	}
	p := NewPlugin(loaded.Summary(), paths.Scope(loaded.Root.Scope), loaded.Dir, receipt)
	p.Name, p.Enabled = loaded.Name, loaded.Enabled
	if loaded.HeldBack() {
		p.Inactive = "untrusted"
	} else if loaded.ReplacedBy != nil {
		p.Inactive = "replaced"
	}
	if err != nil {
		p.Source = "unknown"
		p.Diagnostics = append(slices.Clip(p.Diagnostics), schemas.Diagnostic{
			Severity: schemas.Error, Code: CodeReceipt, Path: install.ReceiptFile, Message: err.Error(), Hint: fault.Hint(err),
		})
	}
	return p
}

// findEdits returns the error of a receipt or file that cannot be read.
func (p *Plugin) findEdits() error {
	edits, err := install.LocalEdits(p.Path)
	if err == nil && len(edits.All()) > 0 {
		p.Edits = &edits
	}
	return err
}

// DescribePlugins describes every package of a snapshot, by name.
func (a *App) DescribePlugins(snapshot *registry.Snapshot) []Plugin {
	loaded := slices.Clone(snapshot.Plugins())
	slices.SortStableFunc(loaded, func(a, b *registry.Plugin) int { return cmp.Compare(a.Name, b.Name) })
	byFolder := map[string][]int{}
	for i, p := range loaded {
		byFolder[filepath.Dir(p.Dir)] = append(byFolder[filepath.Dir(p.Dir)], i)
	}
	plugins := make([]Plugin, len(loaded))
	for dir, places := range byFolder {
		names := make([]string, len(places))
		for j, i := range places {
			names[j] = loaded[i].Name
		}
		for j, read := range a.readReceipts(dir, names) {
			plugins[places[j]] = describeWith(loaded[places[j]], read.Receipt, read.err)
		}
	}
	return plugins
}

// PluginNames lists the packages of both scopes without loading them.
func (a *App) PluginNames() []string {
	var names []string
	for _, scope := range []paths.Scope{paths.User, paths.Project} {
		if store, err := a.Store(scope); err == nil {
			found, _ := store.Names() // They serve only as suggestions.
			names = append(names, found...)
		}
	}
	return names
}

// Plugin returns the package that has a name, with its local edits. One that is
// in use comes before one that is held back.
func (a *App) Plugin(name string) (Plugin, error) {
	snapshot, err := a.PluginRegistry("", name)
	if err != nil {
		return Plugin{}, err
	}
	named := slices.DeleteFunc(slices.Clone(snapshot.Plugins()), func(p *registry.Plugin) bool { return p.Name != name })
	if len(named) == 0 {
		return Plugin{}, install.NotInstalled(name, a.PluginNames())
	}
	p := describe(cmp.Or(snapshot.Plugin(name), named[0]))
	_ = p.findEdits() // A damaged receipt is among the diagnostics already.
	return p, nil
}
