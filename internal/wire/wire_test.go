package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestReaderKeepsMessagesAndDropsNoise(t *testing.T) {
	const (
		call     = `{"jsonrpc":"2.0","id":9007199254740993,"method":"m","params":{"z":1.10,"a":"<"}}`
		refusal  = `{"jsonrpc":"2.0","id":"x","error":{"code":-1,"data":[1e999],"message":"no"}}`
		nothing  = `{"jsonrpc":"2.0","id":null,"result":null}`
		notified = `{"jsonrpc":"2.0","method":"n"}`
	)
	reader := NewReader(iotest.OneByteReader(strings.NewReader(
		"\ufeff" + call + "\r\n\nready\n{\"id\":1,\"msg\":\"log\"}\n[INFO] {\n[" + refusal + "," + nothing + "]\nbanner: " + notified)))
	for _, want := range []string{call, refusal, nothing, notified} {
		if message, err := reader.Read(); err != nil || string(message.Line()) != want+"\n" {
			t.Fatalf("got %s, %v; want %s", message.Line(), err, want)
		}
	}
	if _, err := reader.Read(); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\n\"a\":\r[]}}", `[{"jsonrpc":"2.0","method":"a\nb"},3]`, `x{"jsonrpc":"2.0","id":"","error":{"code":"x"}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, message := range Parse(input) {
			line := message.Line()
			if again := Parse(line); !json.Valid(line) || bytes.Count(line, []byte("\n")) != 1 || len(again) != 1 || !bytes.Equal(again[0].Line(), line) {
				t.Errorf("%q became %q", input, line)
			}
		}
	})
}
