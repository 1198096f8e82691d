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

// A cell is what the term in hand comes to in one document.
type cell struct {
	weights [2]float32 // For and against.
	// fields has a bit for each field that has the term, and above those a bit for
	// each that has a relative.
	fields uint16
}

// A tally is a term's cell, once it is complete.
type tally struct {
	doc int32
	// exact and relative have a bit for each field that has the term, or a relative.
	exact, relative uint8
	// score is yet to be multiplied by the term's rarity.
	score float32
}

// described has a bit for each field that an author writes to be found by.
const described = 1<<Body - 1

// contrary reports whether the document has the term against it and not for it.
func (t tally) contrary() bool { return t.exact&(1<<Against) != 0 && t.exact&described == 0 }

// scratch is the memory of one search.
type scratch struct {
	scores []float32
	// cells is zero but for the documents in touched, which has room for one more than all.
	cells   []cell
	touched []int32
	// tallies holds each term's in turn.
	tallies []tally
	// hitOf is a document's place among the hits, from 1.
	hitOf []int32
}

// Search returns the best of the accepted documents, and at most limit of them.
// Ties go to the one that comes first by order.
func (x *Index) Search(query string, limit int, accept func(doc int) bool, order func(a, b int) int) []Hit {
	work, _ := x.scratch.Get().(*scratch)
	if work == nil {
		n := len(x.worth)
		work = &scratch{scores: make([]float32, n), cells: make([]cell, n), touched: make([]int32, 0, n+1), hitOf: make([]int32, n)}
	}
	defer x.scratch.Put(work)
	clear(work.scores)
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
	hits, hitOf := make([]Hit, len(best)), work.hitOf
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
	first := 0
	work.touched = work.touched[:0]
	for _, s := range x.segments {
		if i := s.from(stem); i < len(s.TermEnds) && s.term(i) == stem {
			x.add(work, s.postingsOf(i).rest, first, 1, 1)
		}
		if hasRelatives(stem) {
			family := relativeMark + stem[:shortestRelative]
			for i := s.from(family); i < len(s.TermEnds) && strings.HasPrefix(s.term(i), family); i++ {
				if related(stem, s.term(i)[len(relativeMark):]) {
					x.add(work, s.postingsOf(i).rest, first, 1<<8, relativeWeight)
				}
			}
		}
		first += len(s.Keys)
	}
	tallies, cells := work.tallies, work.cells
	for _, doc := range work.touched {
		c := &cells[doc]
		t := tally{doc: doc, exact: uint8(c.fields), relative: uint8(c.fields >> 8), score: saturate(c.weights[0])}
		if against := c.weights[1]; against > 0 && t.contrary() {
			t.score -= saturate(against)
		} else if against > 0 {
			t.score *= 0.9 // "Not for scanned PDFs" must not lose a PDF skill the word.
		}
		if c.weights[0]+c.weights[1] > 0 { // Or the document is left out.
			tallies = append(tallies, t)
		}
		*c = cell{}
	}
	work.tallies = tallies
}

// add puts postings into the cells. A search spends most of its time here, so it
// decodes them itself and has no branch that a processor cannot predict.
func (x *Index) add(work *scratch, postings []byte, doc int, mark uint16, weight float32) {
	worth, cells, touched, n := x.worth, work.cells, work.touched[:cap(work.touched)], len(work.touched)
	for i := 0; i+1 < len(postings); i += 2 {
		distance := int(postings[i])
		for shift := 7; postings[i] >= 0x80; shift += 7 {
			i++
			distance += (int(postings[i]) - 1) << shift // The 1 takes back the last byte's high bit.
		}
		doc += distance
		field, count, c := Field(postings[i+1]&(1<<fieldBits-1)), postings[i+1]>>fieldBits, &cells[doc]
		touched[n] = int32(doc)
		n += int((uint32(c.fields) - 1) >> 31) // 1 for a cell that was zero.
		c.fields |= mark << field
		c.weights[field/Against] += worth[doc][field] * float32(count) * weight
	}
	work.touched = touched[:n]
}

// score adds one term's share to each document's score.
func (x *Index) score(scores []float32, tallies []tally, weight float32) {
	var counts [1 << 8]int32
	for i := range tallies {
		counts[tallies[i].exact]++
	}
	// A mention in a body counts as part of a document, or a word that long bodies
	// use in passing would be worth nothing in the one name that has it.
	const passing = 0.25
	relatives := float64(counts[0])
	exact := float64(len(tallies)) - relatives - (1-passing)*float64(counts[1<<Body])
	rarity := func(frequency float64) float32 {
		return weight * float32(math.Log(1+(float64(x.size)-frequency+0.5)/(frequency+0.5)))
	}
	rarities := [2]float32{rarity(exact + relatives), rarity(exact)}
	for _, t := range tallies {
		scores[t.doc] += t.score * rarities[min(t.exact, 1)]
	}
}

func saturate(weight float32) float32 { return weight * (saturation + 1) / (weight + saturation) }

// top returns the best documents in order, without sorting the rest.
func top(scores []float32, limit int, accept func(int) bool, order func(a, b int) int) []int {
	var best []int
	floor := float32(math.SmallestNonzeroFloat32)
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
		if score < floor || score == floor && len(best) >= limit && order(doc, best[limit-1]) > 0 || !accept(doc) {
			continue
		}
		best = append(best, doc)
		if len(best)/2 > limit {
			trim()
			floor = scores[best[limit-1]]
		}
	}
	trim()
	return best
}
