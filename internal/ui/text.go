package ui

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Styled is text with a look. The look never carries meaning that the text lacks.
type Styled struct {
	text  string
	style ansi.Style
}

// Plain is text with no look, for a table cell.
func Plain(text string) Styled { return Styled{text: text} }

// Bold is for the subject of a line.
func Bold(text string) Styled { return Styled{text, ansi.Style{}.Bold()} }

// Dim is for detail.
func Dim(text string) Styled { return Styled{text, ansi.Style{}.Faint()} }

// Green is for what was added, or works.
func Green(text string) Styled { return Styled{text, ansi.Style{}.ForegroundColor(ansi.Green)} }

// Yellow is for what changed, or needs a look.
func Yellow(text string) Styled { return Styled{text, ansi.Style{}.ForegroundColor(ansi.Yellow)} }

// Red is for what was removed, or failed.
func Red(text string) Styled { return Styled{text, ansi.Style{}.ForegroundColor(ansi.Red)} }

// Cyan is for advice.
func Cyan(text string) Styled { return Styled{text, ansi.Style{}.ForegroundColor(ansi.Cyan)} }

func (s *Stream) render(styled Styled) string {
	text := clean(styled.text, false)
	if s.colour && styled.style != nil && text != "" {
		return styled.style.Styled(text)
	}
	return text
}

// steersTerminal reports whether a character would act instead of being shown:
// a control, or an override of the direction of text.
func steersTerminal(r rune) bool {
	return unicode.IsControl(r) || r >= 0x202A && r <= 0x202E || r >= 0x2066 && r <= 0x2069
}

// clean spells out the characters that steer a terminal. Line breaks and tabs
// are kept in a block, and become spaces within a line.
func clean(text string, block bool) string {
	if printableASCII(text) || utf8.ValidString(text) && !strings.ContainsFunc(text, steersTerminal) {
		return text
	}
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case (r == '\n' || r == '\t') && !block:
			out.WriteByte(' ')
		case r != '\n' && r != '\t' && steersTerminal(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// escapeJSON escapes the steering characters that encoding/json lets through.
// They stand only inside strings, where the escape means the same.
func escapeJSON(document string) string {
	if !strings.ContainsFunc(document, func(r rune) bool { return r > '~' && steersTerminal(r) }) {
		return document
	}
	return clean(document, true)
}
