package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
)

const (
	// saturation is BM25's k1: how soon repeats of a word stop counting.
	saturation = 1.5
	// relativeWeight is what a related word counts for, beside the word itself.
	relativeWeight = 0.4
)

// tuning gives each field's weight, and BM25's b: how far its length discounts it.
var tuning = [fields]struct{ weight, lengthEffect float32 }{
	Name:        {3, 0.3},
	Aliases:     {3, 0.3},
	Description: {1.5, 0.4},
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
	// Words holds the query's words that each field has, or has a relative of.
	Words [fields][]string
	// Firm counts the query's telling words that stand as they are in a field before
	// Body, FirmName those in Name or Aliases, and Contrary those only in Against.
	Firm, FirmName, Contrary int
}

// A tally is what one term comes to in one document.
type tally struct {
	doc int32
	// exact and relative have a bit for each field that has the term, or a relative.
	exact, relative uint8
	weights         [2]float32 // For and against.
}

// described has a bit for each field that an author writes to be found by.
const described = 1<<Body - 1

// contrary reports whether the document has the term against it and not for it.
func (t tally) contrary() bool { return t.exact&(1<<Against) != 0 && t.exact&described == 0 }

// scratch is the memory of one search.
type scratch struct {
	scores []float32
	// tallies holds each term's in turn, and latest a document's last one, from 1.
	tallies []tally
	latest  []int32
}

// Search returns the best of the accepted documents, and at most limit of them.
// Ties go to the one that comes first by order.
func (x *Index) Search(query string, limit int, accept func(doc int) bool, order func(a, b int) int) []Hit {
	work, _ := x.scratch.Get().(*scratch)
	if work == nil {
		work = &scratch{scores: make([]float32, len(x.worth)), latest: make([]int32, len(x.worth))}
	}
	defer x.scratch.Put(work)
	clear(work.scores)
	clear(work.latest)
	work.tallies = work.tallies[:0]

	terms := parseQuery(query)
	ends := make([]uint32, len(terms))
	for i, term := range terms {
		start := len(work.tallies)
		x.tally(work, term.stem)
		ends[i] = uint32(len(work.tallies))
		x.score(work.scores, work.tallies[start:], term.weight())
	}

	best := top(work.scores, limit, accept, order)
	hits, hitOf := make([]Hit, len(best)), work.latest
	clear(hitOf)
	for i, doc := range best {
		hits[i], hitOf[doc] = Hit{Doc: doc, Score: float64(work.scores[doc])}, int32(i+1)
	}
	for i, term := range terms {
		from, to := span(ends, i)
		for _, t := range work.tallies[from:to] {
			if n := hitOf[t.doc]; n > 0 {
				hits[n-1].note(term, t)
			}
		}
	}
	return hits
}

func (h *Hit) note(term queryTerm, t tally) {
	for field := range fields {
		if (t.exact|t.relative)&(1<<field) != 0 && !slices.Contains(h.Words[field], term.word) {
			h.Words[field] = append(h.Words[field], term.word)
		}
	}
	if term.weak {
		return
	}
	if t.contrary() {
		h.Contrary++
	} else if t.exact&described != 0 {
		h.Firm++
	}
	if t.exact&(1<<Name|1<<Aliases) != 0 {
		h.FirmName++
	}
}

// tally adds a stem's tally for each document that has it or a relative.
func (x *Index) tally(work *scratch, stem string) {
	start, first := int32(len(work.tallies)), 0
	for _, s := range x.segments {
		add := func(term int, exact bool) {
			for list := s.postingsOf(term); list.next(); {
				doc := first + list.doc
				worth := x.worth[doc][list.field] * float32(list.count)
				if worth == 0 {
					continue
				}
				if work.latest[doc] <= start {
					work.tallies = append(work.tallies, tally{doc: int32(doc)})
					work.latest[doc] = int32(len(work.tallies))
				}
				if t := &work.tallies[work.latest[doc]-1]; exact {
					t.exact |= 1 << list.field
					t.weights[list.field/Against] += worth
				} else {
					t.relative |= 1 << list.field
					t.weights[0] += worth * relativeWeight
				}
			}
		}
		if i := s.from(stem); i < len(s.TermEnds) && s.term(i) == stem {
			add(i, true)
		}
		if hasRelatives(stem) {
			family := relativeMark + stem[:shortestRelative]
			for i := s.from(family); i < len(s.TermEnds) && strings.HasPrefix(s.term(i), family); i++ {
				if related(stem, s.term(i)[len(relativeMark):]) {
					add(i, false)
				}
			}
		}
		first += len(s.Keys)
	}
}

// score adds one term's share to each document's score.
func (x *Index) score(scores []float32, tallies []tally, weight float32) {
	// A mention in a body counts as part of a document, or a word that long bodies
	// use in passing would be worth nothing in the one name that has it.
	const passing = 0.25
	exact, relatives := 0.0, 0.0
	for _, t := range tallies {
		switch t.exact {
		case 0:
			relatives++
		case 1 << Body:
			exact += passing
		default:
			exact++
		}
	}
	rarity := func(frequency float64) float32 {
		return weight * float32(math.Log(1+(float64(x.size)-frequency+0.5)/(frequency+0.5)))
	}
	ofExact, ofRelative := rarity(exact), rarity(exact+relatives)
	for _, t := range tallies {
		score := saturate(t.weights[0])
		if t.contrary() {
			score -= saturate(t.weights[1])
		} else if t.weights[1] > 0 {
			score *= 0.9 // "Not for scanned PDFs" must not lose a PDF skill the word.
		}
		if t.exact != 0 {
			scores[t.doc] += score * ofExact
		} else {
			scores[t.doc] += score * ofRelative
		}
	}
}

func saturate(weight float32) float32 { return weight * (saturation + 1) / (weight + saturation) }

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
