package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
)

// A Marketplace is a saved source and the plugins that it listed when last updated.
type Marketplace struct {
	Name    string
	Source  source.Spec
	Entries []Entry
	// Err says why the entries could not be had.
	Err error
}

// An Entry is one plugin of a marketplace.
type Entry struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Keywords    []string `json:"keywords,omitempty"`
	Unavailable string   `json:"unavailable,omitempty"`
}

// marketplaceIndex is the cached form of a marketplace's entries at one pin.
type marketplaceIndex struct {
	jsondoc.Format
	Source  source.Spec `json:"source"`
	Entries []Entry     `json:"entries"`
}

const indexVersion = 1

func (a *App) indexFile(name string) string {
	return filepath.Join(a.Paths.Cache("marketplaces"), manifest.Slug(name)+".json")
}

// readMarketplace lists what a source holds. With no name given, it takes the
// catalogue's own.
func readMarketplace(ctx context.Context, fetcher *source.Fetcher, name string, spec source.Spec) Marketplace {
	m := Marketplace{Name: name, Source: spec}
	offer, err := install.Browse(ctx, fetcher, spec)
	if err == nil {
		err = offer.Describe()
	}
	if err != nil {
		m.Err = err
		return m
	}
	m.Name, m.Source = cmp.Or(name, manifest.Slug(offer.Name), manifest.Slug(offer.Tree.Name)), offer.Tree.Spec
	for _, c := range offer.Candidates {
		m.Entries = append(m.Entries, Entry{c.Name, c.Description, c.Keywords, c.Unavailable})
	}
	return m
}

// cacheIndex may fail, or race with another process: a bad index is only rebuilt.
func (a *App) cacheIndex(m Marketplace) {
	if data, err := jsondoc.Marshal(marketplaceIndex{jsondoc.Format{Version: indexVersion}, m.Source, m.Entries}); err == nil && m.Source.Pin != "" {
		_ = disk.WriteFile(a.indexFile(m.Name), data, 0o644)
	}
}

// AddMarketplace saves a source under a name, by default the catalogue's own.
func (a *App) AddMarketplace(ctx context.Context, fetcher *source.Fetcher, spec source.Spec, name string) (Marketplace, error) {
	m := readMarketplace(ctx, fetcher, name, spec)
	if m.Err != nil {
		return m, m.Err
	}
	if !manifest.ValidName(m.Name) {
		return m, fault.WithHint(fmt.Errorf("`%s` cannot be a marketplace's name", m.Name), "pass `--as NAME`, in lower-case letters, digits and hyphens")
	}
	err := a.UpdateState(ctx, func(s *state.State) error {
		if saved, ok := s.Marketplaces[m.Name]; ok && (saved.Repository() != m.Source.Repository() || saved.Path != m.Source.Path) {
			return fault.WithHint(fmt.Errorf("a marketplace named `%s` is already saved, from `%s`", m.Name, saved),
				"pass `--as NAME` to keep both, or run `agentpkg marketplace remove %s` first", m.Name)
		}
		if s.Marketplaces == nil {
			s.Marketplaces = map[string]source.Spec{}
		}
		s.Marketplaces[m.Name] = m.Source
		return nil
	})
	if err != nil {
		return m, err
	}
	a.cacheIndex(m)
	return m, a.Seed(ctx)
}

// savedMarketplaces returns the named marketplaces, or all, without their entries.
func savedMarketplaces(s *state.State, names []string) ([]Marketplace, error) {
	all := slices.Sorted(maps.Keys(s.Marketplaces))
	if len(names) == 0 {
		names = all
	}
	marketplaces := make([]Marketplace, len(names))
	for i, name := range names {
		spec, ok := s.Marketplaces[name]
		if !ok {
			return nil, fault.WithHint(fmt.Errorf("no marketplace named `%s` is saved", name), "%s", text.DidYouMean(name, all, "`agentpkg marketplace list` shows those that are"))
		}
		marketplaces[i] = Marketplace{Name: name, Source: spec}
	}
	return marketplaces, nil
}

func (a *App) savedMarketplaces(names []string) ([]Marketplace, error) {
	s, err := a.State()
	if err != nil {
		return nil, err
	}
	return savedMarketplaces(s, names)
}

// Marketplaces returns the saved marketplaces as they were last updated. A
// folder is read as it stands. The network is needed only if the cache has gone.
func (a *App) Marketplaces(ctx context.Context, fetcher *source.Fetcher) ([]Marketplace, error) {
	marketplaces, err := a.savedMarketplaces(nil)
	parallel.Limited(parallel.Network, len(marketplaces), func(i int) {
		m := &marketplaces[i]
		var index marketplaceIndex
		if jsondoc.ReadStored(a.indexFile(m.Name), indexVersion, &index, "") == nil && index.Source == m.Source {
			m.Entries = index.Entries
			return
		}
		*m = readMarketplace(ctx, fetcher, m.Name, m.Source)
		if m.Err == nil {
			a.cacheIndex(*m)
		}
	})
	return marketplaces, err
}

// UpdateMarketplaces reads the named marketplaces, or all, afresh.
func (a *App) UpdateMarketplaces(ctx context.Context, fetcher *source.Fetcher, names []string) (before, after []Marketplace, err error) {
	if before, err = a.savedMarketplaces(names); err != nil {
		return nil, nil, err
	}
	after = make([]Marketplace, len(before))
	parallel.Limited(parallel.Network, len(before), func(i int) {
		after[i] = readMarketplace(ctx, fetcher, before[i].Name, unpinned(before[i].Source))
		if after[i].Err == nil {
			a.cacheIndex(after[i])
		}
	})
	return before, after, a.UpdateState(ctx, func(s *state.State) error {
		for i, m := range after {
			// Another process may have removed or replaced it meanwhile.
			if m.Err == nil && s.Marketplaces[m.Name] == before[i].Source {
				s.Marketplaces[m.Name] = m.Source
			}
		}
		return nil
	})
}

func unpinned(spec source.Spec) source.Spec {
	spec.Pin = ""
	return spec
}

// RemoveMarketplaces forgets marketplaces. What was installed from them stays,
// and still updates, since each plugin records its own source.
func (a *App) RemoveMarketplaces(ctx context.Context, names []string) (removed []Marketplace, err error) {
	err = a.UpdateState(ctx, func(s *state.State) error {
		removed, err = savedMarketplaces(s, names)
		for _, m := range removed {
			delete(s.Marketplaces, m.Name)
			_ = os.Remove(a.indexFile(m.Name)) // A folder has none.
		}
		return err
	})
	return removed, err
}
