package link

import (
	"path/filepath"

	"github.com/agentpkg/agentpkg/internal/link/ledger"
)

// A bundle is a plugin as it was given to a client.
type bundle struct{ name, dir string }

// announce puts the bundles into the settings of a client that needs them there.
func (l *linker) announce() {
	if l.route.announce != nil && len(l.bundles) > 0 {
		l.route.announce(l, l.bundles)
	}
}

// marketplace offers our folder as a marketplace, whose plugins Copilot loads in place.
func marketplace(settings string) func(*linker, []bundle) {
	return func(l *linker, bundles []bundle) {
		type fields = map[string]string
		catalogue := struct {
			Name    string   `json:"name"`
			Owner   fields   `json:"owner"`
			Plugins []fields `json:"plugins"`
		}{Name: l.Market, Owner: fields{"name": "agentpkg"}}
		configure(l, settings, map[string]fields{"source": {"source": "directory", "path": l.Dir}}, "extraKnownMarketplaces", l.Market)
		for _, b := range bundles {
			catalogue.Plugins = append(catalogue.Plugins, fields{"name": b.name, "source": "./" + b.name})
			configure(l, settings, true, "enabledPlugins", b.name+"@"+l.Market)
		}
		l.want(filepath.Join(l.Dir, ".claude-plugin", "marketplace.json"), ledger.File{Data: encode(catalogue)})
	}
}

func pluginTables(config string) func(*linker, []bundle) {
	return func(l *linker, bundles []bundle) {
		for _, b := range bundles {
			configure(l, config, map[string]bool{"enabled": true}, "plugins", b.name+"@"+l.Market)
		}
	}
}

func pluginLocations(settings string) func(*linker, []bundle) {
	return func(l *linker, bundles []bundle) {
		for _, b := range bundles {
			configure(l, settings, true, "chat.pluginLocations", b.dir)
		}
	}
}
