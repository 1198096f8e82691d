package app

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/agentpkg/agentpkg/internal/builtins"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/registry"
)

// agentScope is the scope of the skills that one agent profile sees.
const agentScope = "agent"

// Registry returns what an agent profile has; agent may be "". With the error of
// a damaged state file it also returns the snapshot of an empty state, for the
// commands that must work in spite of one.
func (a *App) Registry(agent string) (*registry.Snapshot, error) {
	config, err := a.RegistryConfig(agent)
	return registry.Load(config), err
}

// PluginRegistry is Registry without the loose skills. When only is not "", it
// looks at no plugin of any other name.
func (a *App) PluginRegistry(agent, only string) (*registry.Snapshot, error) {
	config, err := a.RegistryConfig(agent)
	config.OnlyPlugin = only
	return registry.Load(withoutLoose(config)), err
}

func withoutLoose(config registry.Config) registry.Config {
	config.Roots = slices.DeleteFunc(slices.Clone(config.Roots), func(r registry.Root) bool { return r.Kind == registry.LooseSkills })
	return config
}

// CheckAgent refuses a profile name that is not safe as a folder's. "" is no profile.
func CheckAgent(agent string) error {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && !strings.ContainsRune("-_.", r)
	}
	if !strings.HasPrefix(agent, ".") && !strings.ContainsFunc(agent, odd) {
		return nil
	}
	return fault.WithHint(fmt.Errorf("`%s` is not a valid name for an agent profile", agent), "use letters, digits, hyphens and underscores")
}

// RegistryConfig reads the user's state, and returns the roots in their order of
// precedence: narrower scope first and, within one, what was written before what
// was installed. A root's Scope is a paths.Scope, or "agent".
func (a *App) RegistryConfig(agent string) (registry.Config, error) {
	if err := CheckAgent(agent); err != nil {
		return registry.Config{}, err
	}
	s, err := a.State()
	p := a.Paths
	config := registry.Config{CacheDir: p.Cache("registry"), Generated: p.Links(), Tools: map[string]bool{}, Variable: a.grantsIn(s, agent).skillVariable}
	for tool, value := range s.Tools.For(agent) {
		config.Tools[tool] = value != state.Off
	}
	add := func(root registry.Root) {
		root.Disabled, root.Always = map[string]bool{}, map[string]bool{}
		for target, value := range s.Switches[a.switchKey(&root)].For(agent) {
			root.Disabled[target], root.Always[target] = value == state.Off, value == state.Always
		}
		root.Untrusted = root.Scope == string(paths.Project) && !s.Trusts(p.ScopeKey(paths.Project))
		if root.Kind != registry.LooseSkills {
			root.DataDir = p.Data(paths.Scope(root.Scope), "")
		}
		config.Roots = append(config.Roots, root)
	}

	if agent != "" {
		add(registry.Root{Kind: registry.LooseSkills, Scope: agentScope, Dir: p.AgentSkills(agent)})
	}
	user, plugins := string(paths.User), p.Plugins(paths.User)
	if p.Project != "" {
		for _, root := range a.projectSkillRoots() {
			add(root)
		}
		if p.Plugins(paths.Project) != plugins {
			add(registry.Root{Kind: registry.PluginsFolder, Scope: string(paths.Project), Dir: p.Plugins(paths.Project)})
		}
	}
	add(registry.Root{Kind: registry.OnePackage, Scope: user, Dir: filepath.Join(plugins, builtins.MySkills)})
	add(registry.Root{Kind: registry.LooseSkills, Scope: user, Dir: filepath.Join(p.UserHome, ".agents", "skills")})
	add(registry.Root{Kind: registry.PluginsFolder, Scope: user, Dir: plugins})
	add(registry.Root{Kind: registry.OnePackage, Scope: user, Dir: filepath.Join(plugins, builtins.Name), FS: builtins.FS(), BuiltIn: true})
	return config, err
}

// projectSkillRoots goes from the working folder up to the project's. The ids of
// skills below the top say where they are, so that an id, and any switch on it,
// means the same skill from every folder.
func (a *App) projectSkillRoots() []registry.Root {
	dir, err := rootfs.RealPath(a.Paths.WorkDir)
	if err != nil || !rootfs.Contains(a.Paths.Project, dir) {
		dir = a.Paths.Project
	}
	var roots []registry.Root
	for ; ; dir = filepath.Dir(dir) {
		for _, name := range []string{filepath.Join(".agents", "skills"), "skills"} {
			root := registry.Root{Kind: registry.LooseSkills, Scope: string(paths.Project), Dir: filepath.Join(dir, name)}
			if place, err := filepath.Rel(a.Paths.Project, root.Dir); err == nil && dir != a.Paths.Project {
				root.IDPrefix = "@project:" + filepath.ToSlash(place) + "/"
			}
			if filepath.Base(dir) != ".agents" || root.IDPrefix == "" { // Its skills are its parent's.
				roots = append(roots, root)
			}
		}
		if dir == a.Paths.Project {
			return roots
		}
	}
}

// switchKey returns the scope key under which a root's switches are kept. The
// user's loose skills are the same whichever plugins folder is in use.
func (a *App) switchKey(root *registry.Root) string {
	if root.Kind == registry.LooseSkills && root.Scope != string(paths.Project) {
		return string(paths.User)
	}
	return a.Paths.ScopeKey(paths.Scope(root.Scope))
}

// CatalogCost is what the catalogue holds, and what it costs in a prompt.
type CatalogCost struct {
	Listed  int `json:"listed"`
	Pinned  int `json:"pinned"`
	Omitted int `json:"omitted"`
	Tokens  int `json:"tokens"`
	Budget  int `json:"budget"`
}

// CostOf counts a catalogue that was made with the given budget.
func CostOf(catalog registry.Catalog, budget int) CatalogCost {
	return CatalogCost{len(catalog.Listed), len(catalog.Pinned), catalog.Omitted, catalog.Tokens, budget}
}
