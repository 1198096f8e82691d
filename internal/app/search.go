package app

import (
	"cmp"
	"slices"
	"strings"
)

// A Match is a marketplace's entry that a search found.
type Match struct {
	Entry
	Marketplace string `json:"marketplace"`
	// words is how many of the query's words it holds, and weight how prominently.
	words, weight int
}

// Search finds the entries that hold the most of a query's words, best first.
// A word counts most in a name, then in keywords, then in a description.
func Search(marketplaces []Marketplace, query string) []Match {
	words := strings.Fields(strings.ToLower(query))
	matches, most := []Match{}, min(1, len(words))
	for _, m := range marketplaces {
		for _, entry := range m.Entries {
			match := Match{Entry: entry, Marketplace: m.Name}
			name, keywords, description := strings.ToLower(entry.Name), strings.ToLower(strings.Join(entry.Keywords, " ")), strings.ToLower(entry.Description)
			for _, word := range words {
				weight := 4*prominence(name, word) + 2*prominence(keywords, word) + prominence(description, word)
				match.words += min(weight, 1)
				match.weight += weight
			}
			if match.words >= most {
				matches, most = append(matches, match), match.words
			}
		}
	}
	matches = slices.DeleteFunc(matches, func(m Match) bool { return m.words < most })
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Or(b.weight-a.weight, cmp.Compare(a.Name, b.Name)) })
	return matches
}

// prominence is 4 when the word is all of the text, 2 when it starts a word
// there, 1 when it only lies inside one, and otherwise 0.
func prominence(text, word string) int {
	switch {
	case !strings.Contains(text, word):
		return 0
	case text == word:
		return 4
	case strings.HasPrefix(text, word) || strings.Contains(text, " "+word) || strings.Contains(text, "-"+word):
		return 2
	}
	return 1
}
