package host

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestReadEvents(t *testing.T) {
	var events []string
	last := ""
	readEvents(strings.NewReader(": ping\n\nid: 7\r\ndata: {\r\ndata:}\r\n\r\nevent: message\ndata: 2\n\ndata: cut short"), &last, func(data []byte) {
		events = append(events, string(data))
	})
	if !slices.Equal(events, []string{" {\n}\n", " 2\n"}) || last != "7" {
		t.Errorf("got %q after %q", events, last)
	}
}

func FuzzReadEvents(f *testing.F) {
	f.Add([]byte("id: 1\ndata: a\ndata\n\n:\r\n"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		total := 0
		readEvents(bytes.NewReader(stream), new(string), func(data []byte) { total += len(data) })
		if total > len(stream) {
			t.Errorf("%d bytes of data from %d", total, len(stream))
		}
	})
}
