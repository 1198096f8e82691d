package testenv

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Savings returns, by name, the ways in which people's editors save a text file.
func Savings() map[string]func(clean string) string {
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(s)) // Any text has a UTF-16 form.
			return encoded
		}
	}
	return map[string]func(string) string{
		"CRLF":             crlf,
		"BOM":              func(s string) string { return "\ufeff" + s },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"no final newline": func(s string) string { return strings.TrimRight(s, "\n") },
	}
}
