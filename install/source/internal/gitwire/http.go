package gitwire

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/agentpkg/agentpkg/install/source/internal/web"
)

// NewHTTP returns the repository at an https or http URL.
func NewHTTP(client *web.Client, address URL) *Remote {
	address.Path, address.RawPath = strings.TrimRight(address.Path, "/"), strings.TrimRight(address.RawPath, "/")
	return &Remote{transport: &httpTransport{site: client.Site(address.URL)}}
}

type httpTransport struct {
	site  *web.Site
	known *offer
}

func (t *httpTransport) close() {}

func (t *httpTransport) offer(ctx context.Context, guess bool) (*offer, error) {
	if t.known != nil {
		return t.known, nil
	} else if guess {
		return &offer{v2: true, guessed: true, capabilities: []string{"shallow", "filter"}}, nil
	}
	response, err := t.site.Get(ctx, "/info/refs?service=git-upload-pack", http.Header{"Git-Protocol": {"version=2"}})
	if web.Status(err) == http.StatusNotFound {
		return nil, fmt.Errorf("repository not found: %w", err)
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer := newPackets(response.Body)
	if !hasType(response, "advertisement") {
		start, _ := answer.Peek(65)
		if id, _, _ := strings.Cut(string(start), "\t"); isID(id) {
			return nil, ErrDumbHost
		}
		return nil, ErrNotRepository
	}
	t.known, err = readOffer(answer)
	return t.known, err
}

func hasType(response *http.Response, kind string) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-upload-pack-"+kind)
}

func (t *httpTransport) exchange(ctx context.Context, request []byte, read func(packets) error) error {
	header := http.Header{"Content-Type": {"application/x-git-upload-pack-request"}, "Accept": {"application/x-git-upload-pack-result"}}
	if t.known == nil || t.known.v2 {
		header.Set("Git-Protocol", "version=2")
	}
	response, err := t.site.Post(ctx, "/git-upload-pack", header, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if !hasType(response, "result") {
		return errProtocol
	}
	answer := newPackets(response.Body)
	if err := read(answer); err != nil {
		return err
	}
	_, _ = answer.Peek(1) // Reaching the end keeps the connection, and saves a handshake.
	return nil
}
