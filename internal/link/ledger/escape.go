package ledger

import (
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// A path need not be UTF-8, which is all that JSON holds. Such a one is stored in hex
// after a NUL, with which no path starts.
const escaped = "\x00"

func escape(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return escaped + hex.EncodeToString([]byte(s))
}

func unescape(s string) string {
	if digits, ok := strings.CutPrefix(s, escaped); ok {
		raw, _ := hex.DecodeString(digits) // A damaged entry names no file of ours.
		return string(raw)
	}
	return s
}

// recoded returns the record with each path and mark passed through a function. It
// copies the maps only if that changes something, which it seldom does.
func (r record) recoded(recode func(string) string) record {
	changes := false
	see := func(s string) { changes = changes || recode(s) != s }
	for _, files := range []map[string]mark{r.Files, r.Pending} {
		for name, made := range files {
			see(name)
			see(string(made))
		}
	}
	for dir := range r.Folders {
		see(dir)
	}
	for name := range r.Configs {
		see(name)
	}
	if !changes {
		return r
	}
	marks := func(m mark) mark { return mark(recode(string(m))) }
	return record{
		r.Format, mapped(r.Files, recode, marks), mapped(r.Pending, recode, marks),
		mapped(r.Folders, recode, same), mapped(r.Configs, recode, same),
	}
}

func same[V any](value V) V { return value }

func mapped[V any](old map[string]V, key func(string) string, value func(V) V) map[string]V {
	next := make(map[string]V, len(old))
	for k, v := range old {
		next[key(k)] = value(v)
	}
	return next
}
