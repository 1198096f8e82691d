package testclient

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
)

// Clients names the clients that can be run. Each is also its program's name.
func Clients() []string { return []string{"claude", "codex", "copilot", "gemini", "opencode"} }

// A Sight is what a client's own output says that it has, by the client's names.
type Sight struct {
	// Skills has a name twice when the client lists it twice.
	Skills []string
	// SkillFiles holds each skill's SKILL.md or its folder. Claude Code gives none.
	SkillFiles map[string]string
	// Servers holds the connected servers, and Broken the others that it knows of.
	Servers, Broken []string
	// Output is all that the client printed or sent to its model.
	Output string
}

// Look starts a client as the box's user, with no login, and asks what it has.
// Its servers start, and in Claude Code and Copilot CLI so do its session hooks.
func (b *Box) Look(client string) Sight {
	b.t.Helper()
	s := Sight{SkillFiles: map[string]string{}}
	map[string]func(*Sight){
		"claude": b.lookInClaude, "codex": b.lookInCodex, "copilot": b.lookInCopilot,
		"gemini": b.lookInGemini, "opencode": b.lookInOpenCode,
	}[client](&s)
	return s
}

func (s *Sight) addSkill(name, file string) {
	s.Skills, s.SkillFiles[name] = append(s.Skills, name), file
}

func (s *Sight) addServer(name string, connected bool) {
	if connected {
		s.Servers = append(s.Servers, name)
	} else {
		s.Broken = append(s.Broken, name)
	}
}

// ask runs a client, and keeps its output. It fails for want of a model as a
// matter of course, so the callers go by what it said.
func (b *Box) ask(s *Sight, line ...string) (stdout, both string) {
	stdout, stderr, _ := b.Try(line...)
	s.Output += stdout + stderr
	return stdout, stdout + stderr
}

func decode[T any](b *Box, s *Sight, document string) (value T) {
	if err := json.Unmarshal([]byte(document), &value); err != nil {
		b.t.Fatalf("the client's answer is not what was expected: %v\n%s", err, s.Output)
	}
	return value
}

func (b *Box) lookInClaude(s *Sight) {
	stdout, _ := b.ask(s, "claude", "-p", "hi", "--output-format", "stream-json", "--verbose")
	start := decode[struct {
		Skills []string
	}](b, s, regexp.MustCompile(`(?m)^.*"subtype":"init".*$`).FindString(stdout))
	s.Skills = start.Skills
	// The first line does not wait for slow servers, and this does.
	_, list := b.ask(s, "claude", "mcp", "list")
	for _, match := range regexp.MustCompile(`(?m)^(\S+): .* - (.*)$`).FindAllStringSubmatch(list, -1) {
		s.addServer(match[1], strings.HasSuffix(match[2], " Connected"))
	}
}

func (b *Box) lookInCodex(s *Sight) {
	command := b.Command("codex", "app-server")
	in, _ := command.StdinPipe() // These fail only after Start.
	out, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		b.t.Fatal(err)
	}
	defer func() { _, _ = in.Close(), command.Wait() }()
	answers := bufio.NewReader(out)
	call := func(method, params string) string {
		fmt.Fprintf(in, `{"id":%q,"method":%[1]q,"params":%s}`+"\n", method, params)
		for {
			line, err := answers.ReadString('\n')
			if s.Output += line; err != nil || strings.HasPrefix(line, `{"id":"`+method) {
				return line
			}
		}
	}
	call("initialize", `{"clientInfo":{"name":"test","version":"1"}}`)
	fmt.Fprintln(in, `{"method":"initialized"}`)
	type answer struct {
		Result struct {
			Data []struct {
				Name   string
				Tools  map[string]json.RawMessage
				Skills []struct{ Name, Path string }
			}
		}
	}
	for _, folder := range decode[answer](b, s, call("skills/list", "{}")).Result.Data {
		for _, skill := range folder.Skills {
			s.addSkill(skill.Name, skill.Path)
		}
	}
	// Only a thread knows the project, and starts servers as a session would.
	thread := decode[struct {
		Result struct{ Thread struct{ ID string } }
	}](b, s, call("thread/start", `{"ephemeral":true}`)).Result.Thread.ID
	for _, server := range decode[answer](b, s, call("mcpServerStatus/list", `{"threadId":"`+thread+`"}`)).Result.Data {
		s.addServer(server.Name, len(server.Tools) > 0)
	}
	call("hooks/list", "{}")
}

func (b *Box) lookInCopilot(s *Sight) {
	stdout, _ := b.ask(s, "copilot", "skill", "list", "--json")
	for _, skill := range decode[[]struct{ Name, Path string }](b, s, stdout) {
		s.addSkill(skill.Name, skill.Path)
	}
	// Only a session connects.
	url, heard := Model()
	events, _ := b.ask(s, "COPILOT_PROVIDER_BASE_URL="+url+"/v1", "COPILOT_MODEL=gpt-4.1", "copilot", "-p", "hi", "--output-format", "json")
	requests := heard()
	if s.Output += requests; requests == "" {
		b.t.Fatalf("the client never asked its model:\n%s", s.Output)
	}
	loaded := regexp.MustCompile(`(?m)^.*"session.mcp_servers_loaded".*$`).FindAllString(events, -1)
	if len(loaded) == 0 {
		return
	}
	for _, server := range decode[struct {
		Data struct {
			Servers []struct{ Name, Status string }
		}
	}](b, s, loaded[len(loaded)-1]).Data.Servers {
		s.addServer(server.Name, server.Status == "connected")
	}
}

func (b *Box) lookInGemini(s *Sight) {
	_, skills := b.ask(s, "gemini", "skills", "list")
	for _, match := range regexp.MustCompile(`(?m)^(\S+) \[Enabled\].*\n(?:.+\n)*?  Location: +(.*)`).FindAllStringSubmatch(skills, -1) {
		s.addSkill(match[1], match[2])
	}
	_, servers := b.ask(s, "gemini", "mcp", "list")
	for _, match := range regexp.MustCompile(`(?m)^\S ([^\s:]+).*\) - (.*)$`).FindAllStringSubmatch(servers, -1) {
		s.addServer(match[1], match[2] == "Connected")
	}
}

func (b *Box) lookInOpenCode(s *Sight) {
	stdout, _ := b.ask(s, "opencode", "debug", "skill")
	for _, skill := range decode[[]struct{ Name, Location string }](b, s, stdout) {
		s.addSkill(skill.Name, skill.Location)
	}
	_, servers := b.ask(s, "opencode", "mcp", "list")
	for _, match := range regexp.MustCompile(`(?m)^● +\S (\S+) (?:\x1b\[\d+m)?(\w+)`).FindAllStringSubmatch(servers, -1) {
		s.addServer(match[1], match[2] == "connected")
	}
}

// Model starts a model that listens and refuses, on loopback. Heard stops it, and
// returns the bodies of all requests.
func Model() (url string, heard func() string) {
	var bodies strings.Builder
	var lock sync.Mutex
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		_, _ = io.Copy(&bodies, r.Body) // What arrives is what was heard.
		http.Error(w, `{"error":{"message":"no model here"}}`, http.StatusBadRequest)
	}))
	return model.URL, func() string {
		model.Close()
		return bodies.String()
	}
}
