package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/serve/servetest"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/manifest/skill"
)

const librarySize = 10_000

// A text is what a skill is made from.
type text struct{ description, body string }

// corpusTexts returns the published skills of the corpus, cut to 5 KB.
func corpusTexts(b *testing.B) (texts []text) {
	for _, archive := range testenv.CorpusNames() {
		files := testenv.ReadFiles(b, testenv.Corpus(b, archive))
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if doc, err := skill.Parse([]byte(files[name])); path.Base(name) == skill.File && err == nil && len(doc.Body()) > 4000 {
				texts = append(texts, text{doc.Description(), strings.ToValidUTF8(doc.Body()[:min(len(doc.Body()), 5000)], "")})
			}
		}
	}
	return texts
}

// generatedTexts have words that are as unevenly common as real ones. None is a stop
// word, so half of a query's words are in nearly every skill: the worst case.
func generatedTexts(*testing.B) (texts []text) {
	ranks := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 8, 30_000)
	prose := func(count int) string {
		words := make([]string, count)
		for i := range words {
			words[i] = "w" + strconv.FormatUint(ranks.Uint64()*7919+50_000, 36)
		}
		return strings.Join(words, " ")
	}
	for range librarySize {
		texts = append(texts, text{prose(25), prose(830)})
	}
	return texts
}

// BenchmarkServe measures a server of 10,000 skills of 5 KB. Each time is a median,
// and is compared with its yardstick in the same run.
func BenchmarkServe(b *testing.B) {
	b.Run("Corpus", func(b *testing.B) { measureServe(b, corpusTexts(b)) })
	b.Run("Generated", func(b *testing.B) { measureServe(b, generatedTexts(b)) })
}

// libraryOf returns the files of so many skills.
func libraryOf(texts []text, size int) map[string]string {
	files := map[string]string{}
	for i := range size {
		name, from := fmt.Sprint("skill-", i), texts[i%len(texts)]
		files[name+"/SKILL.md"] = servetest.Skill(name, string(wire.String(from.description)), from.body)
	}
	return files
}

func measureServe(b *testing.B, texts []text) {
	u := newUser(b)
	library := filepath.Join(u.Home, ".agents", "skills")
	testenv.WriteFiles(b, library, libraryOf(texts, librarySize))
	serve := func(u user) process { return u.stdio(servetest.Handshake, "agentpkg", "serve") }
	run := func(name string, measure func(*testing.B, user)) {
		b.Run(name, func(b *testing.B) { measure(b, user{u.For(b), b}) })
	}

	run("FirstList", func(b *testing.B, u user) {
		var gh, cold, warm timings
		size := 0
		for b.Loop() {
			gh.add(func() { u.Run("gh", "skill", "list", "--dir", library) })
			u.check(os.RemoveAll(filepath.Join(u.Home, ".agentpkg", "cache", "registry")))
			for _, times := range []*timings{&cold, &warm} {
				var p process
				times.add(func() {
					p = serve(u)
					list, err := p.Call("tools/list", "{}")
					u.check(err)
					size = strings.Index(string(list), `"name":"demo_main__`)
				})
				p.stop()
			}
		}
		b.ReportMetric(gh.median()/1000, "gh-ms")
		b.ReportMetric(warm.median()/gh.median(), "warm/gh")
		b.ReportMetric(cold.median()/gh.median(), "cold/gh")
		b.ReportMetric(float64(size), "list-bytes")
	})

	// Left to choose, the gateway would speak a newer revision than the yardstick, at a
	// cost to the server behind it.
	const revision = "revision=" + servetest.Handshake
	u.install("demo", map[string]string{"mcp.json": servetest.Servers("main " + revision)})
	// The raw client costs almost nothing, so its ratios are the harshest.
	run("Calls/RawClient", func(b *testing.B, u user) {
		p := serve(u)
		measureCalls(b, texts, u.rawCaller(p), u.rawCaller(u.stdio(servetest.Handshake, "testmcp", revision)))
		reportMemory(b, p)
	})
	run("Calls/SDKClient", func(b *testing.B, u user) {
		measureCalls(b, texts, u.sdkCaller("agentpkg", "serve"), u.sdkCaller("testmcp", revision))
	})

	run("Changes", func(b *testing.B, u user) {
		p := serve(u)
		var shown timings
		for i := 0; b.Loop(); i++ {
			u.rawCaller(p)("find_skills", `{"query":"edited"}`)
			time.Sleep(time.Second)
			shown.add(func() {
				testenv.WriteFiles(b, library, map[string]string{"skill-0/SKILL.md": servetest.Skill("skill-0", fmt.Sprint("Edited ", i, time.Now().UnixNano()), "Body.")})
				_, err := p.Await("notifications/tools/list_changed")
				u.check(err)
			})
		}
		b.ReportMetric(shown.median()/1000, "notice-ms")
		time.Sleep(time.Second)
		const idle = 5 * time.Second
		before := processorTime(b, p)
		time.Sleep(idle)
		b.ReportMetric(100*float64(processorTime(b, p)-before)/float64(idle), "idle-cpu-%")
		reportMemory(b, p)
	})
}

