// Package wire reads and writes JSON-RPC messages as lines, for MCP over stdio.
//
// Ids and payloads stay raw, so that what passes through keeps its large
// integers and unknown fields, at a third of the cost of the SDK's codec.
package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	fastjson "github.com/go-json-experiment/json/v1"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentpkg/agentpkg/internal/limits"
)

// A Message is a call, a notification or a response.
type Message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *jsonrpc.Error  `json:"error"`
}

// IsCall reports whether the message wants a response.
func (m Message) IsCall() bool { return m.Method != "" && m.ID != nil }

// Refuse returns the error response to a call.
func (m Message) Refuse(code int64, message string) Message {
	return Message{ID: m.ID, Error: &jsonrpc.Error{Code: code, Message: message}}
}

// Line returns the message as one line, with its line break.
func (m Message) Line() []byte {
	line := append(make([]byte, 0, 96+len(m.Params)+len(m.Result)), `{"jsonrpc":"2.0"`...)
	field := func(name string, value json.RawMessage) {
		if len(value) > 0 {
			line = append(append(line, name...), value...)
		}
	}
	field(`,"id":`, m.ID)
	switch {
	case m.Method != "":
		field(`,"method":`, String(m.Method))
		field(`,"params":`, m.Params)
	case m.Error != nil:
		failure := Object{"code": strconv.AppendInt(nil, m.Error.Code, 10), "message": String(m.Error.Message), "data": m.Error.Data}
		field(`,"error":`, failure.JSON())
	case m.Result == nil:
		field(`,"result":`, []byte("null"))
	default:
		field(`,"result":`, m.Result)
	}
	// In valid JSON a line break can only be white space.
	if bytes.IndexByte(line, '\n') >= 0 || bytes.IndexByte(line, '\r') >= 0 {
		line = slices.DeleteFunc(line, func(b byte) bool { return b == '\n' || b == '\r' })
	}
	return append(line, '}', '\n')
}

// Parse returns the messages in a line: one, a batch, or none when it is noise.
// Text before a message, such as a banner with no line break, is passed over.
func Parse(line []byte) []Message {
	var batch []json.RawMessage
	if !bytes.HasPrefix(line, []byte("[")) || fastjson.Unmarshal(line, &batch) != nil {
		start := bytes.IndexByte(line, '{')
		if start < 0 {
			return nil
		}
		batch = []json.RawMessage{line[start:]}
	}
	var messages []Message
	for _, raw := range batch {
		var envelope struct {
			Message
			Version string `json:"jsonrpc"`
		}
		// Bad syntax leaves no version. A field of the wrong type is no reason to
		// keep a caller waiting for the rest.
		_ = fastjson.Unmarshal(raw, &envelope)
		if envelope.Version == "2.0" && (envelope.Method != "" || envelope.ID != nil) {
			messages = append(messages, envelope.Message)
		}
	}
	return messages
}

// A Reader reads messages, and passes over any other line.
type Reader struct {
	// OnNoise, if set, is told of each such line that is not blank.
	OnNoise func(line []byte)

	lines *bufio.Scanner
	batch []Message
}

// NewReader returns a reader of r.
func NewReader(r io.Reader) *Reader {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), int(limits.Message.Max))
	lines.Split(scanLines())
	return &Reader{lines: lines}
}

// scanLines is bufio.ScanLines, without searching a long line again at every read.
func scanLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			if err := limits.Message.Check(int64(searched) + 1); err != nil {
				return 0, nil, fmt.Errorf("sent a line %w", err)
			}
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

// Read returns the next message, or io.EOF.
func (r *Reader) Read() (Message, error) {
	for len(r.batch) == 0 {
		if !r.lines.Scan() {
			if err := r.lines.Err(); err != nil {
				return Message{}, err
			}
			return Message{}, io.EOF
		}
		line := bytes.TrimSpace(r.lines.Bytes())
		r.batch = Parse(line)
		if len(r.batch) == 0 && len(line) > 0 && r.OnNoise != nil {
			r.OnNoise(line)
		}
	}
	message := r.batch[0]
	r.batch = r.batch[1:]
	return message, nil
}

// An Object is a JSON object whose values stay as they were written.
type Object map[string]json.RawMessage

// Fields returns the members of an object, and none for any other value.
func Fields(raw json.RawMessage) Object {
	var object Object
	if fastjson.Unmarshal(raw, &object) != nil || object == nil {
		return Object{}
	}
	return object
}

// Text returns a member that is a string, or "".
func (o Object) Text(key string) string {
	var text string
	_ = fastjson.Unmarshal(o[key], &text) // Anything else leaves it empty.
	return text
}

// JSON returns the object, less its empty members, with sorted keys.
func (o Object) JSON() json.RawMessage {
	out := []byte{'{'}
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if len(o[key]) == 0 {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(append(out, String(key)...), ':'), o[key]...)
	}
	return append(out, '}')
}

// String returns text as JSON.
func String(text string) json.RawMessage {
	encoded, _ := json.Marshal(text) // A string always encodes.
	return encoded
}

// Array returns the values as a JSON array.
func Array(values []json.RawMessage) json.RawMessage {
	out := []byte{'['}
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, value...)
	}
	return append(out, ']')
}
