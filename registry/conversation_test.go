package registry

import (
	"strings"
	"testing"
)

func conversation(t *testing.T, options ConversationOptions) *Conversation {
	t.Parallel()
	options.Tools = []string{"Read", "Bash"}
	return snapshotOf(t, files{
		"loose/invoices/SKILL.md": skillFile("invoices", "Checks invoices against purchase orders.", "allowed-tools: Read Unknown"),
		"loose/travel/SKILL.md":   skillFile("travel", "Books flights and hotels.") + strings.Repeat("long ", 400),
		"loose/deploy/SKILL.md":   skillFile("deploy", "Ships a release.", "disable-model-invocation: true", "allowed-tools: Bash") + "To $ARGUMENTS.",
	}).NewConversation(options)
}

// summary names a turn's skills, with "+" on those whose text comes with it.
func summary(turn Turn) string {
	var names []string
	for _, a := range turn.Active {
		names = append(names, a.Skill.Name+strings.Repeat("+", min(len(a.Text), 1)))
	}
	return strings.Join(names, " ")
}

func TestASkillIsLoadedOnceUntilItIsForgotten(t *testing.T) {
	c := conversation(t, ConversationOptions{})
	turn := c.Request("Please check this invoice")
	equal(t, summary(turn), "invoices+")
	holds(t, turn.Prompt(), "Body of invoices.")
	holds(t, turn.Notice(), "`invoices`: it matches name: invoice; description: check, invoice")
	equal(t, len(c.Tools()), 1)
	equal(t, summary(c.Request("Another invoice")), "invoices")
	c.Forget("@user:invoices")
	equal(t, summary(c.Request("Another invoice")), "invoices+")
	equal(t, summary(c.Request("Is the book on the table?")), "")
	equal(t, len(c.Tools()), 0)
}

func TestAContinuationInheritsOnce(t *testing.T) {
	c := conversation(t, ConversationOptions{})
	c.Request("Check this invoice")
	c.Forget()
	equal(t, summary(c.Continue("go on")), "invoices+")
	equal(t, summary(c.Continue("go on")), "")
	equal(t, summary(c.Request("Book flights")), "travel+")
	equal(t, summary(c.Continue("Yes, check the invoice, and then /deploy")), "travel deploy+")
}

func TestTheBudgetBindsOnlyMatches(t *testing.T) {
	c := conversation(t, ConversationOptions{Budget: 100})
	turn := c.Request("Book flights")
	equal(t, summary(turn), "")
	holds(t, turn.Notice(), "`travel` also matches")
	equal(t, summary(c.Request("Use $travel")), "travel+")
}

func TestActivationByName(t *testing.T) {
	c := conversation(t, ConversationOptions{})
	equal(t, summary(c.Request("Ship a release")), "")
	_, err := c.Attach("deploy", "", Model)
	is(t, err, ErrUnavailable)
	holds(t, c.Request("/deploy staging now").Prompt(), "To staging now.")
	holds(t, c.Request("/deploy\nthe test site").Prompt(), "To the test site.")
	equal(t, c.Tools()[0].Tool, "Bash")
	holds(t, must(c.Attach("deploy", "production", User)).Text, "To production.")

	is(t, c.Preactivate("absent"), ErrNotFound)
	is(t, c.Preactivate("invoices"), nil)
	equal(t, summary(c.Request("Hello")), "invoices+")
	equal(t, must(c.Attach("invoices", "", Model)).Text, "")
	equal(t, summary(c.Request("Hello")), "")
}
