package schemas_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/schemas"
)

func ExampleSchema_Check() {
	document := schemas.Plugin.Check("plugin.json", []byte(`{
  "$schema": "`+schemas.PluginID+`",
  "name": "demo",
  "keyword": ["example"]
}`))
	for _, violation := range document.Violations {
		fmt.Println(violation)
		fmt.Println(violation.Hint)
	}
	// Output:
	// plugin.json:4: `keyword` is not a field that Agent Plugins 1.0.0 allows here
	// did you mean `keywords`?
}

// lookahead evaluates ^(?!no)yes, the one construct of the official schemas that Go's regexp lacks.
type lookahead struct{ no, yes *regexp.Regexp }

func (l lookahead) MatchString(s string) bool { return !l.no.MatchString(s) && l.yes.MatchString(s) }
func (l lookahead) String() string            { return l.yes.String() }

func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if parts := regexp.MustCompile(`^\^\(\?!(.*?\))\)(.*)$`).FindStringSubmatch(pattern); parts != nil {
		return lookahead{regexp.MustCompile("^" + parts[1]), regexp.MustCompile("^" + parts[2])}, nil
	}
	return regexp.Compile(pattern)
}

// A judge holds one of our schemas to the official one.
type judge struct {
	ours           schemas.Schema
	official       *jsonschema.Schema
	valid, invalid int
}

func newJudge(t *testing.T, ours schemas.Schema, file string) *judge {
	compiler := jsonschema.NewCompiler()
	compiler.UseRegexpEngine(compilePattern)
	official, err := compiler.Compile(testenv.Shared(t, "reference", file))
	if err != nil {
		t.Fatal(err)
	}
	return &judge{ours: ours, official: official}
}

func (j *judge) compare(t *testing.T, data []byte) {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err == nil {
		err = j.official.Validate(value)
	}
	if violations := j.ours.Check("file", data).Violations; (err == nil) != (len(violations) == 0) {
		t.Fatalf("the verdicts differ on %s\nofficial: %v\nours: %v", data, err, violations)
	}
	if err == nil {
		j.valid++
	} else {
		j.invalid++
	}
}

func (j *judge) wantBothVerdicts(t *testing.T, least int) {
	t.Helper()
	if j.valid < least || j.invalid < least {
		t.Errorf("only %d valid and %d invalid documents were compared", j.valid, j.invalid)
	}
}

func TestSameVerdictsOnTheCorpus(t *testing.T) {
	t.Parallel()
	plugin, mcp := newJudge(t, schemas.Plugin, "plugin.schema.json"), newJudge(t, schemas.MCP, "mcp.schema.json")
	for _, name := range testenv.CorpusNames() {
		err := filepath.WalkDir(testenv.Corpus(t, name), func(name string, entry fs.DirEntry, err error) error {
			j, id := plugin, schemas.PluginID
			if strings.HasSuffix(name, "mcp.json") {
				j, id = mcp, schemas.MCPID
			} else if err != nil || entry.Name() != "plugin.json" {
				return err
			}
			data, err := os.ReadFile(name)
			j.compare(t, data)
			// Without our identifier and our word for HTTP, a vendor's file fails for those alone.
			data = bytes.ReplaceAll(data, []byte(`"http"`), []byte(`"streamable-http"`))
			j.compare(t, bytes.Replace(data, []byte("{"), []byte(`{"$schema": "`+id+`",`), 1))
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	plugin.wantBothVerdicts(t, 100)
	mcp.wantBothVerdicts(t, 2)
}

// generator makes documents that are right in most places and wrong in a few.
type generator struct{ *rand.Rand }

func (g generator) oneOf(values ...any) any { return values[g.IntN(len(values))] }

func (g generator) object(required, optional map[string]any) any {
	object := map[string]any{}
	// Sorted, so that the seed decides the outcome.
	for _, key := range slices.Sorted(maps.Keys(required)) {
		if g.IntN(25) > 0 {
			object[key] = required[key]
		}
	}
	for _, key := range slices.Sorted(maps.Keys(optional)) {
		if g.IntN(2) > 0 {
			object[key] = optional[key]
		}
	}
	if keys := slices.Sorted(maps.Keys(object)); g.IntN(8) == 0 {
		keys = append(keys, "extra", "url", "command", "PLUGIN_ROOT", "PLUGIN_DATA")
		object[keys[g.IntN(len(keys))]] = g.oneOf(nil, 1, true, "", "x", []any{}, []any{1}, map[string]any{}, map[string]any{"a": 1})
	}
	return object
}

func (g generator) words(most int, parts ...any) string {
	var s strings.Builder
	for range g.IntN(most + 1) {
		s.WriteString(g.oneOf(parts...).(string))
	}
	return s.String()
}

func (g generator) manifest() any {
	type fields = map[string]any
	return g.object(fields{"$schema": schemas.PluginID, "name": g.words(7, "a", "b", "7", "z", "-", ".", "a", g.oneOf("A", "_", "\n", strings.Repeat("x", 60)))}, fields{
		"version": "1", "description": "", "homepage": "h", "repository": "r", "license": "l", "keywords": []any{"k"},
		"author": g.object(nil, fields{"name": "n", "email": "e", "url": "u"}), "extensions": g.object(nil, fields{"a.b": fields{"c": 1}}),
	})
}

func (g generator) mcp() any {
	type fields = map[string]any
	texts := g.object(nil, fields{"A": "b"})
	return g.object(fields{"$schema": schemas.MCPID, "mcpServers": g.object(nil, fields{
		"local": g.object(fields{"type": g.oneOf("stdio", "stdio", "stdio", "sse"), "command": "c"}, fields{
			"args": []any{"a"}, "env": texts, "cwd": g.words(3, "./", "${PLUGIN_ROOT}", "${PLUGIN_DATA}", "/", ".", "x"),
		}),
		"remote": g.object(fields{"type": g.oneOf("sse", "streamable-http", "sse", "http"), "url": "u"}, fields{"headers": texts}),
	})}, nil)
}

func TestSameVerdictsOnGeneratedDocuments(t *testing.T) {
	t.Parallel()
	g := generator{rand.New(rand.NewPCG(1, 2))}
	for _, test := range []struct {
		*judge
		generate func() any
	}{{newJudge(t, schemas.Plugin, "plugin.schema.json"), g.manifest}, {newJudge(t, schemas.MCP, "mcp.schema.json"), g.mcp}} {
		for range 5000 {
			data, err := json.Marshal(test.generate())
			if err != nil {
				t.Fatal(err)
			}
			test.compare(t, data)
		}
		test.wantBothVerdicts(t, 500)
	}
}
