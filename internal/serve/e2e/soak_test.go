package e2e

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/internal/serve/servetest"
)

// edition returns a plugin in which every line, and one file's name, has its number.
func edition(n int) map[string]string {
	lines := strings.Repeat(fmt.Sprintf("edition-%d\n", n), editionLines)
	return map[string]string{
		"mcp.json":                                servetest.Servers("main"),
		"skills/churn/SKILL.md":                   servetest.Skill("churn", "Churn butter.", lines),
		"skills/churn/notes.md":                   lines,
		fmt.Sprintf("skills/churn/edition-%d", n): "",
	}
}

const editionLines = 500

// TestSoak has half of its clients on two HTTP replicas, and half on a process each.
func TestSoak(t *testing.T) {
	t.Parallel()
	clients, duration := 32, time.Minute
	if testing.Short() {
		clients, duration = 8, 3*time.Second
	}
	u := newUser(t)
	u.install("dairy", edition(0))
	replicas := []string{u.listen("--gateway"), u.listen("--gateway")}
	var all []*servetest.Client
	for i := range clients {
		revision := []string{servetest.Handshake, servetest.Stateless}[i/2%2]
		if i < clients/2 {
			all = append(all, servetest.OverHTTP(t.Context(), replicas[i%2], token, revision))
		} else {
			all = append(all, u.stdio(revision, "agentpkg", "serve").Client)
		}
	}

	ctx, stop := context.WithTimeout(t.Context(), duration)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	var rounds atomic.Int64
	for _, client := range all {
		running.Go(func() {
			for ; ctx.Err() == nil; rounds.Add(1) {
				if err := soakRound(client); err != nil {
					t.Error(err)
					return
				}
				time.Sleep(50 * time.Millisecond) // The installs need a processor too.
			}
		})
	}
	updates := 0
	for ctx.Err() == nil {
		updates++
		u.install("dairy", edition(updates))
		time.Sleep(200 * time.Millisecond)
	}
	running.Wait()
	for _, client := range all {
		if text, err := client.Use("load_skill", `{"name":"churn"}`); !strings.Contains(text, fmt.Sprintf("edition-%d\n", updates)) {
			t.Errorf("a client does not have the last of %d updates: %v", updates, err)
		}
	}
	t.Logf("%d clients made %d rounds of 7 calls, across %d updates", clients, rounds.Load(), updates)
}

func soakRound(c *servetest.Client) error {
	c.Notices = nil
	editions := regexp.MustCompile(`edition-\d+`)
	for _, step := range []struct {
		method, params, want string
		// marks is how often the one edition is named.
		marks int
	}{
		{"tools/list", `{}`, "- churn: Churn butter.", 0},
		{"tools/call", `{"name":"find_skills","arguments":{"query":"butter"}}`, "- churn:", 0},
		{"tools/call", `{"name":"load_skill","arguments":{"name":"churn"}}`, "revision: ", editionLines + 1},
		{"tools/call", `{"name":"read_skill_file","arguments":{"name":"churn","path":"notes.md"}}`, "", editionLines},
		{"prompts/get", `{"name":"churn"}`, "", editionLines + 1},
		{"skills/get", `{"uri":"skill://dairy/churn/SKILL.md"}`, "notes.md", 1},
		{"tools/call", `{"name":"dairy_main__echo","arguments":{"n":7}}`, `"structuredContent":{"n":7}`, 0},
	} {
		raw, err := c.Call(step.method, step.params)
		result := string(raw)
		marks := editions.FindAllString(result, -1)
		if err != nil || !strings.Contains(result, step.want) || len(marks) != step.marks || len(slices.Compact(marks)) > 1 {
			return fmt.Errorf("%s %s gave %.300s, %w", step.method, step.params, result, err)
		}
	}
	return nil
}
