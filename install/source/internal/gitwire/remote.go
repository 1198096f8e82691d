// Package gitwire is the client side of git's fetch protocol, over HTTP, ssh and
// plain streams. It prefers version 2, which lists only the refs asked for, and
// falls back to the original. It never negotiates: each fetch stands alone.
package gitwire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agentpkg/agentpkg/install/source/internal/web"
	"github.com/agentpkg/agentpkg/internal/limits"
)

// What an HTTP host may turn out to be.
var (
	ErrNotRepository = errors.New("no git repository is there")
	ErrDumbHost      = errors.New("the host serves its repository as plain files")
)

// A transport carries requests to git-upload-pack.
type transport interface {
	// offer says what the host can do. With guess, it may answer without asking.
	offer(ctx context.Context, guess bool) (*offer, error)
	// exchange sends a request and reads all of its answer.
	exchange(ctx context.Context, request []byte, read func(packets) error) error
	close()
}

// A Remote is one repository. It is safe for concurrent use.
type Remote struct {
	mu        sync.Mutex
	transport transport
}

// Close ends any connection.
func (r *Remote) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.transport.close()
}

// Refs is a list of refs.
type Refs struct {
	// Commits maps full names, and HEAD, to ids. Annotated tags are peeled.
	Commits map[string]string
	// Head is the name of the ref that HEAD points to, if known.
	Head string
}

// An offer is a host's capabilities, and in the original protocol its refs.
type offer struct {
	v2, guessed  bool
	capabilities []string
	refs         Refs
	tips         map[string]string // a commit, and the id to want for it: its own or its tag's
}

func (o *offer) has(capability string) bool { return slices.Contains(o.capabilities, capability) }

func readOffer(stream packets) (*offer, error) {
	o := &offer{refs: Refs{Commits: map[string]string{}}, tips: map[string]string{}}
	visit := func(line string) error {
		ref, capabilities, _ := strings.Cut(line, "\x00")
		id, name, _ := strings.Cut(ref, " ")
		switch {
		case line == "version 2":
			o.v2 = true
		case o.v2:
			o.capabilities = append(o.capabilities, strings.Fields(strings.TrimPrefix(line, "fetch="))...)
		case isID(id):
			o.capabilities = append(o.capabilities, strings.Fields(capabilities)...)
			if tag, peeled := strings.CutSuffix(name, "^{}"); !peeled {
				o.refs.Commits[name], o.tips[id] = id, id
			} else if tagID := o.refs.Commits[tag]; tagID != "" {
				o.refs.Commits[tag], o.tips[id] = id, tagID
			}
		}
		return limits.SourceEntries.Check(int64(len(o.capabilities) + len(o.refs.Commits)))
	}
	if start, _ := stream.Peek(14); strings.HasSuffix(string(start), "# service=") { // HTTP's preamble
		if err := stream.lines(visit); err != nil {
			return nil, err
		}
	}
	if err := stream.lines(visit); err != nil {
		return nil, err
	}
	for _, capability := range o.capabilities {
		if head, ok := strings.CutPrefix(capability, "symref=HEAD:"); ok {
			o.refs.Head = head
		}
	}
	return o, nil
}

func isID(id string) bool {
	return (len(id) == 40 || len(id) == 64) && strings.Trim(id, "0123456789abcdef") == ""
}

// run performs an operation, first on a guess of what the host offers, which
// saves a round trip with every current host, and then on the truth.
func (r *Remote) run(ctx context.Context, operation func(*offer) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return web.Retry(ctx, func() error {
		for guess := true; ; guess = false {
			o, err := r.transport.offer(ctx, guess)
			if err != nil {
				return err
			}
			if err = operation(o); err == nil || !o.guessed || !mayBeWrongGuess(err) {
				return err
			}
		}
	})
}

func mayBeWrongGuess(err error) bool {
	_, refused := errors.AsType[*RefusalError](err)
	return refused || errors.Is(err, errProtocol) || web.IsTransient(err) || web.Status(err) != 0 && !web.NeedsLogin(err)
}

func (o *offer) command(name string) *request {
	r := &request{}
	r.line("command=" + name)
	if o.has("object-format=sha256") {
		r.line("object-format=sha256")
	}
	r.WriteString(delimiterPacket)
	return r
}

