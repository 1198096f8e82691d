// Package text holds the small operations on people's text that several
// packages share.
package text

import (
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file's text as UTF-8 without a byte-order mark, whether it
// was saved as UTF-8 or, as PowerShell does, as UTF-16. The result may be data
// itself, and must not be changed.
func Decode(data []byte) []byte {
	// Unlike transform.Bytes, this copies nothing that it leaves as it is. The
	// decoders substitute U+FFFD for what they cannot read; they never fail.
	decoded, _, _ := transform.String(unicode.BOMOverride(transform.Nop), unsafe.String(unsafe.SliceData(data), len(data)))
	return unsafe.Slice(unsafe.StringData(decoded), len(decoded))
}
