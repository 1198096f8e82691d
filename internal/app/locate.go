package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/text"
)

// Locate reads what the user typed as a source. For NAME or NAME@MARKETPLACE it
// returns the saved marketplace, as it is now upstream, and the entry to pick.
func (a *App) Locate(ctx context.Context, fetcher *source.Fetcher, typed string) (spec source.Spec, entry string, err error) {
	if spec, err = source.Parse(typed, a.Paths.WorkDir); !errors.Is(err, source.ErrBareName) {
		return spec, "", err
	}
	if name, marketplace, ok := strings.Cut(typed, "@"); ok {
		saved, err := a.savedMarketplaces([]string{marketplace})
		if err != nil {
			return spec, "", err
		}
		return unpinned(saved[0].Source), name, nil
	}
	marketplaces, err := a.Marketplaces(ctx, fetcher)
	if err != nil {
		return spec, "", err
	}
	var names, found []string
	for _, m := range marketplaces {
		// A marketplace that cannot be read might have the name too.
		if m.Err != nil {
			return spec, "", fault.WithHint(fmt.Errorf("marketplace `%s`: %w", m.Name, m.Err), "say which marketplace you mean, as `%s@MARKETPLACE`", typed)
		}
		for _, e := range m.Entries {
			names = append(names, e.Name)
			if strings.EqualFold(e.Name, typed) {
				spec, found = unpinned(m.Source), append(found, e.Name+"@"+m.Name)
			}
		}
	}
	if len(found) > 1 {
		return spec, "", fault.WithHint(fmt.Errorf("several marketplaces have `%s`", typed), "install %s", text.Literals(found, "or"))
	}
	if len(found) == 1 {
		return spec, typed, nil
	}
	if i := slices.IndexFunc(marketplaces, func(m Marketplace) bool { return m.Name == typed }); i >= 0 {
		return unpinned(marketplaces[i].Source), "", nil
	}
	hint := "give `owner/repo`, a URL or a path, or save a marketplace with `agentpkg marketplace add`"
	if len(marketplaces) > 0 {
		hint = text.DidYouMean(typed, names, "try `agentpkg marketplace update`, then `agentpkg search "+typed+"`")
	}
	return spec, "", fault.WithHint(fmt.Errorf("`%s` is not a path, a URL or a plugin in a saved marketplace", typed), "%s", hint)
}
