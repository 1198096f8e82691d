package search

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"
)

// saturation is BM25's k1: how soon repeats of a word stop counting.
var saturation float32 = 2

// tuning gives each field's weight, and BM25's b: how far its length discounts it.
var tuning = [fields]struct{ weight, lengthEffect float32 }{
	Name:        {3, 0.3},
	Aliases:     {3, 0.3},
	Description: {1.5, 0.5},
	Triggers:    {2, 0.5},
	Examples:    {1.5, 0.5},
	Body:        {0.15, 0.75},
	Against:     {1.5, 0.3},
}

// An Index searches segments as one collection, which numbers their documents
// end to end. It is safe for concurrent use.
type Index struct {
	segments []*Segment
	// worth is what one occurrence counts for in each field of each document. It
	// is 0 throughout a document that is left out.
	worth   [][fields]float32
	size    int
	scratch sync.Pool
}

// NewIndex returns the index of the documents for which included is true.
func NewIndex(segments []*Segment, included func(doc int) bool) *Index {
	x := &Index{segments: segments}
	var total, filled [fields]float32
	for _, s := range segments {
		for lengths := range slices.Chunk(s.Lengths, int(fields)) {
			var counted [fields]float32
			if included(len(x.worth)) {
				x.size++
				for field, length := range lengths {
					counted[field] = float32(length)
					total[field] += float32(length)
					filled[field] += float32(min(length, 1))
				}
			}
			x.worth = append(x.worth, counted)
		}
	}
	for doc := range x.worth {
		for field, length := range x.worth[doc] {
			if t := tuning[field]; length > 0 {
				x.worth[doc][field] = t.weight / (1 - t.lengthEffect + t.lengthEffect*length*filled[field]/total[field])
			}
		}
	}
	return x
}

// A Hit is a document that matches.
type Hit struct {
	Doc   int
	Score float64
	// Words holds the query's words that each field has.
	Words [fields][]string
}

// A queryTerm is a stem, and the word that was typed for it.
type queryTerm struct{ stem, word string }

// maxTerms bounds the cost of a query that is a pasted page.
const maxTerms = 256

func parseQuery(query string) []queryTerm {
	var parsed []queryTerm
	words(query, func(word string) {
		if len(parsed) >= maxTerms {
			return
		}
		for _, stem := range terms(word) {
			if !slices.ContainsFunc(parsed, func(t queryTerm) bool { return t.stem == stem }) {
				parsed = append(parsed, queryTerm{stem, strings.ToLower(word)})
			}
		}
	})
	return parsed
}

// A tally is what one term comes to in one document.
type tally struct {
	doc     int32
	fields  uint8
	weights [2]float32 // For and against.
}

type scratch struct {
	scores  []float32
	tallies []tally
}

// Search returns the best of the accepted documents, and at most limit of them.
// Ties go to the one that comes first by order.
func (x *Index) Search(query string, limit int, accept func(doc int) bool, order func(a, b int) int) []Hit {
	work, _ := x.scratch.Get().(*scratch)
	if work == nil {
		work = &scratch{scores: make([]float32, len(x.worth))}
	}
	defer x.scratch.Put(work)
	clear(work.scores)
	work.tallies = work.tallies[:0]

	parsed := parseQuery(query)
	ends := make([]uint32, len(parsed))
	for i, term := range parsed {
		start := len(work.tallies)
		work.tallies = x.tally(work.tallies, term.stem)
		ends[i] = uint32(len(work.tallies))
		rarity := x.rarity(work.tallies[start:])
		for _, t := range work.tallies[start:] {
			work.scores[t.doc] += rarity * (saturate(t.weights[0]) - saturate(t.weights[1]))
		}
	}

	best := top(work.scores, limit, accept, order)
	hits := make([]Hit, len(best))
	for h, doc := range best {
		hits[h] = Hit{Doc: doc, Score: float64(work.scores[doc])}
		for i, term := range parsed {
			from, to := span(ends, i)
			at, ok := slices.BinarySearchFunc(work.tallies[from:to], doc, func(t tally, doc int) int { return int(t.doc) - doc })
			for field := range fields {
				if words := &hits[h].Words[field]; ok && work.tallies[int(from)+at].fields&(1<<field) != 0 && !slices.Contains(*words, term.word) {
					*words = append(*words, term.word)
				}
			}
		}
	}
	return hits
}

func saturate(weight float32) float32 { return weight * (saturation + 1) / (weight + saturation) }

// tally appends a term's tally in each document that has it, in order.
func (x *Index) tally(tallies []tally, stem string) []tally {
	first, last := 0, -1
	for _, s := range x.segments {
		if i, ok := sort.Find(len(s.TermEnds), func(i int) int { return strings.Compare(stem, s.term(i)) }); ok {
			s.each(i, func(doc int, field Field, count uint8) {
				doc += first
				worth := x.worth[doc][field]
				if worth == 0 {
					return
				}
				if doc != last {
					tallies, last = append(tallies, tally{doc: int32(doc)}), doc
				}
				t := &tallies[len(tallies)-1]
				t.fields |= 1 << field
				t.weights[field/Against] += worth * float32(count)
			})
		}
		first += len(s.Keys)
	}
	return tallies
}

// rarity is a term's inverse document frequency. A mention in a body counts as
// part of a document, or a word that long bodies use in passing would be worth
// nothing in the one name that has it.
func (x *Index) rarity(tallies []tally) float32 {
	const passing = 0.25
	frequency := 0.0
	for _, t := range tallies {
		if t.fields == 1<<Body {
			frequency += passing
		} else {
			frequency++
		}
	}
	return float32(math.Log(1 + (float64(x.size)-frequency+0.5)/(frequency+0.5)))
}

// top returns the best documents in order, without sorting the rest.
func top(scores []float32, limit int, accept func(int) bool, order func(a, b int) int) []int {
	var best []int
	var floor float32
	trim := func() {
		slices.SortFunc(best, func(a, b int) int {
			if byScore := cmp.Compare(scores[b], scores[a]); byScore != 0 {
				return byScore
			}
			return order(a, b)
		})
		best = best[:min(len(best), limit)]
	}
	for doc, score := range scores {
		if score <= 0 || score < floor || score == floor && order(doc, best[limit-1]) > 0 || !accept(doc) {
			continue
		}
		if best = append(best, doc); len(best)/2 > limit {
			trim()
			floor = scores[best[limit-1]]
		}
	}
	trim()
	return best
}
