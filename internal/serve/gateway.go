package serve

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

const (
	// listPatience is how long tools/list waits for a server that has never been
	// listed. Its tools follow in a list-changed notice if it takes longer.
	listPatience = 3 * time.Second
	// retryAfter is how long a server that could not be listed is left alone.
	retryAfter = 30 * time.Second
)

// A gateway keeps a client, and the known tools, of each approved server.
type gateway struct {
	options host.Options
	prefix  string
	// changed is called, under the lock, with the tools after any change to them.
	changed func([]proxied)
	warn    func(error)
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu        sync.Mutex
	upstreams []*upstream
	// offered holds every upstream's tools, and routes the same by each of their names.
	offered []proxied
	routes  map[string]proxied
	// inUse says that a client has asked for the tools.
	inUse bool
}

// An Upstream is a server whose tools are passed through.
type Upstream struct {
	// Name is "plugin/key", and ID starts the names of its tools.
	Name, ID string
	// Version differs whenever the server has to start again.
	Version string
	Client  func(host.Options) (*host.Client, error)
	// Advise adds the way out to an error of the client's.
	Advise func(error) error
}

// An upstream is one version of an Upstream, in use.
type upstream struct {
	Upstream
	client *host.Client
	calls  sync.WaitGroup

	// Until the tools are known, they are those of the upstream that this replaced.
	tools []host.Tool
	known bool
	// listing is closed when the attempt to list that began at asked is over.
	listing chan struct{}
	asked   time.Time
	failure error
}

func newGateway(options host.Options, prefix string, changed func([]proxied), warn func(error)) *gateway {
	g := &gateway{options: options, prefix: prefix, changed: changed, warn: warn}
	g.life, g.end = context.WithCancel(context.Background())
	g.options.OnToolsChanged = func(string) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.rebuild()
	}
	return g
}

// set moves to another list of servers. One that is unchanged keeps running, and
// any other stops once its calls are answered.
func (g *gateway) set(servers []Upstream) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.life.Err() != nil {
		return
	}
	last := g.upstreams
	g.upstreams = nil
	for _, server := range servers {
		i := slices.IndexFunc(last, func(u *upstream) bool { return u.Name == server.Name })
		if i >= 0 && last[i].Version == server.Version {
			g.upstreams = append(g.upstreams, last[i])
			continue
		}
		client, err := server.Client(g.options)
		if err != nil {
			g.warn(err)
			continue
		}
		u := &upstream{Upstream: server, client: client}
		if i >= 0 {
			u.tools = last[i].tools
		}
		g.upstreams = append(g.upstreams, u)
	}
	if slices.Equal(last, g.upstreams) {
		return
	}
	for _, u := range last {
		if !slices.Contains(g.upstreams, u) {
			g.running.Go(func() { g.retire(u) })
		}
	}
	if g.rebuild(); g.inUse {
		g.discover()
	}
}

func (g *gateway) retire(u *upstream) {
	defer context.AfterFunc(g.life, u.client.Close)()
	u.calls.Wait()
	u.client.Close()
}

func (g *gateway) close() {
	g.set(nil)
	g.mu.Lock()
	g.end()
	g.mu.Unlock()
	g.running.Wait()
}

// rebuild gathers the tools that the clients remember.
func (g *gateway) rebuild() {
	var offered []proxied
	g.routes = map[string]proxied{}
	for _, u := range g.upstreams {
		if tools, known := u.client.RememberedTools(); known {
			u.tools, u.known = tools, true
		}
		for _, tool := range u.tools {
			t, err := newProxied(u, tool, g.prefix)
			if err != nil {
				g.warn(fmt.Errorf("the tool `%s` of `%s` is left out: %w", tool.Name, u.Name, err))
				continue
			}
			offered = append(offered, t)
			for _, name := range t.names {
				g.routes[name] = t
			}
		}
	}
	same := slices.EqualFunc(offered, g.offered, func(a, b proxied) bool { return slices.Equal(a.definition, b.definition) })
	if g.offered = offered; !same {
		g.changed(offered)
	}
}

// discover starts to list the servers whose tools are not remembered.
func (g *gateway) discover() {
	g.inUse = true
	for _, u := range g.upstreams {
		if u.known || u.listing != nil && (u.failure == nil || time.Since(u.asked) < retryAfter) {
			continue
		}
		listing := make(chan struct{})
		u.listing, u.asked, u.failure = listing, time.Now(), nil
		g.running.Go(func() {
			defer close(listing)
			_, err := u.client.Tools(g.life)
			g.mu.Lock()
			defer g.mu.Unlock()
			if err == nil {
				g.rebuild()
			} else if u.failure = u.Advise(err); slices.Contains(g.upstreams, u) {
				g.warn(u.failure)
			}
		})
	}
}

// await waits for the servers that are being listed, each for as long as patience
// says from when it was asked.
func (g *gateway) await(ctx context.Context, patience func(*upstream) time.Duration) {
	g.mu.Lock()
	g.discover()
	deadlines := map[chan struct{}]time.Time{}
	for _, u := range g.upstreams {
		if !u.known {
			deadlines[u.listing] = u.asked.Add(patience(u))
		}
	}
	g.mu.Unlock()
	for listing, deadline := range deadlines {
		select {
		case <-listing:
		case <-ctx.Done():
		case <-time.After(time.Until(deadline)):
		}
	}
}

// tools returns every tool that is known, or soon is.
func (g *gateway) tools(ctx context.Context) []proxied {
	g.await(ctx, func(u *upstream) time.Duration {
		if len(u.tools) > 0 {
			return 0
		}
		return listPatience
	})
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.offered
}

// acquire finds a tool, and keeps its server from being retired until release.
func (g *gateway) acquire(ctx context.Context, name string) (t proxied, release func(), err error) {
	if t, found, _ := g.route(name); found {
		return t, t.from.calls.Done, nil
	}
	// The client may have had the name from another replica.
	g.await(ctx, func(u *upstream) time.Duration {
		if u.mayOffer(name) {
			return time.Hour // The server's own start timeout ends the wait.
		}
		return 0
	})
	t, found, failure := g.route(name)
	if !found {
		return t, nil, cmp.Or(failure, fmt.Errorf("%w: `%s`", host.ErrNoTool, name))
	}
	return t, t.from.calls.Done, nil
}

// route counts a call of the tool. If there is none, failure is that of the server
// which might have had it.
func (g *gateway) route(name string) (t proxied, found bool, failure error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if t, found = g.routes[name]; found {
		t.from.calls.Add(1)
	} else if i := slices.IndexFunc(g.upstreams, func(u *upstream) bool { return u.mayOffer(name) }); i >= 0 {
		failure = g.upstreams[i].failure
	}
	return t, found, failure
}

// mayOffer allows for the id in a long name having been cut.
func (u *upstream) mayOffer(name string) bool {
	id, _, proxied := strings.Cut(name, "__")
	return proxied && !u.known && strings.HasPrefix(u.ID, id)
}
