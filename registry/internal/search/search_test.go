package search

import (
	"bytes"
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
		merged := Merge([]*Segment{first.Segment(), second.Segment()}, func(_ int, key string) bool { return key == "kept" })
		stored := Unmarshal(bytes.Join(merged.Marshal(), nil))
		every := func(int) bool { return true }
		hits := NewIndex([]*Segment{stored}, every).Search(text, 1, every, func(a, b int) int { return a - b })
		if len(hits) != min(len(parseQuery(text)), 1) || !slices.Equal(stored.Keys, []string{"kept"}) {
			t.Errorf("%q has the hits %v among %v", text, hits, stored.Keys)
		}
	})
}
