package search

import (
	"slices"
	"strings"
)

// These bound a builder's memory. It starts another segment after so many documents,
// and past so many different words it also forgets their stems.
const maxDocuments, maxWords = 1000, 60_000

// A Builder makes segments. The zero Builder is ready to use.
type Builder struct {
	done    []*Segment
	segment Segment
	lists   []termList
	// byTerm is a term's place in lists, and order holds those places sorted by term.
	byTerm map[string]uint32
	order  []uint32
	// byWord saves stemming a word twice. It gives the word's part of stemLists,
	// which holds places in lists.
	byWord    map[string][2]uint32
	stemLists []uint32
}

type termList struct {
	postingList
	term string
}

// count adds one occurrence.
func (p *postingList) count(doc int, field Field) {
	end := len(p.encoded) - 1
	if end < 0 || p.last != doc || Field(p.encoded[end]&(1<<fieldBits-1)) != field {
		p.add(doc, field, 1)
	} else if p.encoded[end]>>fieldBits < maxCount {
		p.encoded[end] += 1 << fieldBits
	}
}

// Add indexes the next document.
func (b *Builder) Add(key string, document Document) {
	if len(b.byWord) > maxWords {
		*b = Builder{done: b.Segments()}
	} else if len(b.segment.Keys) == maxDocuments {
		b.seal()
	}
	if b.byWord == nil {
		b.byWord, b.byTerm = map[string][2]uint32{}, map[string]uint32{}
	}
	doc := len(b.segment.Keys)
	b.segment.Keys = append(b.segment.Keys, key)
	// Looking words up and counting them are separate loops, so that the processor
	// can wait for several lists at once.
	places := make([]uint32, 0, 2048)
	for field, text := range document {
		places = places[:0]
		words(text, func(word string) { places = append(places, b.listsOf(word)...) })
		for _, place := range places {
			b.lists[place].count(doc, Field(field))
			// In a body, a near miss is only noise.
			if Field(field) < Body && hasRelatives(b.lists[place].term) {
				relatives := b.listOf(relativeMark + b.lists[place].term)
				b.lists[relatives].count(doc, Field(field))
			}
		}
		b.segment.Lengths = append(b.segment.Lengths, uint32(len(places)))
	}
}

func (b *Builder) listsOf(word string) []uint32 {
	part, known := b.byWord[word]
	if !known {
		word = strings.Clone(word) // Or the maps would keep every document alive.
		part[0] = uint32(len(b.stemLists))
		for _, stem := range stems(word) {
			b.stemLists = append(b.stemLists, b.listOf(stem))
		}
		part[1] = uint32(len(b.stemLists))
		b.byWord[word] = part
	}
	return b.stemLists[part[0]:part[1]]
}

func (b *Builder) listOf(term string) uint32 {
	place, known := b.byTerm[term]
	if !known {
		place = uint32(len(b.lists))
		b.byTerm[term], b.lists = place, append(b.lists, termList{term: term})
	}
	return place
}

// Segments returns the index of the documents added.
func (b *Builder) Segments() []*Segment {
	b.seal()
	return b.done
}

// seal makes a segment of the lists, and empties them.
func (b *Builder) seal() {
	if len(b.order) < len(b.lists) {
		for place := len(b.order); place < len(b.lists); place++ {
			b.order = append(b.order, uint32(place))
		}
		slices.SortFunc(b.order, func(i, j uint32) int { return strings.Compare(b.lists[i].term, b.lists[j].term) })
	}
	s, size := b.segment, 0
	for _, list := range b.lists {
		size += len(list.encoded)
	}
	s.postings = make([]byte, 0, size)
	var terms strings.Builder
	for _, place := range b.order {
		if list := &b.lists[place]; len(list.encoded) > 0 {
			s.postings = append(s.postings, list.encoded...)
			s.endTerm(&terms, list.term)
			list.postingList = postingList{encoded: list.encoded[:0]}
		}
	}
	b.done, b.segment = append(b.done, &s), Segment{}
}
