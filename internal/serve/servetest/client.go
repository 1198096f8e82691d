// Package servetest is what the tests of serve share: a client that keeps every
// byte as it arrived, and packages to serve.
package servetest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/wire"
)

// The revisions that a Client speaks.
const (
	Handshake = "2025-11-25"
	Stateless = "2026-07-28"
)

// A Client makes one call at a time.
type Client struct {
	// Notices holds the notifications that no Await has taken.
	Notices []wire.Message
	// Send hands a message to the server as it is.
	Send func(wire.Message) error

	revision string
	answers  *wire.Reader
	lastID   int
	// hangUp ends the last HTTP request.
	hangUp func()
}

// OverStdio returns a client that has greeted the server, if its revision does so.
func OverStdio(in io.Writer, out io.Reader, revision string) (*Client, error) {
	c := &Client{revision: revision, answers: wire.NewReader(out), Send: func(m wire.Message) error {
		_, err := in.Write(m.Line())
		return err
	}}
	if revision == Stateless {
		return c, nil
	}
	_, err := c.Call("initialize", `{"protocolVersion":"`+revision+`","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	return c, errors.Join(err, c.Send(wire.Message{Method: "notifications/initialized"}))
}

// OverHTTP returns a client whose requests last until ctx ends.
func OverHTTP(ctx context.Context, url, token, revision string) *Client {
	answers, arrivals := io.Pipe()
	context.AfterFunc(ctx, func() { answers.Close() })
	web := &http.Client{Transport: &http.Transport{}}
	c := &Client{revision: revision, answers: wire.NewReader(answers)}
	post := func(ctx context.Context, m wire.Message) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(m.Line()))
		if err != nil {
			return err
		}
		params := wire.Fields(m.Params)
		request.Header = http.Header{
			"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {revision}, "Mcp-Method": {m.Method}, "Mcp-Name": {cmp.Or(params.Text("name"), params.Text("uri"))},
		}
		response, err := web.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
			return errors.New(response.Status)
		}
		// The reader passes over the framing of events.
		for body := bufio.NewReader(response.Body); err == nil; {
			var line []byte
			if line, err = body.ReadBytes('\n'); bytes.Contains(line, []byte("{")) {
				_, _ = arrivals.Write(append(line, '\n')) // It fails only once ctx has ended.
			}
		}
		return nil
	}
	c.Send = func(m wire.Message) error {
		ctx, cancel := context.WithCancel(ctx)
		c.hangUp = cancel
		go func() {
			defer cancel()
			if err := post(ctx, m); err != nil {
				arrivals.CloseWithError(err)
			}
		}()
		return nil
	}
	return c
}

// Start sends a call, and does not wait.
func (c *Client) Start(method, params string) error {
	raw := json.RawMessage(params)
	if c.revision == Stateless {
		fields := wire.Fields(raw)
		meta := wire.Fields(fields["_meta"])
		meta[mcp.MetaKeyProtocolVersion], meta[mcp.MetaKeyClientCapabilities] = wire.String(Stateless), []byte("{}")
		fields["_meta"] = meta.JSON()
		raw = fields.JSON()
	}
	c.lastID++
	return c.Send(wire.Message{ID: c.id(), Method: method, Params: raw})
}

func (c *Client) id() json.RawMessage { return []byte(strconv.Itoa(c.lastID)) }

// Cancel gives up on the last call, in the way of the transport.
func (c *Client) Cancel() error {
	if c.hangUp != nil {
		c.hangUp()
		return nil
	}
	return c.Send(wire.Message{Method: "notifications/cancelled", Params: wire.Object{"requestId": c.id()}.JSON()})
}

// Call returns the result, or the server's *jsonrpc.Error.
func (c *Client) Call(method, params string) (json.RawMessage, error) {
	if err := c.Start(method, params); err != nil {
		return nil, err
	}
	for {
		switch m, err := c.answers.Read(); {
		case err != nil:
			return nil, err
		case m.Method != "":
			c.Notices = append(c.Notices, m)
		case !bytes.Equal(m.ID, c.id()):
			return nil, fmt.Errorf("an answer that nobody waits for: %s", m.Line())
		case m.Error != nil:
			return nil, m.Error
		default:
			return m.Result, nil
		}
	}
}

// Await takes the next notification of a method, and returns its parameters.
func (c *Client) Await(method string) (json.RawMessage, error) {
	for {
		if i := slices.IndexFunc(c.Notices, func(m wire.Message) bool { return m.Method == method }); i >= 0 {
			params := c.Notices[i].Params
			c.Notices = slices.Delete(c.Notices, i, i+1)
			return params, nil
		}
		m, err := c.answers.Read()
		if err != nil {
			return nil, fmt.Errorf("no %s: %w", method, err)
		}
		c.Notices = append(c.Notices, m)
	}
}

// Use calls a tool and returns its text, which is the error's if it failed.
func (c *Client) Use(tool, arguments string) (string, error) {
	raw, err := c.Call("tools/call", `{"name":"`+tool+`","arguments":`+arguments+`}`)
	if err != nil {
		return "", err
	}
	var result struct {
		Content []struct{ Text string }
		IsError bool
	}
	switch err := json.Unmarshal(raw, &result); {
	case err != nil || len(result.Content) == 0:
		return "", fmt.Errorf("not a tool's result: %s", raw)
	case result.IsError:
		return "", errors.New(result.Content[0].Text)
	}
	return result.Content[0].Text, nil
}
