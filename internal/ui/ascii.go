package ui

import "github.com/charmbracelet/x/ansi"

// printableASCII is true of nearly all text, and far cheaper to find than what
// has to be known about the rest.
func printableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// columns returns how wide text is on a terminal.
func columns(text string) int {
	if printableASCII(text) {
		return len(text)
	}
	return ansi.StringWidth(text)
}
