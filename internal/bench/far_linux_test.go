package bench

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

// farAway holds the work in which requests, and their order, decide the time.
func farAway() []scenario {
	url := func(w world) string { return w.far(w.hosted(w.wshobson(), 0)) }
	// again has a user who has installed the pick from there run a command.
	again := func(name, text string, before []string, timed ...string) scenario {
		return scenario{name, func(w world) *contest {
			m := w.wshobson()
			install := []string{"install", url(w), "--pick", m.pick, "--project"}
			ours := &contender{name: "agentpkg", timed: []line{w.ours(timed...)}, did: says(text, 1)}
			if timed == nil {
				ours.timed[0] = w.ours(install...)
			}
			if before != nil {
				ours.before = []line{before}
			}
			return &contest{ours: ours.as(w, w.ours(install...))}
		}}
	}
	const plugins, cache = ".agentpkg/plugins", "../home/.agentpkg/cache"
	return []scenario{
		{"one plugin", func(w world) *contest { return oneFromGit(w, url(w)) }},
		{"91 plugins", func(w world) *contest {
			return &contest{ours: installs(w, len(w.wshobson().plugins), url(w), "--all", "--local-only"), yardsticks: []*contender{clones(url(w))}}
		}},
		{"a repository that is one plugin", func(w world) *contest {
			url := w.far(w.hosted(market{dir: w.wshobson().folder(w.wshobson().pick)}, 0))
			return &contest{ours: installs(w, 1, url), yardsticks: []*contender{clones(url)}}
		}},
		{"a catalogue of 32 other repositories", manyRemotes},
		again("one plugin again, from the cache", "Installed", line{"rm", "-r", plugins, "agentpkg.lock"}),
		again("a lockfile of one plugin", "Installed", line{"rm", "-r", plugins, cache}, "install"),
		again("the same, from the cache", "Installed", line{"rm", "-r", plugins}, "install"),
		again("a no-change update", "up to date", nil, "update", "--project"),
	}
}

func manyRemotes(w world) *contest {
	m := w.generated(32)
	var entries []string
	for _, plugin := range m.plugins {
		url := w.far(w.hosted(market{dir: m.folder(plugin)}, 0))
		entries = append(entries, fmt.Sprintf(`{"name": %q, "source": {"source": "url", "url": %q}}`, plugin, url))
	}
	dir := filepath.Join(w.dir, "remotes")
	testenv.WriteFiles(w, dir, map[string]string{".claude-plugin/marketplace.json": `{"name": "remotes", "plugins": [` + strings.Join(entries, ",") + `]}`})
	return &contest{ours: installs(w, len(entries), dir, "--all")}
}
