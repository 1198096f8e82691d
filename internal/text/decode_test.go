package text

import (
	"strings"
	"testing"
)

func FuzzBothFormsOfDecodeAgree(f *testing.F) {
	long := strings.Repeat("a\x00=\xd8\x00\xde", 100)
	for _, seed := range []string{"", "\xef", "plain \xff", "\xef\xbb\xbfmarked", "\xff\xfe" + long, "\xfe\xff" + long + "odd", long} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, want := DecodeString(data), string(Decode(data)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
