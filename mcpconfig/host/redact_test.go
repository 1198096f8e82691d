package host

import "testing"

func TestMaskingJSON(t *testing.T) {
	var m mask
	m.add(shortestSecret, []string{`a/b&"é-secret`, "424242"})
	for sent, want := range map[string]string{
		`{"a": "is a\/b\u0026\"\u00e9-secret", "n": 1.10}`: `{"a": "is [redacted]", "n": 1.10}`,
		`["{\"inner\":\"a/b&\\\"é-secret\"}"]`:             `["{\"inner\":\"[redacted]\"}"]`,
		`{"pin" : 424242, "424242":["x", "pin 424242"]}`:   `{"pin" : "[redacted]", "[redacted]":["x", "pin [redacted]"]}`,
		`{"z":9007199254740993, "s":"\u00e9"}`:             `{"z":9007199254740993, "s":"\u00e9"}`,
	} {
		if got := m.maskJSON([]byte(sent)); string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", sent, got, want)
		}
	}
}
