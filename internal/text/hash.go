package text

import (
	"crypto/sha256"
	"encoding/hex"
)

// Hash returns the first digits of a text's SHA-256, in hexadecimal, for use in
// a name. Such names are stored, so the result never changes.
func Hash(s string, digits int) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])[:digits]
}