// Refs lists at least the refs that start with one of the prefixes.
func (r *Remote) Refs(ctx context.Context, prefixes []string) (refs Refs, err error) {
	err = r.run(ctx, func(o *offer) error {
		if !o.v2 {
			refs = o.refs
			return nil
		}
		request := o.command("ls-refs")
		request.line("peel")
		request.line("symrefs")
		for _, prefix := range prefixes {
			request.line("ref-prefix", prefix)
		}
		request.WriteString(flushPacket)
		refs = Refs{Commits: map[string]string{}}
		return r.transport.exchange(ctx, request.Bytes(), func(answer packets) error { return answer.lines(refs.add) })
	})
	return refs, err
}

// add reads a line of the answer to ls-refs.
func (r *Refs) add(line string) error {
	fields := strings.Split(line, " ")
	if len(fields) < 2 || !isID(fields[0]) {
		return errProtocol
	}
	id, name := fields[0], fields[1]
	for _, attribute := range fields[2:] {
		if peeled, ok := strings.CutPrefix(attribute, "peeled:"); ok && isID(peeled) {
			id = peeled
		} else if target, ok := strings.CutPrefix(attribute, "symref-target:"); ok && name == "HEAD" {
			r.Head = target
		}
	}
	r.Commits[name] = id
	if err := limits.SourceEntries.Check(int64(len(r.Commits))); err != nil {
		return fmt.Errorf("the list of refs is %w", err)
	}
	return nil
}

// Published returns the commits of the branches and tags.
func (r Refs) Published() []string {
	commits := map[string]bool{}
	for name, id := range r.Commits {
		if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
			commits[id] = true
		}
	}
	return slices.Sorted(maps.Keys(commits))
}

// A Want asks for objects and all that they refer to. A host may send more.
type Want struct {
	IDs []string
	// Shallow leaves out the history of commits.
	Shallow bool
	// Filter leaves out more, as in "blob:none".
	Filter string
}

// Fetch gives the pack to consume, which is called afresh if the transfer is retried.
func (r *Remote) Fetch(ctx context.Context, want Want, consume func(pack io.Reader) error) error {
	return r.run(ctx, func(o *offer) error {
		request := o.fetchV2
		if !o.v2 {
			request = o.fetchV0
		}
		return r.transport.exchange(ctx, request(want), func(answer packets) error { return readPack(answer, consume) })
	})
}

func (o *offer) fetchV2(want Want) []byte {
	r := o.command("fetch")
	r.line("ofs-delta")
	r.line("no-progress")
	for _, id := range want.IDs {
		r.line("want", id)
	}
	o.narrow(r, want)
	r.line("done")
	r.WriteString(flushPacket)
	return r.Bytes()
}

func (o *offer) narrow(r *request, want Want) {
	if want.Shallow && o.has("shallow") {
		r.line("deepen", "1")
	}
	if want.Filter != "" && o.has("filter") {
		r.line("filter", want.Filter)
	}
}

func (o *offer) fetchV0(want Want) []byte {
	// Such a host gives only what its refs name, so nothing can be left for later,
	// and an older commit comes only with the whole history.
	if !o.has("allow-reachable-sha1-in-want") {
		want.Filter = ""
		if slices.ContainsFunc(want.IDs, func(id string) bool { return o.tips[id] == "" }) && len(o.refs.Published()) > 0 {
			want = Want{IDs: o.refs.Published()}
		}
	}
	// Azure DevOps insists on multi_ack, which changes nothing for a client with no objects.
	capabilities := slices.DeleteFunc([]string{
		"multi_ack_detailed", "side-band-64k", "ofs-delta", "no-progress", "shallow", "filter", "object-format=sha256",
	}, func(capability string) bool { return !o.has(capability) })
	r := &request{}
	for _, id := range want.IDs {
		if tip := o.tips[id]; tip != "" {
			id = tip
		}
		r.line(append([]string{"want", id}, capabilities...)...)
		capabilities = nil
	}
	o.narrow(r, want)
	r.WriteString(flushPacket)
	r.line("done")
	return r.Bytes()
}
