package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/wire"
)

const (
	masked = "[redacted]"
	// Masking anything shorter would hide nothing and garble the rest.
	shortestSecret     = 4
	shortestCredential = 6
)

// Mask returns what the server sent with the user's tokens, passwords and keys
// masked, for a caller that prints or logs it. Every other byte is kept.
func (c *Client) Mask(sent json.RawMessage) json.RawMessage {
	return c.secrets.credentials.maskJSON(sent)
}

// A redactor knows what must stay out of what a server says.
type redactor struct {
	// values holds all that the user gave, which a failure does not repeat.
	values mask
	// credentials leaves out settings such as a region, which a result may well hold.
	credentials mask
}

func (r *redactor) addCredentials(credentials ...string) {
	r.values.add(shortestSecret, credentials)
	r.credentials.add(shortestCredential, credentials)
}

func (r *redactor) maskError(refusal *jsonrpc.Error) *jsonrpc.Error {
	return &jsonrpc.Error{Code: refusal.Code, Message: r.values.maskText(refusal.Message), Data: r.values.maskJSON(refusal.Data)}
}

// maskFailure masks a tool's result if it reports an error, which is likely to be logged.
func (r *redactor) maskFailure(result json.RawMessage) json.RawMessage {
	// The search spares most results from being parsed.
	if !bytes.Contains(result, []byte(`"isError"`)) {
		return result
	}
	if safe := r.values.maskJSON(result); !bytes.Equal(safe, result) && string(wire.Fields(result)["isError"]) == "true" {
		return safe
	}
	return result
}

// A mask hides the texts that it has been told of.
type mask struct {
	mu sync.RWMutex
	// spellings is sorted longest first, as one secret may hold another.
	spellings []string
}

func (m *mask) add(shortest int, secrets []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		// A text is often JSON itself, and writers differ in what they escape.
		quoted := bytes.TrimSpace(jsondoc.Line(secret))
		spellings := []string{secret, url.QueryEscape(secret), url.PathEscape(secret), strings.ReplaceAll(secret, "/", `\/`), unquoted(quoted), unquoted(wire.String(secret))}
		for _, spelling := range append(spellings, strings.Split(secret, "\n")...) {
			if len(spelling) >= shortest && !slices.Contains(m.spellings, spelling) {
				m.spellings = append(m.spellings, spelling)
			}
		}
	}
	slices.SortFunc(m.spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

func unquoted(literal []byte) string { return string(literal[1 : len(literal)-1]) }

func (m *mask) empty() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.spellings) == 0
}

func (m *mask) maskText(text string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, spelling := range m.spellings {
		text = strings.ReplaceAll(text, spelling, masked)
	}
	return text
}

// maskJSON masks each string and number by its value, however it is escaped, so
// that the document stays JSON.
func (m *mask) maskJSON(document json.RawMessage) json.RawMessage {
	if m.empty() {
		return document
	}
	tokens := json.NewDecoder(bytes.NewReader(document))
	tokens.UseNumber()
	var safe json.RawMessage
	copied := 0
	for {
		start := int(tokens.InputOffset())
		token, err := tokens.Token()
		if err != nil {
			break
		}
		value, _ := token.(string)
		if number, ok := token.(json.Number); ok {
			value = number.String()
		}
		if hidden := m.maskText(value); hidden != value {
			end := int(tokens.InputOffset())
			start = end - len(bytes.TrimLeft(document[start:end], ",: \t\r\n"))
			safe, copied = append(append(safe, document[copied:start]...), wire.String(hidden)...), end
		}
	}
	if safe == nil {
		return document
	}
	return append(safe, document[copied:]...)
}
