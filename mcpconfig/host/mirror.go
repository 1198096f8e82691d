package host

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/agentpkg/agentpkg/internal/wire"
)

// A mirror is an argument that a tool's schema marks with x-mcp-header: in the
// stateless revision it is repeated in a header, for proxies to route by.
type mirror struct {
	header string
	path   []string
}

type markedSchema struct {
	Type       json.RawMessage         `json:"type"`
	Header     json.RawMessage         `json:"x-mcp-header"`
	Properties map[string]markedSchema `json:"properties"`
}

// findMirrors reads a tool's marks. A tool whose marks break the rules is not
// valid, and must not be offered.
func findMirrors(inputSchema json.RawMessage) (mirrors []mirror, valid bool) {
	var root markedSchema
	_ = json.Unmarshal(inputSchema, &root) // A schema such as `true` has no marks.
	valid = true
	var walk func(schema markedSchema, path []string)
	walk = func(schema markedSchema, path []string) {
		for name, property := range schema.Properties {
			path := append(slices.Clip(path), name)
			if property.Header != nil {
				mark := wire.Object{"header": property.Header, "type": property.Type}
				header := http.CanonicalHeaderKey("Mcp-Param-" + mark.Text("header"))
				valid = valid && httpguts.ValidHeaderFieldName(mark.Text("header")) &&
					slices.Contains([]string{"string", "integer", "boolean"}, mark.Text("type")) &&
					!slices.ContainsFunc(mirrors, func(m mirror) bool { return m.header == header })
				mirrors = append(mirrors, mirror{header, path})
			}
			walk(property, path)
		}
	}
	walk(root, nil)
	if !valid {
		return nil, false
	}
	return mirrors, true
}

func mirrorHeaders(mirrors []mirror, arguments json.RawMessage) http.Header {
	headers := http.Header{}
	for _, m := range mirrors {
		raw := arguments
		for _, name := range m.path {
			raw = wire.Fields(raw)[name]
		}
		var value any
		_ = json.Unmarshal(raw, &value) // An absent argument has no header.
		switch value := value.(type) {
		case string:
			headers.Set(m.header, headerText(value))
		case bool:
			headers.Set(m.header, strconv.FormatBool(value))
		case float64:
			headers.Set(m.header, strconv.FormatFloat(value, 'f', -1, 64))
		}
	}
	return headers
}

// headerText encodes a value that a header would not carry unchanged.
func headerText(value string) string {
	const opening, closing = "=?base64?", "?="
	if strings.TrimSpace(value) != value || strings.HasPrefix(value, opening) && strings.HasSuffix(value, closing) ||
		strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
		return opening + base64.StdEncoding.EncodeToString([]byte(value)) + closing
	}
	return value
}
