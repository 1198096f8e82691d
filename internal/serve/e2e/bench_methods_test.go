package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/internal/serve/servetest"
	"github.com/agentpkg/agentpkg/internal/testenv"
)

// A request is a method and its parameters, and a text that its answer must hold.
type request struct{ method, params, says string }

func use(tool, arguments, says string) request {
	return request{"tools/call", `{"name":"` + tool + `","arguments":` + arguments + `}`, says}
}

func (r request) name() string {
	if tool, isCall := strings.CutPrefix(r.params, `{"name":"`); isCall && r.method == "tools/call" {
		tool, _, _ = strings.Cut(tool, `"`)
		return tool
	}
	return r.method
}

// readingRequests holds everything that serve answers without changing a skill.
func readingRequests() []request {
	const skill = `"uri":"skill://demo/pdf`
	return []request{
		{"ping", "{}", "{"},
		{"tools/list", "{}", "load_skill"},
		use("find_skills", `{"query":"merge some PDF files"}`, "pdf"),
		use("load_skill", `{"name":"skill-7"}`, "skill-7"),
		use("read_skill_file", `{"name":"pdf","path":"references/api.md"}`, "one call"),
		use("execute", `{"name":"pdf","path":"scripts/hello.sh"}`, "hello"),
		use("demo_main__echo", `{"text":"hello"}`, "hello"),
		{"prompts/list", "{}", "skill-1"},
		{"prompts/get", `{"name":"skill-7"}`, "skill-7"},
		{"resources/list", "{}", "skill-1"},
		{"resources/templates/list", "{}", "resourceTemplates"},
		{"resources/read", `{` + skill + `/SKILL.md"}`, "qpdf"},
		{"resources/directory/read", `{` + skill + `"}`, "references"},
		{"skills/list", "{}", "sha256:"},
		{"skills/get", `{` + skill + `/SKILL.md"}`, "sha256:"},
	}
}

// BenchmarkMethods prints the time of the first and of a later call of every method
// and tool, with few skills and with many, on both transports.
func BenchmarkMethods(b *testing.B) {
	texts := corpusTexts(b)
	var names []string
	cells, head := map[string]string{}, "| Method or tool, in µs: the first call, then the median |"
	for _, setting := range []struct {
		transport string
		skills    int
	}{{"stdio", 100}, {"stdio", librarySize}, {"HTTP", librarySize}} {
		b.Run(fmt.Sprint(setting.transport, "/", setting.skills), func(b *testing.B) {
			u := newUser(b)
			u.install("demo", map[string]string{
				"mcp.json":                     servetest.Servers("main"),
				"skills/pdf/SKILL.md":          servetest.Skill("pdf", "Merge and split PDF files.", "Merge them with qpdf."),
				"skills/pdf/references/api.md": "The API has one call.",
				"skills/pdf/scripts/hello.sh":  "#!/bin/sh\necho hello\n",
			})
			testenv.WriteFiles(b, filepath.Join(u.Home, ".agents", "skills"), libraryOf(texts, setting.skills))
			time.Sleep(time.Second / 10) // Until the files are old enough to be cached.
			u.Run("agentpkg", "enable", "--tool", "execute")
			u.Run("agentpkg", "skills", "find", "anything")
			m := methodTimer{user: u, times: map[string]*timings{}}
			connect := func(revision string) {
				if setting.transport == "stdio" {
					m.client = u.stdio(revision, "agentpkg", "serve").Client
				} else {
					m.client = servetest.OverHTTP(b.Context(), u.listen("--manage-skills", "--execute", "--gateway"), token, revision)
				}
			}
			m.time("start and handshake", func() { connect(servetest.Handshake) })
			for b.Loop() {
				for range 5 { // A round takes longer than a benchmark is given.
					m.round()
				}
			}
			connect(servetest.Stateless)
			m.statelessRound()
			names, head = m.names, head+fmt.Sprintf(" %s, %d skills |", setting.transport, setting.skills)
			for name, times := range m.times {
				cells[name] += fmt.Sprintf(" %.0f, %.0f |", (*times)[0], times.median())
			}
		})
	}
	fmt.Printf("\n%s\n|---|%s\n", head, strings.Repeat("--:|", strings.Count(head, "|")-2))
	for _, name := range names {
		fmt.Printf("| %s |%s\n", name, cells[name])
	}
}

type methodTimer struct {
	user
	client *servetest.Client
	names  []string
	times  map[string]*timings
}

func (m *methodTimer) time(name string, do func()) {
	if m.times[name] == nil {
		m.names, m.times[name] = append(m.names, name), &timings{}
	}
	m.times[name].add(do)
}

func (m *methodTimer) ask(name string, r request) string {
	var answer []byte
	var err error
	m.time(name, func() { answer, err = m.client.Call(r.method, r.params) })
	if err != nil || !strings.Contains(string(answer), r.says) || strings.Contains(string(answer), `"isError":true`) {
		m.t.Fatalf("%s %s: %.300s, %v", r.method, r.params, answer, err)
	}
	return string(answer)
}

// statelessRound times what only the revision with no handshake has.
func (m *methodTimer) statelessRound() {
	_, err := m.client.Call("server/discover", "{}") // Its time is the server's start.
	m.check(err)
	for range burst {
		m.ask("`server/discover`", request{"server/discover", "{}", "resources"})
	}
	for range burst {
		m.time("`subscriptions/listen`, until acknowledged", func() {
			m.check(m.client.Start("subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`))
			_, err := m.client.Await("notifications/subscriptions/acknowledged")
			m.check(err)
		})
	}
}

func (m *methodTimer) round() {
	for _, r := range readingRequests() {
		for range burst / 2 {
			m.ask("`"+r.name()+"`", r)
		}
	}
	var revision string
	for _, change := range []struct{ action, arguments string }{
		{"create", `"description":"Tunes a zither.","body":"First."`},
		{"patch", `"old_text":"First","new_text":"Second"`},
		{"rewrite", `"body":"Third."`},
		{"delete", `"body":""`},
	} {
		arguments := fmt.Sprintf(`{"action":%q,"name":"zither","revision":%q,%s}`, change.action, revision, change.arguments)
		_, revision, _ = strings.Cut(m.ask("`manage_skills` to "+change.action, use("manage_skills", arguments, "zither")), "revision: ")
		revision, _, _ = strings.Cut(revision, `\n`)
		if change.action != "delete" {
			m.ask("`find_skills` after a change", use("find_skills", `{"query":"tune a zither"}`, "zither"))
		}
	}
	time.Sleep(time.Second / 2) // The watcher reads the changes again.
}
