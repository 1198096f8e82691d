package host

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/limits"
)

// listen opens the stream on which a server of a handshake revision speaks
// unprompted, and keeps it open while the session lasts. The SDK does this only
// for its typed sessions. It waits a moment, so that nothing early is missed.
func (r *remote) listen(ctx context.Context, conn mcp.Connection) {
	if !r.listens || r.legacySSE {
		return
	}
	opened := make(chan struct{})
	go r.keepListening(conn, sync.OnceFunc(func() { close(opened) }))
	select {
	case <-opened:
	case <-ctx.Done():
	case <-time.After(500 * time.Millisecond):
	}
}

func (r *remote) keepListening(conn mcp.Connection, opened func()) {
	lastEvent := ""
	for pause := time.Second; conn == r.current(); pause = min(2*pause, time.Minute) {
		resp, err := r.openStream(conn.SessionID(), lastEvent)
		opened()
		if err == nil {
			streams := strings.HasPrefix(resp.Header.Get("Content-Type"), eventStream)
			readEvents(resp.Body, &lastEvent, func(data []byte) {
				if message, err := jsonrpc.DecodeMessage(data); err == nil {
					pause = time.Second
					r.deliver(message)
				}
			})
			resp.Body.Close()
			if !streams {
				return
			}
		} else if err = plainError(r.life, err); isRefusal(err) || errors.Is(err, errSessionLost) {
			return // The stream is optional.
		}
		select {
		case <-time.After(pause):
		case <-r.life.Done():
			return
		}
	}
}

func (r *remote) openStream(session, lastEvent string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(r.life, http.MethodGet, r.url, nil)
	if err != nil {
		return nil, err
	}
	for name, value := range map[string]string{"Accept": eventStream, headerSession: session, "Last-Event-ID": lastEvent} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	return r.client.Do(req)
}

// readEvents passes on the data of each server-sent event, until the stream ends
// or an event is over the limit.
func readEvents(stream io.Reader, lastEvent *string, handle func(data []byte)) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, int(limits.Message.Max))
	var data []byte
	for lines.Scan() && limits.Message.Check(int64(len(data))) == nil {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		switch {
		case len(lines.Bytes()) == 0 && data != nil:
			handle(data)
			data = nil
		case string(field) == "data":
			data = append(append(data, value...), '\n')
		case string(field) == "id":
			*lastEvent = string(bytes.TrimSpace(value))
		}
	}
}
