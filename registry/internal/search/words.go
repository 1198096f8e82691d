package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// maxWord is the longest word, in bytes, that is not taken for a hash or a blob.
const maxWord = 48

// words calls yield for each run of letters and digits, with the "++" or "#" that
// ends a name like C++. Scripts that are written without spaces give each
// character and each pair.
func words(text string, yield func(string)) {
	start, previous := -1, -1
	end := func(i int) {
		if start < 0 {
			return
		}
		if i-start == 1 && strings.HasPrefix(text[i:], "++") {
			i += 2
		} else if i-start == 1 && strings.HasPrefix(text[i:], "#") {
			i++
		}
		if i-start <= maxWord {
			yield(text[start:i])
		}
		start = -1
	}
	for i, r := range text {
		inWord := 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
		if r >= utf8.RuneSelf {
			if unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai) {
				end(i)
				next := i + utf8.RuneLen(r)
				yield(text[i:next])
				if previous >= 0 {
					yield(text[previous:next])
				}
				previous = i
				continue
			}
			inWord = unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark)
		}
		previous = -1
		if !inWord {
			end(i)
		} else if start < 0 {
			start = i
		}
	}
	end(len(text))
}

// stems returns what a word is indexed and searched by: its stem and, for a word
// like "parseHTTPRequest", the stems of its parts. A stop word has none.
func stems(word string) (stems []string) {
	add := func(part string) {
		part = fold(part)
		if !listed(stopWords(), part) && part != "" {
			env := snowballstem.NewEnv(part)
			english.Stem(env)
			stems = append(stems, env.Current())
		}
	}
	add(word)
	letters, start := []rune(word), 0
	for i := 1; i < len(letters); i++ {
		// An acronym ends before a capital that starts a word, but not before a plural's "s".
		startsWord := i+2 < len(letters) && unicode.IsLower(letters[i+1]) && unicode.IsLower(letters[i+2])
		if unicode.IsUpper(letters[i]) && (unicode.IsLower(letters[i-1]) || startsWord) {
			add(string(letters[start:i]))
			start = i
		}
	}
	if start > 0 {
		add(string(letters[start:]))
	}
	return stems
}

// fold drops case and Latin accents.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r >= 0x300 && r < 0x370 {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(word))
}
