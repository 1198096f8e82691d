package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/wire"
)

// statelessRevision has no handshake: each request says who is asking.
const statelessRevision = "2026-07-28"

// handshakeRevisions are the earlier ones, newest first.
var handshakeRevisions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// discoveryPatience is how long a server may stay silent on server/discover
// before it is offered the handshake too. An older process may never answer,
// while silence over HTTP nearly always means a busy server.
func (s *session) discoveryPatience() time.Duration {
	if _, overHTTP := s.conn.(*remote); overHTTP {
		return s.options.StartTimeout / 2
	}
	return min(time.Second, s.options.StartTimeout/2)
}

// greet finds the revision that the server speaks.
func (s *session) greet(ctx context.Context, handshakeFirst bool) error {
	type outcome struct {
		info Info
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	discovery := make(chan outcome, 1)
	discover := func() {
		info, err := s.discover(ctx)
		discovery <- outcome{info, err}
	}

	if !handshakeFirst {
		go discover()
		select {
		case found := <-discovery:
			// Older servers turn it down in every way that one can think of.
			if _, needsLogin := errors.AsType[*LoginError](found.err); found.err == nil || needsLogin || ctx.Err() != nil || s.life.Err() != nil {
				s.info = found.info
				return found.err
			}
			discovery <- found
		case <-time.After(s.discoveryPatience()):
		}
	}

	info, err := s.handshake(ctx)
	if isRefusal(err) {
		if handshakeFirst {
			go discover()
		}
		select {
		case found := <-discovery:
			if found.err == nil {
				info, err = found.info, nil
			}
		case <-time.After(s.options.StartTimeout / 4):
		}
	}
	s.info, s.ignoredDiscovery = info, !handshakeFirst && !info.stateless() && len(discovery) == 0
	return err
}

var errRevision = errors.New("speaks no revision of MCP that agentpkg does")

// isRefusal tells a server that answered no from one that cannot be reached.
func isRefusal(err error) bool {
	_, refused := errors.AsType[*jsonrpc.Error](err)
	_, badStatus := errors.AsType[*statusError](err)
	return refused || badStatus || errors.Is(err, errRevision)
}

func (i Info) stateless() bool { return i.Revision == statelessRevision }

func (s *session) discover(ctx context.Context) (Info, error) {
	ask := request{method: methodDiscover, revision: statelessRevision}
	result, err := s.call(ctx, ask)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == mcp.CodeUnsupportedProtocolVersion &&
		lists(wire.Fields(refusal.Data)["supported"], statelessRevision) {
		// Replicas may differ in the middle of a rollout.
		result, err = s.call(ctx, ask)
	}
	if err != nil {
		return Info{}, err
	}
	fields := wire.Fields(result)
	if !lists(fields["supportedVersions"], statelessRevision) {
		return Info{}, errRevision
	}
	return describe(statelessRevision, fields, wire.Fields(fields["_meta"])[mcp.MetaKeyServerInfo]), nil
}

func lists(array json.RawMessage, revision string) bool {
	var revisions []string
	return json.Unmarshal(array, &revisions) == nil && slices.Contains(revisions, revision)
}

func (s *session) handshake(ctx context.Context) (Info, error) {
	result, err := s.call(ctx, request{method: methodInitialize, params: wire.Object{
		"protocolVersion": wire.String(handshakeRevisions[0]), "clientInfo": s.identity(), "capabilities": s.capabilities(),
	}})
	if err != nil {
		return Info{}, err
	}
	fields := wire.Fields(result)
	revision := fields.Text("protocolVersion")
	if !slices.Contains(handshakeRevisions, revision) {
		return Info{}, fmt.Errorf("%w: it offers `%s`", errRevision, revision)
	}
	return describe(revision, fields, fields["serverInfo"]), s.conn.send(ctx, wire.Message{Method: methodInitialized})
}

func describe(revision string, greeting wire.Object, serverInfo json.RawMessage) Info {
	who := wire.Fields(serverInfo)
	return Info{
		Name: who.Text("name"), Title: who.Text("title"), Version: who.Text("version"),
		Revision: revision, Instructions: greeting.Text("instructions"), Capabilities: greeting["capabilities"],
	}
}

func (s *session) identity() json.RawMessage {
	return wire.Object{"name": wire.String(s.options.Name), "version": wire.String(s.options.Version)}.JSON()
}

func (s *session) capabilities() json.RawMessage {
	if s.options.Elicit != nil {
		return json.RawMessage(`{"elicitation":{"form":{}}}`)
	}
	return json.RawMessage(`{}`)
}

// mirrorsArguments reports whether some arguments must be repeated in headers.
func (s *session) mirrorsArguments() bool {
	_, overHTTP := s.conn.(*remote)
	return overHTTP && s.info.stateless()
}
