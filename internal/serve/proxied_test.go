package serve

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

func TestDefinitionsThatStrictClientsRefuse(t *testing.T) {
	for sent, want := range map[string]string{
		`{"inputSchema":{"z":1,"type":"object"},"future":1.10}`: `{"future":1.10,"inputSchema":{"z":1,"type":"object"},"name":"s__t"}`,
		`{"description":null}`:                                        `{"inputSchema":{"type":"object"},"name":"s__t"}`,
		`{"inputSchema":{"type":"object","required":null}}`:           `{"inputSchema":{"type":"object"},"name":"s__t"}`,
		`{"inputSchema":{},"outputSchema":{"type":"array"}}`:          `{"inputSchema":{"type":"object"},"name":"s__t"}`,
		`{"description":7}`:                                           "",
		`{"inputSchema":{"type":"object","required":"everything"}}`:   "",
		`{"inputSchema":{},"annotations":{"readOnlyHint":"perhaps"}}`: "",
	} {
		tool, err := newProxied(nil, host.Tool{ServerID: "s", Name: "t", Definition: []byte(sent)}, UsualPrefix)
		if got := string(tool.definitionFor(false)); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%s became %s, %v", sent, got, err)
		}
	}
}

func TestNamesLeaveRoomForThePrefix(t *testing.T) {
	long := host.Tool{ServerID: strings.Repeat("s", 40), Name: strings.Repeat("t", 40)}
	usual, _ := newProxied(nil, long, UsualPrefix)
	for _, prefix := range []string{UsualPrefix, strings.Repeat("p", MaxPrefix)} {
		tool, _ := newProxied(nil, long, prefix)
		if name := prefix + tool.names[0]; len(name) != 64 || !slices.Contains(tool.names, usual.names[0]) {
			t.Errorf("%s does not fill what a model takes, or escapes a veto of %s", name, usual.names[0])
		}
	}
}

func FuzzComplete(f *testing.F) {
	for _, seed := range []string{`{}`, `{ }`, `{"a":"resultType"}`, `{"resultType":"x","_meta":{}}`, `{"a":{"_meta":1}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, result []byte) {
		if !json.Valid(result) || result[0] != '{' {
			return
		}
		got := wire.Fields((&Server{serverInfo: `"_meta":{}`}).complete(result, true))
		if got["resultType"] == nil || got["_meta"] == nil {
			t.Errorf("%s became %s", result, got.JSON())
		}
		for key, value := range wire.Fields(result) {
			if string(got[key]) != string(value) {
				t.Errorf("%s became %s", result, got.JSON())
			}
		}
	})
}
