package app

import (
	"context"
	"os"
	"slices"

	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// The codes of doctor's checks on skills.
const (
	CodeMissingPlugin schemas.Code = "skill-needs-plugin"
	CodeAmbiguous     schemas.Code = "skill-ambiguous"
	CodeUntrusted     schemas.Code = "project-untrusted"
	CodeCatalogBudget schemas.Code = "catalog-budget"
)

// RootHealth is one of the registry's roots.
type RootHealth struct {
	Path    string            `json:"path"`
	Scope   string            `json:"scope"`
	Kind    registry.RootKind `json:"kind"`
	Exists  bool              `json:"exists"`
	Trusted bool              `json:"trusted"`
	Skills  int               `json:"skills"`
}

// A Collision is a short name that several enabled skills want.
type Collision struct {
	Name string `json:"name"`
	// Winner is "" in a tie.
	Winner string   `json:"winner"`
	Skills []string `json:"skills"`
}

func (c *checkup) checkRoots(context.Context) {
	counts := map[*registry.Root]int{}
	for _, skill := range slices.Concat(c.snapshot.Skills(), c.snapshot.HeldBack()) {
		counts[skill.Root]++
	}
	for _, root := range c.snapshot.Roots() {
		info, err := os.Stat(root.Dir)
		c.Roots = append(c.Roots, RootHealth{root.Dir, root.Scope, root.Kind, err == nil && info.IsDir(), !root.Untrusted, counts[root]})
		// A project may well have a file named "skills"; our own folders may not be files.
		if err == nil && !info.IsDir() && root.Kind != registry.LooseSkills && !root.Untrusted {
			c.report(schemas.Error, manifest.CodeWrongKind, root.Dir, "move it aside, and run `agentpkg repair`", "is not a folder")
		}
	}
	c.relay("", true, c.snapshot.Diagnostics())
}

func (c *checkup) checkSkills(context.Context) {
	c.Skills = map[registry.State]int{}
	for _, skill := range c.snapshot.Skills() {
		c.Skills[skill.State]++
		if skill.Plugin == nil {
			c.relay(skill.Root.Dir, skill.State != registry.Disabled && !skill.Root.Disabled[skill.ID], skill.Diagnostics)
		}
		if skill.Enabled() {
			c.checkNeeds(skill)
		}
	}
}

func (c *checkup) checkNeeds(skill *registry.Skill) {
	for _, name := range skill.Plugins {
		var standing, fix string
		switch plugin := c.snapshot.Plugin(name); {
		case plugin == nil:
			standing, fix = "is missing", "install it; `agentpkg search "+name+"` may say where from"
		case !plugin.Enabled:
			standing, fix = "is disabled", "run `agentpkg enable "+name+"`"
		case !plugin.Active():
			standing, fix = "does not load", "see `agentpkg show "+name+"`"
		default:
			continue
		}
		c.report(schemas.Warning, CodeMissingPlugin, skill.Dir, fix, "`%s` needs the plugin `%s`, which %s", skill.ID, name, standing)
	}
}

func (c *checkup) checkCollisions(context.Context) {
	c.Collisions = []Collision{}
	seen := map[string]bool{}
	for _, first := range c.snapshot.Skills() {
		if !first.Offered() || seen[first.Name] {
			continue
		}
		seen[first.Name] = true
		rivals := slices.DeleteFunc(slices.Clone(c.snapshot.Named(first.Name)), func(s *registry.Skill) bool { return !s.Enabled() })
		if len(rivals) < 2 {
			continue
		}
		collision := Collision{Name: first.Name, Winner: first.ID, Skills: registry.IDs(rivals)}
		if first.State == registry.Ambiguous {
			collision.Winner = ""
			tied := slices.DeleteFunc(rivals, func(s *registry.Skill) bool { return !s.Offered() })
			c.report(schemas.Warning, CodeAmbiguous, "", "use an id, or give the name to one by disabling the rest, as in `agentpkg disable "+tied[1].ID+"`",
				"%s tie for the name `%s`", text.FirstFew(registry.IDs(tied)), first.Name)
		}
		c.Collisions = append(c.Collisions, collision)
	}
}

func (c *checkup) checkTrust(context.Context) {
	project := c.Paths.Project
	c.Trust = Trust{project, project != "" && c.state.Trusts(c.Paths.ScopeKey(paths.Project)), InProject(c.snapshot)}
	if c.Trust.HeldBack {
		c.report(schemas.Warning, CodeUntrusted, "", "read them, then run `agentpkg trust`", "%s", c.Trust.Notice(project))
	}
}

func (c *checkup) checkCatalog(context.Context) {
	c.Catalog = CostOf(c.snapshot.Catalog(registry.DefaultBudget), registry.DefaultBudget)
	if c.Catalog.Omitted > 0 {
		c.report(schemas.Info, CodeCatalogBudget, "", "search still finds them; disable the plugins that you do not use to make room",
			"the catalogue has no room for %s", text.Count(c.Catalog.Omitted, "skill"))
	}
}
