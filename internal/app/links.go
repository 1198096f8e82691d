package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/link"
	"github.com/agentpkg/agentpkg/internal/link/ledger"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/schemas"
)

// LinkOptions say what to link or unlink, and how.
type LinkOptions struct {
	Scope paths.Scope
	// Clients may be empty, for all that are found or linked.
	Clients []*link.Client
	// Serve and Copy, when nil, leave a link as it is.
	Serve, Copy *bool
	DryRun      bool
}

// Linked is the outcome of bringing a scope's clients into step.
type Linked struct {
	Scope   paths.Scope   `json:"scope"`
	Clients []link.Report `json:"clients"`
	// Changes counts the links, files and configurations that changed, or would.
	Changes int `json:"changes"`
	// Edited names those configurations.
	Edited []string `json:"edited"`
	// Diagnostics holds what had to be left as it is.
	Diagnostics []schemas.Diagnostic `json:"diagnostics"`
}

// Failed reports whether something that should have been written was not.
func (l Linked) Failed() bool {
	return schemas.HasErrors(l.Diagnostics) || slices.ContainsFunc(l.Clients, func(r link.Report) bool { return schemas.HasErrors(r.Diagnostics) })
}

func (a *App) projectOf(scope paths.Scope) (string, error) {
	if scope != paths.Project {
		return "", nil
	}
	_, err := a.Store(scope)
	return a.Paths.Project, err
}

// newLink returns a client's link as this process's environment places it.
func (a *App) newLink(client *link.Client, project string) state.Link {
	l := state.Link{Client: client.Name, Project: project}
	if project == "" {
		l.PluginsDir = a.Paths.PluginsDir
	} else {
		l.Client = cmp.Or(client.ProjectAs, client.Name)
	}
	for _, name := range link.Find(l.Client).Variables {
		value := os.Getenv(name)
		if rest, ok := strings.CutPrefix(filepath.ToSlash(value), "~/"); ok {
			value = filepath.Join(a.Paths.UserHome, rest)
		} else if value != "" && !filepath.IsAbs(value) && !strings.Contains(name, "DISABLE") {
			value = filepath.Join(a.Paths.WorkDir, value)
		}
		if value != "" {
			if l.Env == nil {
				l.Env = map[string]string{}
			}
			l.Env[name] = value
		}
	}
	return l
}

func (a *App) placeOf(l state.Link) link.Place {
	place := link.Place{UserHome: a.Paths.UserHome, Env: l.Env, Project: l.Project, Market: "agentpkg"}
	if l.Project != "" {
		place.Market += "-" + link.Tag(l.Project)
	}
	return place
}

// sameLink tells links apart: the user may have a client in several homes.
func (a *App) sameLink(x, y state.Link) bool {
	client := link.Find(x.Client)
	return x.Client == y.Client && x.Project == y.Project && (x.Project != "" || client.Home(a.placeOf(x)) == client.Home(a.placeOf(y)))
}

// FoundClients returns the clients that are on this machine.
func (a *App) FoundClients() []*link.Client {
	return slices.DeleteFunc(slices.Clone(link.Clients), func(c *link.Client) bool { return !c.Present(a.placeOf(a.newLink(c, ""))) })
}

// Link links clients, and from then on SyncLinks keeps them in step.
func (a *App) Link(ctx context.Context, options LinkOptions) (Linked, error) {
	project, err := a.projectOf(options.Scope)
	if err == nil && !options.DryRun {
		err = a.Seed(ctx)
	}
	if err != nil {
		return Linked{}, err
	}
	clients := options.Clients
	if len(clients) == 0 {
		clients = a.FoundClients()
	}
	linked, err := a.changeLinks(ctx, project, options.DryRun, func(s *state.State) error {
		for _, client := range clients {
			a.addLink(s, a.newLink(client, project), options)
		}
		if len(s.LinksIn(project)) == 0 {
			return fault.WithHint(errors.New("found no agent client on this machine"), "name one, as in `agentpkg link claude`")
		}
		return checkModes(s.Links, project)
	})
	return linked.only(options.Clients), err
}

// only keeps the reports of the named clients, if any are named.
func (l Linked) only(clients []*link.Client) Linked {
	l.Clients = slices.DeleteFunc(l.Clients, func(r link.Report) bool { return !among(clients, r.Name, l.Scope) })
	return l
}

func among(clients []*link.Client, name string, scope paths.Scope) bool {
	return len(clients) == 0 || slices.ContainsFunc(clients, func(c *link.Client) bool {
		return c.Name == name || scope == paths.Project && c.ProjectAs == name
	})
}

