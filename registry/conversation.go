package registry

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// ConversationOptions are a host's settings for a Conversation.
type ConversationOptions struct {
	// Tools names the host's own tools, which active skills can attach.
	Tools []string
	// Budget bounds the tokens of skill text that matching adds for one request.
	// It defaults to 8,000. A skill that is asked for by name is never refused.
	Budget int
	// MaxMatches bounds the skills that matching activates. It defaults to 3.
	MaxMatches int
}

// A Conversation tracks which skills are active for the request in hand, and
// which texts the model already has. It is not safe for concurrent use.
type Conversation struct {
	snapshot *Snapshot
	options  ConversationOptions
	// active is the current request's set, and preactivated what the next starts with.
	active, preactivated []choice
	// inheritable says that the set has not yet passed to a continuation.
	inheritable bool
	// delivered holds the text that the model has of each skill, by id.
	delivered map[string]string
}

type choice struct{ id, arguments, why string }

// An Activation is one skill made active.
type Activation struct {
	Skill *Skill
	// Why is a clause such as "it matches description: pdf, merge".
	Why string
	// Text is what to give the model, or "" when it has that text already.
	Text string
}

// A Turn is what the host acts on at the start of a request.
type Turn struct {
	Active []Activation
	// OverBudget holds the strong matches that did not fit.
	OverBudget []*Skill
}

// NewConversation starts a conversation in which no skill is active.
func (s *Snapshot) NewConversation(options ConversationOptions) *Conversation {
	options.Budget, options.MaxMatches = cmp.Or(options.Budget, 8000), cmp.Or(options.MaxMatches, 3)
	return &Conversation{snapshot: s, options: options, delivered: map[string]string{}}
}

// SetSnapshot moves to a newer snapshot. A skill that has changed is delivered
// again when it is next activated, and one that is gone or off attaches no tools.
func (c *Conversation) SetSnapshot(s *Snapshot) { c.snapshot = s }

// Preactivate makes a skill active in the next request, whatever that says.
func (c *Conversation) Preactivate(ref string) error {
	skill, err := c.snapshot.Use(ref, User)
	if err == nil {
		c.preactivated = append(c.preactivated, choice{id: skill.ID, why: "the host activated it"})
	}
	return err
}

// Request starts a new request, which is matched afresh. The text is the user's:
// "/name" or "$name" in it activates that skill, even one hidden from the model,
// and what follows a leading "/name" is the skill's arguments.
func (c *Conversation) Request(text string) Turn {
	c.inheritable = true
	return c.match(c.begin(nil), text, c.options.MaxMatches)
}

// match adds the skills that the text names, and at most so many that it matches.
func (c *Conversation) match(turn Turn, text string, most int) Turn {
	left, matched := c.options.Budget, 0
	first, rest := strings.TrimSpace(text), ""
	if i := strings.IndexFunc(first, unicode.IsSpace); i >= 0 {
		first, rest = first[:i], first[i:]
	}
	for _, match := range c.snapshot.Find(Query{Text: text, Audience: User, Limit: DefaultLimit + c.options.MaxMatches}) {
		chosen := choice{id: match.Skill.ID, why: "it matches " + strings.Join(match.Reasons, "; ")}
		if match.Named {
			chosen.why = "the request names it"
			if slices.Contains(c.snapshot.lookup(first), match.Skill) {
				chosen.arguments = strings.TrimSpace(rest)
			}
		} else if matched == most {
			break
		}
		if !match.Strong || c.isActive(chosen.id) {
			continue
		}
		activation, err := c.prepare(chosen, User)
		switch cost := tokensOf(activation.Text); {
		case err != nil: // It was removed or spoilt after the snapshot.
		case !match.Named && cost > left:
			turn.OverBudget = append(turn.OverBudget, match.Skill)
		default:
			left -= cost
			if !match.Named {
				matched++
			}
			turn.Active = append(turn.Active, c.commit(chosen, activation))
		}
	}
	return turn
}

