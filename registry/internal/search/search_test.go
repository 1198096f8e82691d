package search

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestStems(t *testing.T) {
	for text, want := range map[string]string{
		"The PDFs aren't merging": "pdfs merg",
		"parseHTTPRequest":        "parsehttprequest pars http request",
		"snake_case-name C++ F#":  "snake case name c++ f#",
		"Résumé Привет":           "resum привет",
		"go翻译ok":                  "go 翻 译 翻译 ok",
		strings.Repeat("a", 49):   "",
	} {
		var got []string
		words(text, func(word string) { got = append(got, stems(word)...) })
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func FuzzADocumentIsFoundByItsText(f *testing.F) {
	f.Add("Merges PDFs, parseHTTP C++ 翻译 e\u0301 \xff")
	f.Fuzz(func(t *testing.T, text string) {
		var first, second Builder
		first.Add("dropped", Document{Body: text})
		second.Add("kept", Document{Description: text})
		merged := Merge(append(first.Segments(), second.Segments()...), func(_ int, key string) bool { return key == "kept" })
		stored := Unmarshal(bytes.Join(merged.Marshal(), nil))
		every := func(int) bool { return true }
		hits := NewIndex([]*Segment{stored}, every).Search(text, 1, every, func(a, b int) int { return a - b })
		if len(hits) != min(len(parseQuery(text)), 1) || !slices.Equal(stored.Keys, []string{"kept"}) {
			t.Errorf("%q has the hits %v among %v", text, hits, stored.Keys)
		}
	})
}

func TestALargeVocabularyStartsAnotherSegment(t *testing.T) {
	var builder Builder
	var vocabulary strings.Builder
	for i := range maxWords + 1 {
		fmt.Fprintf(&vocabulary, "w%d ", i)
	}
	builder.Add("first", Document{Name: "shared", Body: vocabulary.String()})
	builder.Add("second", Document{Name: "shared", Body: "w7"})
	segments, every := builder.Segments(), func(int) bool { return true }
	merged := Merge(segments, func(int, string) bool { return true })
	for query, want := range map[string]int{"shared": 2, "w7": 2, "w8": 1} {
		if hits := NewIndex([]*Segment{merged}, every).Search(query, 5, every, cmp.Compare[int]); len(segments) != 2 || len(hits) != want {
			t.Errorf("%q has %d hits in %d segments", query, len(hits), len(segments))
		}
	}
}

func TestManyDocumentsStartAnotherSegment(t *testing.T) {
	var builder Builder
	for i := range 2*maxDocuments + 1 {
		builder.Add(fmt.Sprint(i), Document{Body: fmt.Sprintf("shared w%d r%d", i, i%maxDocuments)})
	}
	segments, every := builder.Segments(), func(int) bool { return true }
	index := NewIndex(segments, every)
	for query, want := range map[string][]int{"w1500": {1500}, "r0": {0, maxDocuments, 2 * maxDocuments}, "shared": {0, 1, 2}} {
		var got []int
		for _, hit := range index.Search(query, 3, every, cmp.Compare[int]) {
			got = append(got, hit.Doc)
		}
		if len(segments) != 3 || !slices.Equal(got, want) {
			t.Errorf("%q gives %v in %d segments", query, got, len(segments))
		}
	}
}
