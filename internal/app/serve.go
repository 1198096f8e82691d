package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentpkg/agentpkg/internal/sandbox"
	"github.com/agentpkg/agentpkg/internal/serve"
	"github.com/agentpkg/agentpkg/internal/stamp"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// The codes of doctor's findings about serve.
const (
	CodeExecuteOff schemas.Code = "execute-off"
	CodeNoSandbox  schemas.Code = "sandbox-unavailable"
)

// Powers are what serve may offer beyond reading skills. The user's switches apply on top.
type Powers struct{ ManageSkills, Execute, Gateway bool }

// ServeOptions returns what serve needs of the user's folders and state, for an
// agent profile; agent may be "".
func (a *App) ServeOptions(agent string, powers Powers) serve.Options {
	p := a.Paths
	options := serve.Options{
		Settings: []string{p.State(), p.Secrets()},
		Private:  []string{p.UserHome, p.Home, p.Project},
		Execute:  powers.Execute,
	}
	options.Load = func(last *registry.Snapshot) (contents serve.Contents, err error) {
		config, err := a.RegistryConfig(agent)
		switch {
		case err != nil:
			return contents, err
		case last == nil:
			contents.Skills = registry.Load(config)
		default:
			contents.Skills = last.Reload(config)
		}
		if powers.Gateway {
			contents.Servers, err = a.upstreams(contents.Skills, agent)
		}
		return contents, err
	}
	if powers.ManageSkills {
		options.Author = func(ctx context.Context, last *registry.Snapshot) (registry.Author, error) {
			return a.Author(ctx, agent, last)
		}
		options.Authored = func(ctx context.Context) error {
			_, err := a.SyncLinks(context.WithoutCancel(ctx)) // What is left alone is for `link` and `doctor` to say.
			return err
		}
	}
	return options
}

// upstreams returns the servers that are ready.
func (a *App) upstreams(snapshot *registry.Snapshot, agent string) ([]serve.Upstream, error) {
	servers, err := a.Servers(snapshot, agent)
	var ready []serve.Upstream
	for _, s := range servers {
		if s.State != ServerReady {
			continue
		}
		// An update brings a new folder, perhaps with new code behind the same command.
		version := fmt.Sprint(s.Digest, s.plugin.Dir, stamp.Of(s.plugin.Dir).Inode, s.owner, s.Vetoed, s.edition())
		ready = append(ready, serve.Upstream{Name: s.Name(), ID: s.ID, Version: version, Client: s.Client, Advise: s.Advise})
	}
	return ready, err
}

// checkExecute says why serve does not offer execute, to a user who has switched it
// on or has a skill with scripts.
func (c *checkup) checkExecute(ctx context.Context) {
	on, set := c.snapshot.ToolSwitch(serve.ExecuteTool)
	if !on && (set || !slices.ContainsFunc(c.snapshot.Skills(), serve.HasScripts)) {
		return
	}
	severity := schemas.Info
	if on {
		severity = schemas.Warning
	}
	if err := sandbox.Check(ctx); err != nil {
		c.report(severity, CodeNoSandbox, "", "scripts run only in a sandbox, which needs Linux 6.2 or later with Landlock and seccomp",
			"`serve` cannot offer `execute`: %v", err)
	} else if !on {
		c.report(severity, CodeExecuteOff, "", "run `agentpkg enable --tool execute` to let it run skills' scripts in a sandbox",
			"`serve` does not offer `execute`: it is off")
	}
}
