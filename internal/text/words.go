package text

import (
	"fmt"
	"strings"
)

// Count returns "1 skill" or "3 skills".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Literals returns "`a`, `b` and `c`", joined by the given conjunction.
func Literals(words []string, conjunction string) string {
	if len(words) == 0 {
		return ""
	}
	last := "`" + words[len(words)-1] + "`"
	if len(words) == 1 {
		return last
	}
	return "`" + strings.Join(words[:len(words)-1], "`, `") + "` " + conjunction + " " + last
}

// OneLine folds every run of white space, line breaks included, to one space.
func OneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// FirstFew is Literals for a list that may be long: it names five, and counts the rest.
func FirstFew(names []string) string {
	const few = 5
	if len(names) <= few {
		return Literals(names, "and")
	}
	return fmt.Sprintf("`%s` and %d more", strings.Join(names[:few], "`, `"), len(names)-few)
}
