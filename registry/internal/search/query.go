package search

import (
	"slices"
	"strings"
)

// A queryTerm is a stem, and the word that was typed for it.
type queryTerm struct {
	stem, word     string
	weak, repeated bool
}

// maxTerms bounds the cost of a query that is a pasted page.
const maxTerms = 256

func parseQuery(query string) []queryTerm {
	var parsed []queryTerm
	words(query, func(word string) {
		if len(parsed) >= maxTerms {
			return
		}
		for _, stem := range stems(word) {
			if i := slices.IndexFunc(parsed, func(t queryTerm) bool { return t.stem == stem }); i >= 0 {
				parsed[i].repeated = true
			} else {
				word := strings.ToLower(word)
				parsed = append(parsed, queryTerm{stem: stem, word: word, weak: listed(weakWords(), word) || listed(weakWords(), stem)})
			}
		}
	})
	return parsed
}

func (t queryTerm) weight() float32 {
	switch {
	case t.weak:
		return 0.4
	case t.repeated:
		return 1.5
	}
	return 1
}

// relativeMark starts the terms among which a stem's relatives are looked for.
const relativeMark = "~"

// shortestRelative is the length below which a shared start means nothing.
const shortestRelative = 4

func hasRelatives(stem string) bool {
	return len(stem) >= shortestRelative && !strings.ContainsFunc(stem, func(r rune) bool { return r < 'a' || r > 'z' })
}

// related joins what stemming leaves apart: a short form and its word ("config",
// "configuration"), a word and a run-together name that starts with it, and long
// stems that differ only at the end ("analysi", "analyz").
func related(a, b string) bool {
	shared, shorter := 0, min(len(a), len(b))
	for shared < shorter && a[shared] == b[shared] {
		shared++
	}
	return a != b && (shared == shorter || shared > shortestRelative && shorter-shared == 1)
}