func (a *App) addLink(s *state.State, wanted state.Link, options LinkOptions) {
	i := slices.IndexFunc(s.Links, func(l state.Link) bool { return a.sameLink(wanted, l) })
	if i < 0 {
		wanted.Copy = !options.DryRun && !canSymlink(cmp.Or(wanted.Project, link.Find(wanted.Client).Home(a.placeOf(wanted))))
		i, s.Links = len(s.Links), append(s.Links, wanted)
	}
	l := &s.Links[i]
	l.Env, l.PluginsDir = wanted.Env, wanted.PluginsDir
	if options.Serve != nil {
		l.Serve = *options.Serve
	}
	if options.Copy != nil {
		l.Copy = *options.Copy
	}
}

// canSymlink tries a link in a folder, or the nearest above it that exists.
func canSymlink(dir string) bool {
	for {
		probe := filepath.Join(dir, fmt.Sprint(".agentpkg-probe-", os.Getpid()))
		if err := os.Symlink(".", probe); !errors.Is(err, os.ErrNotExist) || dir == filepath.Dir(dir) {
			return err == nil && os.Remove(probe) == nil
		}
		dir = filepath.Dir(dir)
	}
}

// checkModes refuses a client that would have both `serve`, which covers the
// user's scope and the project's, and the plugins of either.
func checkModes(links []state.Link, project string) error {
	for _, l := range links {
		user := slices.IndexFunc(links, func(u state.Link) bool { return u.Client == l.Client && u.Project == "" })
		if l.Project == "" || project != "" && l.Project != project || user < 0 || links[user].Serve == l.Serve {
			continue
		}
		if _, err := os.Stat(l.Project); err == nil {
			return fault.WithHint(fmt.Errorf("in `%s`, `%s` would get both `agentpkg serve` and linked plugins", l.Project, l.Client),
				"link both scopes in the same way, or first run `agentpkg unlink %s` for one of them", l.Client)
		}
	}
	return nil
}

// Unlink takes out what linking made. It also returns the clients that were linked.
func (a *App) Unlink(ctx context.Context, options LinkOptions) (gone []string, linked Linked, err error) {
	project, err := a.projectOf(options.Scope)
	if err != nil {
		return nil, linked, err
	}
	linked, err = a.changeLinks(ctx, project, options.DryRun, func(s *state.State) error {
		gone = nil
		s.Links = slices.DeleteFunc(s.Links, func(l state.Link) bool {
			named := l.Project == project && among(options.Clients, l.Client, options.Scope)
			if named && !slices.Contains(gone, l.Client) {
				gone = append(gone, l.Client)
			}
			return named
		})
		return nil
	})
	return gone, linked, err
}

// StillSeenBy says which of some unlinked clients read the folder of one that stays linked.
func (a *App) StillSeenBy(gone []string, linked Linked) (sentences []string) {
	project, _ := a.projectOf(linked.Scope) // Unlinking has found it.
	for _, name := range gone {
		for _, stays := range linked.Clients {
			client, other := link.Find(name), link.Find(stays.Name)
			if client != nil && !stays.Serve && client.Reads(a.placeOf(a.newLink(client, project)), other, a.placeOf(a.newLink(other, project))) {
				sentences = append(sentences, client.Title+" still finds the skills that are linked into "+other.Title+", whose folder it reads")
			}
		}
	}
	return sentences
}

// changeLinks records the user's choice first. Should the rest be cut short, the
// next command that syncs finishes it.
func (a *App) changeLinks(ctx context.Context, project string, dryRun bool, change func(*state.State) error) (Linked, error) {
	s, err := a.State()
	if err != nil {
		return Linked{}, err
	}
	before := encodeKey(s.Links)
	if err := change(s); err != nil {
		return Linked{}, err
	}
	if dryRun {
		sync, err := a.compareLinks(s, project, linkBasis{})
		return sync.outcome(), err
	}
	if encodeKey(s.Links) != before {
		if err := a.UpdateState(ctx, change); err != nil {
			return Linked{}, err
		}
	}
	return a.syncScope(ctx, project)
}

// linkedProjects returns the scopes within reach that have links, or what is left
// of any: "" for the user's, and this project.
func (a *App) linkedProjects(s *state.State) []string {
	return slices.DeleteFunc(slices.Compact([]string{"", a.Paths.Project}), func(project string) bool {
		return len(s.LinksIn(project)) == 0 && !ledger.Exists(a.ledgerPath(project))
	})
}

// SyncLinks brings the linked clients into step with the registry, after a command
// that may have changed it. It returns what had to be left as it is.
func (a *App) SyncLinks(ctx context.Context) (left []schemas.Diagnostic, err error) {
	s, _ := a.State() // Damage matters only if there is a ledger, and then it is reported below.
	for _, project := range a.linkedProjects(s) {
		linked, syncErr := a.syncScope(ctx, project)
		left, err = append(left, linked.Diagnostics...), cmp.Or(err, syncErr)
	}
	return left, err
}
