package text

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func FuzzDecodeAgreesWithACopyingTransform(f *testing.F) {
	long := strings.Repeat("a\x00=\xd8\x00\xde", 100)
	for _, seed := range []string{"", "\xef", "plain \xff", "\xef\xbb\xbfmarked", "\xff\xfe" + long, "\xfe\xff" + long + "odd", long} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		want, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		if got := Decode(data); !bytes.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
