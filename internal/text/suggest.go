package text

import "strings"

// Closest returns the name that typed was most likely meant to be, or "" when
// none is near.
func Closest(typed string, names []string) string {
	typed = strings.ToLower(typed)
	best, bestDistance := "", max(2, len(typed)/3)+1
	containing := ""
	for _, name := range names {
		lower := strings.ToLower(name)
		if d := editDistance([]rune(typed), []rune(lower)); d < bestDistance && d < len(typed) {
			best, bestDistance = name, d
		}
		if len(typed) >= 3 && strings.Contains(lower, typed) && (containing == "" || len(name) < len(containing)) {
			containing = name
		}
	}
	if best == "" {
		return containing
	}
	return best
}

// DidYouMean returns a hint that names the closest name, or else the fallback.
func DidYouMean(typed string, names []string, fallback string) string {
	if name := Closest(typed, names); name != "" {
		return "did you mean `" + name + "`?"
	}
	return fallback
}

func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			substitution := diagonal
			if a[i] != b[j] {
				substitution++
			}
			diagonal = row[j+1]
			row[j+1] = min(row[j+1]+1, row[j]+1, substitution)
		}
	}
	return row[len(b)]
}
