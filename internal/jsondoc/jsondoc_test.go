package jsondoc

import (
	"strings"
	"testing"
)

func TestEachSlipIsNamedWithItsLine(t *testing.T) {
	for document, want := range map[string]string{
		"":                           "line 1: the file is empty",
		" \n":                        "line 1: the file is empty",
		"{\n// note\n}":              "line 2: JSON does not allow comments",
		"{\"a\": 1 /* note */}":      "line 1: JSON does not allow comments",
		"{\n\"a\": 1,\n}":            "line 3: JSON does not allow a comma after the last item",
		"{\"a\": [1,\n]}":            "line 2: JSON does not allow a comma after the last item",
		"{\n“a”: 1}":                 "line 2: JSON needs straight double quotes",
		"{\"a\": ”b”}":               "line 1: JSON needs straight double quotes",
		"{'a': 1}":                   "line 1: JSON needs straight double quotes",
		"{\n\"a\":\u00a01}":          "line 2: JSON does not allow a no-break space",
		"{\n<<<<<<< HEAD\n}":         "line 2: the file holds an unresolved merge conflict",
		"{\n\"a\": 1,\n\"name\": 2}": "line 3: `name` cannot be a JSON number",
		"[]":                         "line 1: the document cannot be a JSON array",
		"{\n\"a\": \"open":           "line 2: unexpected end",
	} {
		var value struct {
			Name string `json:"name"`
		}
		if err := Unmarshal([]byte(document), &value); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", document, err, want)
		}
	}
}