// Continue starts a request that carries on the last one, such as "go on" or the
// answer to a question. It inherits its skills, and adds only those that it names.
// A set is inherited once: if the last request was itself a continuation, or there
// was none, this is Request.
func (c *Conversation) Continue(text string) Turn {
	if !c.inheritable {
		return c.Request(text)
	}
	c.inheritable = false
	inherited := slices.Clone(c.active)
	for i := range inherited {
		inherited[i].why = "it was active in the request that this one continues"
	}
	return c.match(c.begin(inherited), text, 0)
}

func (c *Conversation) begin(inherited []choice) Turn {
	var turn Turn
	chosen := slices.Concat(inherited, c.preactivated)
	c.active, c.preactivated = nil, nil
	for _, one := range chosen {
		if activation, err := c.prepare(one, User); err == nil && !c.isActive(one.id) {
			turn.Active = append(turn.Active, c.commit(one, activation))
		}
	}
	return turn
}

// Attach adds a skill to the current request by name. The audience is Model when
// the model asked, as through a tool, and User when the user did.
func (c *Conversation) Attach(ref, arguments string, audience Audience) (Activation, error) {
	chosen := choice{id: ref, arguments: arguments, why: "it was asked for by name"}
	activation, err := c.prepare(chosen, min(audience, User))
	if err != nil {
		return Activation{}, err
	}
	chosen.id = activation.Skill.ID
	return c.commit(chosen, activation), nil
}

func (c *Conversation) prepare(chosen choice, audience Audience) (Activation, error) {
	content, err := c.snapshot.Load(chosen.id, chosen.arguments, audience)
	if err != nil {
		return Activation{}, err
	}
	activation := Activation{Skill: content.Skill, Why: chosen.why, Text: content.Prompt()}
	inCatalog := content.Skill.Always && !content.Skill.UserOnly && chosen.arguments == ""
	if inCatalog || c.delivered[content.Skill.ID] == activation.Text {
		activation.Text = ""
	}
	return activation, nil
}

func (c *Conversation) commit(chosen choice, activation Activation) Activation {
	if activation.Text != "" {
		c.delivered[chosen.id] = activation.Text
	}
	if !c.isActive(chosen.id) {
		c.active = append(c.active, chosen)
	}
	return activation
}

func (c *Conversation) isActive(id string) bool {
	return slices.ContainsFunc(c.active, func(active choice) bool { return active.id == id })
}

// Forget says that the model no longer has the text of the skills with these ids,
// or of any when none is given, as after the host has compacted the history.
func (c *Conversation) Forget(ids ...string) {
	if len(ids) == 0 {
		clear(c.delivered)
	}
	for _, id := range ids {
		delete(c.delivered, id)
	}
}

// Tools returns the host's tools that the active and the pinned skills bind now.
func (c *Conversation) Tools() []Grant {
	skills := filter(c.snapshot.skills, func(s *Skill) bool { return s.Always && !s.UserOnly || c.isActive(s.ID) })
	return slices.DeleteFunc(c.snapshot.grants(c.options.Tools, skills), func(g Grant) bool { return !g.Bound() })
}

// Prompt returns the skill texts that the model does not have yet.
func (t Turn) Prompt() string {
	var out strings.Builder
	for _, activation := range t.Active {
		out.WriteString(activation.Text)
	}
	return out.String()
}

// Notice says which skills are active and why, a line each, for the model or the user.
func (t Turn) Notice() string {
	var out strings.Builder
	for _, activation := range t.Active {
		out.WriteString(escape("Using the skill `"+activation.Skill.Ref()+"`: "+activation.Why) + "\n")
	}
	for _, skill := range t.OverBudget {
		out.WriteString(escape("The skill `"+skill.Ref()+"` also matches, but is over the budget; load it if it is needed") + "\n")
	}
	return out.String()
}
