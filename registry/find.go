package registry

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/agentpkg/agentpkg/registry/internal/search"
)

// DefaultLimit is how many matches a Query gets when it does not say.
const DefaultLimit = 10

// A Query is a search for skills.
type Query struct {
	Text  string
	Limit int
	// Audience decides about skills that only the user may start. A Model never
	// finds them, a User finds them by "$name" or "/name", and a Reader by any word.
	Audience Audience
}

// A Match is a skill that a search found.
type Match struct {
	Skill *Skill
	// Score orders the matches of one search, and means nothing between searches.
	Score float64
	// Named says that the query asked for the skill by name.
	Named bool
	// Strong says that the skill is plainly what the query is about.
	Strong bool
	// Reasons say why, such as "description: pdf, merge".
	Reasons []string
}

// Find ranks the offered skills by BM25F over their names, aliases, descriptions,
// triggers, example queries and, at low weight, bodies. Words in when_not_to_use
// count against a skill. One that the query names as "$name" or "/name", or whose
// name is the whole query, comes first.
func (s *Snapshot) Find(q Query) []Match {
	f, limit := s.finder(), cmp.Or(max(q.Limit, 0), DefaultLimit)
	hits := f.Search(q.Text, limit,
		func(doc int) bool { return q.Audience == Reader || !f.skills[doc].UserOnly },
		func(a, b int) int { return f.ranks[a] - f.ranks[b] })

	best := 0.0
	if len(hits) > 0 {
		best = hits[0].Score
	}
	matches := s.mentions(q)
	named := len(matches)
	for i := range matches {
		matches[i].Score = round(best + 1)
	}
	for _, hit := range hits {
		skill := f.skills[hit.Doc]
		if i := slices.IndexFunc(matches[:named], func(m Match) bool { return m.Skill == skill }); i >= 0 {
			matches[i].Reasons = append(matches[i].Reasons, reasons(&hit)...)
		} else {
			matches = append(matches, Match{Skill: skill, Score: round(hit.Score), Strong: hit.Score >= best*nearBest && isStrong(&hit), Reasons: reasons(&hit)})
		}
	}
	return matches[:min(len(matches), limit)]
}

func round(score float64) float64 { return math.Ceil(score*1000) / 1000 }

// mentions returns the skills that a query names.
func (s *Snapshot) mentions(q Query) []Match {
	matches, seen := []Match{}, map[*Skill]bool{}
	add := func(ref string, audience Audience) {
		for _, skill := range s.lookup(ref) {
			if !seen[skill] && skill.admit(audience) == nil && skill.Enabled() {
				seen[skill] = true
				matches = append(matches, Match{Skill: skill, Named: true, Strong: skill.State != Ambiguous || strings.Contains(ref, ":"), Reasons: []string{"named: " + ref}})
			}
		}
	}
	for word := range strings.FieldsSeq(q.Text) {
		word = strings.TrimRightFunc(strings.TrimLeft(word, "(\"'`"), func(r rune) bool { return unicode.IsPunct(r) && r != '#' || r == '`' })
		if strings.HasPrefix(word, "/") || strings.HasPrefix(word, "$") {
			add(word, q.Audience)
			add(strings.ToLower(word), q.Audience)
		}
	}
	// A bare word is no request to start a skill that is hidden from the model.
	if q.Audience == User {
		q.Audience = Model
	}
	add(strings.TrimSpace(q.Text), q.Audience)
	return matches
}

// nearBest is the share of the best score that a strong match must have.
const nearBest = 0.7

// isStrong asks for evidence that does not depend on how many skills there are,
// as a score does: two of the query's words in what the author wrote to be found
// by, or one in the name or an alias, and none that speaks only against it.
func isStrong(hit *search.Hit) bool {
	return hit.Contrary == 0 && (hit.Firm >= 2 || hit.FirmName > 0)
}

func reasons(hit *search.Hit) []string {
	labels := search.Document{
		search.Name: "name", search.Aliases: "aliases", search.Description: "description", search.Triggers: "triggers",
		search.Examples: "example_queries", search.Body: "body", search.Against: "lowered by when_not_to_use",
	}
	var reasons []string
	for field, words := range hit.Words {
		if len(words) > 0 {
			reasons = append(reasons, labels[field]+": "+strings.Join(words, ", "))
		}
	}
	return reasons
}