// A caller calls a tool, which must succeed, or pings when the tool is "".
type caller func(tool, arguments string)

func (u user) rawCaller(p process) caller {
	return func(tool, arguments string) {
		method, params := "ping", "{}"
		if tool != "" {
			method, params = "tools/call", `{"name":"`+tool+`","arguments":`+arguments+`}`
		}
		if result, err := p.Call(method, params); err != nil || strings.Contains(string(result), `"isError":true`) {
			u.t.Fatalf("%s: %s, %v", params, result, err)
		}
	}
}

func (u user) sdkCaller(line ...string) caller {
	ctx := u.t.Context()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).
		Connect(ctx, &mcp.CommandTransport{Command: u.Command(line...)}, &mcp.ClientSessionOptions{ProtocolVersion: servetest.Handshake})
	u.check(err)
	u.t.Cleanup(func() { u.check(session.Close()) })
	return func(tool, arguments string) {
		if tool == "" {
			if err := session.Ping(ctx, nil); err != nil {
				u.t.Fatal(err)
			}
		} else if result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}); err != nil || result.IsError {
			u.t.Fatalf("%s %s: %+v, %v", tool, arguments, result, err)
		}
	}
}

// measureCalls asks for skills by the first five words of a description.
func measureCalls(b *testing.B, texts []text, served, direct caller) {
	served("find_skills", `{"query":"build the index"}`)
	served("demo_main__echo", "{}")
	random := rand.New(rand.NewPCG(1, 2))
	var ping, find, load, proxied, unproxied timings
	for b.Loop() {
		queries := make([]string, burst)
		for i := range queries {
			words := strings.Fields(texts[random.IntN(len(texts))].description)
			queries[i] = `{"query":` + string(wire.String(strings.Join(words[:min(len(words), 5)], " "))) + `}`
		}
		ping.burst(func(int) { served("", "") })
		find.burst(func(i int) { served("find_skills", queries[i]) })
		load.burst(func(int) { served("load_skill", fmt.Sprintf(`{"name":"skill-%d"}`, random.IntN(librarySize))) })
		proxied.burst(func(int) { served("demo_main__echo", `{"n":1}`) })
		unproxied.burst(func(int) { direct("echo", `{"n":1}`) })
	}
	b.ReportMetric(ping.median(), "ping-µs")
	b.ReportMetric(find.median()/ping.median(), "find/ping")
	b.ReportMetric(load.median()/ping.median(), "load/ping")
	b.ReportMetric((proxied.median()-unproxied.median())/ping.median(), "proxy-adds/ping")
}

// timings are in microseconds.
type timings []float64

func (t *timings) add(do func()) {
	started := time.Now()
	do()
	*t = append(*t, float64(time.Since(started))/float64(time.Microsecond))
}

// burst is how often a call is made in a row. A ping that follows a slower call has
// to wake the server's threads, which would flatter every ratio.
const burst = 50

func (t *timings) burst(do func(i int)) {
	for i := range burst {
		t.add(func() { do(i) })
	}
}

func (t *timings) median() float64 { return slices.Sorted(slices.Values(*t))[len(*t)/2] }

// procFields returns the words that follow a marker in one of a process's files.
func procFields(b *testing.B, p process, file, marker string) []string {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.pid, file))
	if err != nil {
		b.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(data), marker)
	return strings.Fields(rest)
}

func reportMemory(b *testing.B, p process) {
	kilobytes, _ := strconv.ParseFloat(procFields(b, p, "status", "VmHWM:")[0], 64)
	b.ReportMetric(kilobytes*1024/1e6, "peak-MB")
}

func processorTime(b *testing.B, p process) (total time.Duration) {
	for _, field := range procFields(b, p, "stat", ")")[11:13] {
		ticks, _ := strconv.Atoi(field)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}
