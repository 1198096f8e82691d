package app

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/schemas"
)

// CodeReceipt reports a receipt that cannot be read.
const CodeReceipt schemas.Code = "receipt"

// HandMade is the source of a package that has no receipt.
const HandMade = "local"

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
	p := Plugin{Summary: summary, Source: HandMade, Scope: scope, Path: dir, Enabled: true}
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

// installedPlugin is NewPlugin for a package in a store, which goes by its folder's name.
func installedPlugin(summary manifest.Summary, scope paths.Scope, dir string) Plugin {
	summary.Name = filepath.Base(dir)
	receipt, err := install.ReadReceipt(dir)
	p := NewPlugin(summary, scope, dir, receipt)
	if err != nil {
		p.Source = "unknown"
		p.Diagnostics = append(slices.Clip(p.Diagnostics), schemas.Diagnostic{
			Severity: schemas.Error, Code: CodeReceipt, Path: install.ReceiptFile, Message: err.Error(), Hint: fault.Hint(err),
		})
	}
	return p
}

// Plugins lists the packages of both scopes, the user's first.
func (a *App) Plugins() ([]Plugin, error) {
	plugins := []Plugin{}
	for _, scope := range []paths.Scope{paths.User, paths.Project} {
		store, err := a.Store(scope)
		if errors.Is(err, ErrNoProject) {
			continue
		}
		names, err := store.Names()
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			plugins = append(plugins, installedPlugin(manifest.LoadDir(store.Path(name)).Summary(), scope, store.Path(name)))
		}
	}
	return plugins, nil
}

// Plugin returns one package with its local edits. A project's comes before the user's.
func (a *App) Plugin(name string) (Plugin, error) {
	plugins, err := a.Plugins()
	if err != nil {
		return Plugin{}, err
	}
	var names []string
	for _, p := range slices.Backward(plugins) {
		if names = append(names, p.Name); p.Name != name {
			continue
		}
		if edits, err := install.LocalEdits(p.Path); err == nil && len(edits.All()) > 0 {
			p.Edits = &edits
		}
		return p, nil
	}
	return Plugin{}, install.NotInstalled(name, names)
}
