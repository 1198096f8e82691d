// Package search ranks documents by BM25F over stemmed words.
//
// A [Segment] is the inverted index of some documents. It is immutable, is
// searched in the same compact form that it is stored in, and is brought up to
// date by merging what is still wanted of it with a segment of what is new. An
// [Index] searches several segments as one collection.
package search

import (
	"encoding/binary"
	"sort"
	"strings"

	"github.com/agentpkg/agentpkg/internal/flat"
)

// A Field is one part of a document.
type Field uint8

// The fields. A word in Against lowers the score.
const (
	Name Field = iota
	Aliases
	Description
	Triggers
	Examples
	Body
	Against
	fields
)

// A Document is the text of each field.
type Document [fields]string

// A Segment indexes documents, which it numbers from 0.
type Segment struct {
	// Keys says what each document is, to the caller.
	Keys []string
	// Lengths holds each document's number of words in each field.
	Lengths []uint32
	// Terms holds every term, in order and run together. Term i ends at TermEnds[i],
	// and its postings at PostingEnds[i].
	Terms                 string
	TermEnds, PostingEnds []uint32
	// A posting is a varint of the distance from the last document, then a byte
	// with the field in its low three bits and the count above them.
	postings []byte
}

const (
	fieldBits = 3
	maxCount  = 0xff >> fieldBits
)

func span(ends []uint32, i int) (from, to uint32) {
	if i > 0 {
		from = ends[i-1]
	}
	return from, ends[i]
}

func (s *Segment) term(i int) string {
	from, to := span(s.TermEnds, i)
	return s.Terms[from:to]
}

// from returns the number of the first term that is not before the given one.
func (s *Segment) from(term string) int {
	return sort.Search(len(s.TermEnds), func(i int) bool { return s.term(i) >= term })
}

// A cursor reads one term's postings, by document and then by field.
type cursor struct {
	rest  []byte
	doc   int
	field Field
	count uint8
}

func (s *Segment) postingsOf(term int) cursor {
	from, to := span(s.PostingEnds, term)
	return cursor{rest: s.postings[from:to]}
}

func (c *cursor) next() bool {
	if len(c.rest) == 0 {
		return false
	}
	distance, n := uint64(c.rest[0]), 1
	if distance >= 0x80 {
		distance, n = binary.Uvarint(c.rest)
	}
	c.doc, c.field, c.count = c.doc+int(distance), Field(c.rest[n]&(1<<fieldBits-1)), c.rest[n]>>fieldBits
	c.rest = c.rest[n+1:]
	return true
}

// A postingList is one term's postings while they are written.
type postingList struct {
	encoded []byte
	last    int
}

func (p *postingList) add(doc int, field Field, count uint8) {
	p.encoded = append(binary.AppendUvarint(p.encoded, uint64(doc-p.last)), count<<fieldBits|uint8(field))
	p.last = doc
}

func (s *Segment) endTerm(terms *strings.Builder, term string) {
	terms.WriteString(term)
	s.Terms = terms.String()
	s.TermEnds, s.PostingEnds = append(s.TermEnds, uint32(terms.Len())), append(s.PostingEnds, uint32(len(s.postings)))
}

// Merge returns one segment of the documents that are to be kept.
func Merge(segments []*Segment, keep func(segment int, key string) bool) *Segment {
	merged, size := &Segment{}, 0
	numbers := make([][]int, len(segments)) // Each document's new number, or -1.
	for i, s := range segments {
		size += len(s.postings)
		for doc, key := range s.Keys {
			number := -1
			if keep(i, key) {
				number = len(merged.Keys)
				merged.Keys = append(merged.Keys, key)
				merged.Lengths = append(merged.Lengths, s.Lengths[doc*int(fields):(doc+1)*int(fields)]...)
			}
			numbers[i] = append(numbers[i], number)
		}
	}
	merged.postings = make([]byte, 0, size+size/16)
	var terms strings.Builder
	for next := make([]int, len(segments)); ; {
		least := leastTerm(segments, next)
		if least == "" {
			return merged
		}
		list := postingList{encoded: merged.postings}
		for i, s := range segments {
			if next[i] < len(s.TermEnds) && s.term(next[i]) == least {
				for old := s.postingsOf(next[i]); old.next(); {
					if number := numbers[i][old.doc]; number >= 0 {
						list.add(number, old.field, old.count)
					}
				}
				next[i]++
			}
		}
		if len(list.encoded) > len(merged.postings) {
			merged.postings = list.encoded
			merged.endTerm(&terms, least)
		}
	}
}

// leastTerm returns the first of the segments' next terms, or "" when none is left.
func leastTerm(segments []*Segment, next []int) (least string) {
	for i, s := range segments {
		if next[i] < len(s.TermEnds) && (least == "" || s.term(next[i]) < least) {
			least = s.term(next[i])
		}
	}
	return least
}

// Marshal returns the segment's stored form, in parts that go end to end.
func (s *Segment) Marshal() [][]byte { return [][]byte{flat.Encode(s), s.postings} }

// Unmarshal reads what Marshal wrote, and keeps data. The caller vouches that it
// is undamaged. Nil gives an empty segment.
func Unmarshal(data []byte) *Segment {
	s := &Segment{}
	postings, ok := flat.Decode(data, s)
	if !ok {
		return &Segment{}
	}
	s.postings = postings
	return s
}
