package serve_test

import (
	"errors"
	"os"
	"testing"

	"github.com/agentpkg/agentpkg/internal/serve/servetest"
	"github.com/agentpkg/agentpkg/internal/state"
)

// Nothing is asked between a change and its notice, so only the watcher can cause it.
func TestChangesAreAnnounced(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*user) client{
		"handshake": func(u *user) client { return u.stdio(servetest.Handshake) },
		"polling":   func(u *user) client { u.polls = true; return u.stdio(servetest.Handshake) },
		"stateless": func(u *user) client { return subscribe(u.stdio(servetest.Stateless)) },
		"http":      func(u *user) client { return subscribe(u.http(servetest.Stateless)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, map[string]string{"dotfiles/linked.md": servetest.Skill("linked", "First text.", "Body.")})
			c := connect(u)
			changed := func(want string) {
				t.Helper()
				for _, list := range []string{"tools", "prompts", "resources"} {
					c.await("notifications/" + list + "/list_changed")
				}
				c.eventually("prompts/list", "{}", want)
				c.Notices = nil
			}
			describe := func(file, name, description string) {
				t.Helper()
				u.write(map[string]string{file: servetest.Skill(name, description, "Body.")})
				changed(description)
			}
			describe(loose+"deep/down/tea/SKILL.md", "tea", "In a root that did not exist.")
			describe(loose+"deep/down/tea/SKILL.md", "tea", "Edited in place.")
			u.write(map[string]string{loose + "linked/SKILL.md": "-> ../../../dotfiles/linked.md"})
			changed("First text.")
			describe("dotfiles/linked.md", "linked", "Edited through a link.")

			u.write(map[string]string{"next/plugin.json": servetest.Manifest("demo"), "next/skills/pdf/SKILL.md": servetest.Skill("pdf", "Updated.", "Body.")})
			u.check(errors.Join(os.Rename(u.path(demo), u.path("last")), os.Rename(u.path("next"), u.path(demo))))
			changed("Updated.")
			describe(demo+"skills/pdf/SKILL.md", "pdf", "Edited in the new folder.")

			_, err := u.SetSwitch(t.Context(), "", "demo", state.Off)
			u.check(err)
			changed(`!"pdf"`)
			u.check(os.RemoveAll(u.path(loose + "deep")))
			changed(`!"tea"`)
		})
	}
}

func subscribe(c client) client {
	c.check(c.Start("subscriptions/listen", `{"notifications":{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}}`))
	c.await("notifications/subscriptions/acknowledged")
	return c
}
