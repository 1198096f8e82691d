package registry

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

func TestFind(t *testing.T) {
	t.Parallel()
	s := snapshotOf(t, files{
		"loose/pdf/SKILL.md":          skillFile("pdf", "Merges and splits PDF documents.", "when_not_to_use: scanned PDF documents"),
		"loose/ocr/SKILL.md":          skillFile("ocr", "Reads the text in PDF documents and in photographs.", "aliases: [tesseract]"),
		"loose/notes/SKILL.md":        skillFile("notes", "Keeps a résumé.", "example_queries: [jot this down]") + "Never merge them.",
		"loose/cpp/SKILL.md":          skillFile("cpp", "Builds C++ with parseHTTPRequest.", "metadata:", "  triggers: linker error, segfault"),
		"loose/translate/SKILL.md":    skillFile("translate", "把文档翻译成英文"),
		"loose/deploy/SKILL.md":       skillFile("deploy", "Ships a release.", "disable-model-invocation: true"),
		"loose/off/SKILL.md.disabled": skillFile("off", "Merges everything."),
		"loose/invalid/SKILL.md":      "---\nname: merge\n---\nmerge",
	})
	for query, want := range map[string]string{
		"merging":               "pdf notes",
		"PDF documents":         "pdf ocr",
		"scanned PDF documents": "ocr pdf",
		"tesseract":             "ocr",
		"photo":                 "ocr",
		"resume":                "notes",
		"jot":                   "notes",
		"c++":                   "cpp",
		"http request":          "cpp",
		"segfaults":             "cpp",
		"翻译":                    "translate",
		"merge it ($notes).":    "notes pdf",
		"/ocr merge pdf":        "ocr pdf notes",
		"/deploy release":       "",
		"/off":                  "",
		"the of and":            "",
		"":                      "",
	} {
		if got := matched(s, Query{Text: query}); got != want {
			t.Errorf("%q finds %q, want %q", query, got, want)
		}
	}
	equal(t, matched(s, Query{Text: "/deploy", Audience: User}), "deploy")
	equal(t, matched(s, Query{Text: "deploy", Audience: User}), "")
	equal(t, matched(s, Query{Text: "release", Audience: Reader}), "deploy")
	equal(t, matched(s, Query{Text: "merging", Limit: 1}), "pdf")
	equal(t, fmt.Sprintf("%q", s.Find(Query{Text: "/pdf merging"})[0].Reasons),
		`["named: /pdf" "name: pdf" "description: pdf, merging" "body: pdf" "lowered by when_not_to_use: pdf"]`)
}

func TestAnUpdatedIndexRanksAsAFreshOneDoes(t *testing.T) {
	t.Parallel()
	content := files{}
	for i := range 60 {
		content[fmt.Sprintf("loose/s%02d/SKILL.md", i)] = skillFile("s", "common "+strings.Repeat("often ", i%7)+"w"+strconv.Itoa(i%5))
	}
	dir, config := world(t, content)
	Load(config).Find(Query{Text: "common"})
	testenv.WriteFiles(t, dir, files{"loose/s03/SKILL.md": skillFile("s", "often w1"), "loose/s04/SKILL.md": "invalid", "loose/new/SKILL.md": skillFile("s", "w1")})
	fresh := config
	fresh.CacheDir = ""
	query := Query{Text: "common often w1", Limit: 100}
	all := matched(Load(fresh), query)
	equal(t, matched(Load(config), query), all)
	query.Limit = 3
	equal(t, matched(Load(config), query), strings.Join(strings.Fields(all)[:3], " "))
}

// The parameters were chosen on the queries of every other tool; the rest are held out.
func TestRetrievalQuality(t *testing.T) {
	t.Parallel()
	var tools map[string]string
	is(t, json.Unmarshal([]byte(readText(testenv.Shared(t, "retrieval", "tools.json"))), &tools), nil)
	rows := must(csv.NewReader(strings.NewReader(readText(testenv.Shared(t, "retrieval", "queries.csv")))).ReadAll())[1:]
	names, content := slices.Sorted(maps.Keys(tools)), files{}
	for name, description := range tools {
		content["loose/"+name+"/SKILL.md"] = "---\ndescription: " + strconv.Quote(description) + "\n---\n"
	}
	s := snapshotOf(t, content)
	var gain, count [2]float64
	for _, row := range rows {
		half := slices.Index(names, row[1]) % 2
		count[half]++
		if rank := slices.IndexFunc(s.Find(Query{Text: row[0], Limit: 5}), func(m Match) bool { return m.Skill.Name == row[1] }); rank >= 0 {
			gain[half] += 1 / math.Log2(float64(rank+2))
		}
	}
	all, heldOut := (gain[0]+gain[1])/(count[0]+count[1]), gain[1]/count[1]
	t.Logf("nDCG@5 is %.4f over %d queries, and %.4f on those held out", all, len(rows), heldOut)
	if min(all, heldOut) < 0.50 {
		t.Error("want at least 0.50")
	}
}
