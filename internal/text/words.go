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

// List returns "a, b and c", joined by the given conjunction.
func List(items []string, conjunction string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
	}
	return strings.Join(items, "")
}

// Literals is List with each word in backticks.
func Literals(words []string, conjunction string) string { return List(backticked(words), conjunction) }

func backticked(words []string) []string {
	literals := make([]string, len(words))
	for i, word := range words {
		literals[i] = "`" + word + "`"
	}
	return literals
}

// OneLine folds every run of white space, line breaks included, to one space.
func OneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// few is how many names of a long list are shown.
const few = 5

// FirstFew is Literals for a list that may be long: it names five, and counts the rest.
func FirstFew(names []string) string {
	if len(names) <= few {
		return Literals(names, "and")
	}
	return andMore(backticked(names[:few]), len(names)-few)
}

// SomeOf is FirstFew for a column or a line of results, where names stand bare.
// A sixth name is as short as its count, so it is shown.
func SomeOf(names []string) string {
	if len(names) <= few+1 {
		return strings.Join(names, ", ")
	}
	return andMore(names[:few], len(names)-few)
}

func andMore(shown []string, rest int) string {
	return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), rest)
}
