// Package text holds the small operations on people's text that several
// packages share.
package text

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file's text as UTF-8 without a byte-order mark, whether it
// was saved as UTF-8 or, as PowerShell does, as UTF-16.
func Decode(data []byte) []byte {
	// These decoders substitute U+FFFD for what they cannot read; they never fail.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return decoded
}
