package registry

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest/skill"
)

// DefaultBudget is the catalogue's size in tokens when the caller gives none.
const DefaultBudget = 2500

const (
	maxTriggers      = 3
	maxTriggerLength = 80
)

// A Catalog is the index of skills for a system prompt.
type Catalog struct {
	Text string
	// Listed have a line each, and Pinned their whole bodies.
	Listed, Pinned []*Skill
	// Omitted counts the skills that did not fit. Search and loading reach them.
	Omitted int
	// Tokens estimates the cost of Text.
	Tokens int
}

// Catalog lists the skills that a model may choose, built-ins first and then in
// order of precedence, until the budget of tokens is spent. The bodies of pinned
// skills come on top of the budget, since the user asked for each.
func (s *Snapshot) Catalog(budget int) Catalog {
	var c Catalog
	var pinned strings.Builder
	var builtIn, others []*Skill
	for _, skill := range s.skills {
		if skill.Always && skill.Enabled() {
			if content, err := s.Load(skill.ID, "", Model); err == nil {
				c.Pinned = append(c.Pinned, skill)
				pinned.WriteString(content.Prompt())
				continue
			}
		}
		switch {
		case !skill.forModel():
		case skill.Root.BuiltIn:
			builtIn = append(builtIn, skill)
		default:
			others = append(others, skill)
		}
	}
	c.Text = c.list(append(builtIn, others...), cmp.Or(budget, DefaultBudget)) + pinned.String()
	c.Tokens = tokensOf(c.Text)
	return c
}

func (c *Catalog) list(skills []*Skill, budget int) string {
	if len(skills) == 0 {
		return ""
	}
	const opening, closing = "<available_skills>\n", "</available_skills>\n"
	more := func(n int) string {
		return fmt.Sprintf("%s not shown; search to find them.\n", text.Count(n, "more skill"))
	}
	var lines strings.Builder
	left := budget - tokensOf(opening+closing)
	for i, skill := range skills {
		line := skill.catalogLine()
		left -= tokensOf(line)
		if left < 0 || i < len(skills)-1 && left < tokensOf(more(len(skills))) {
			c.Omitted = len(skills) - i
			lines.WriteString(more(c.Omitted))
			break
		}
		lines.WriteString(line)
		c.Listed = append(c.Listed, skill)
	}
	return opening + lines.String() + closing
}

// Line returns the match for a model: the skill as the catalogue has it, and why.
func (m Match) Line() string {
	return m.Skill.catalogLine() + "  matched " + escape(strings.Join(m.Reasons, "; ")) + "\n"
}

func (s *Skill) catalogLine() string {
	line := "- " + escape(s.Ref()) + ": " + escape(shorten(s.Description, skill.MaxDescription))
	triggers := slices.Clone(s.Triggers[:min(len(s.Triggers), maxTriggers)])
	for i, trigger := range triggers {
		triggers[i] = escape(shorten(trigger, maxTriggerLength))
	}
	if len(triggers) > 0 {
		line += " (triggers: " + strings.Join(triggers, "; ") + ")"
	}
	return line + "\n"
}

func shorten(s string, characters int) string {
	if utf8.RuneCountInString(s) <= characters {
		return s
	}
	return string([]rune(s)[:characters-1]) + "…"
}

var markup = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;") })

// escape makes an author's text one line that can open or close no tag, and drops
// the characters that a model would read but a person would not see.
func escape(s string) string {
	if isPlain(s) {
		return s
	}
	const nonJoiner, joiner = 0x200c, 0x200d // Some scripts need these.
	return markup().Replace(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Cf) && r != nonJoiner && r != joiner {
			return -1
		}
		return r
	}, text.OneLine(s)))
}

// isPlain finds the ASCII that escape would leave as it is, at a tenth of the cost.
func isPlain(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '&' || c == '<' || c == '>' {
			return false
		}
	}
	return s == strings.TrimSpace(s) && !strings.Contains(s, "  ")
}

var ownTag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)<(\s*/?\s*(?:skill_content|available_skills)\b)`)
})

// Prompt returns the skill as it goes to a model: its body, folder and file names
// in a tag that the body cannot close. Other markup in the body is left as it is.
func (c *Content) Prompt() string {
	attribute := func(s string) string { return `"` + strings.ReplaceAll(escape(s), `"`, "&quot;") + `"` }
	var out strings.Builder
	out.WriteString("<skill_content name=" + attribute(c.Skill.Ref()))
	if c.Skill.Plugin == nil || !c.Skill.Plugin.Embedded {
		out.WriteString(" folder=" + attribute(c.Skill.Dir))
	}
	out.WriteString(">\n" + ownTag().ReplaceAllString(strings.Trim(c.Body, "\n"), "&lt;$1") + "\n")
	const few = 50
	if len(c.Files) > 0 {
		out.WriteString("\nFiles of this skill: " + escape(strings.Join(c.Files[:min(len(c.Files), few)], ", ")))
		if len(c.Files) > few {
			out.WriteString(", and more")
		}
		out.WriteString("\n")
	}
	return out.String() + "</skill_content>\n"
}

// tokensOf estimates what text costs a model: a token for four ASCII characters,
// and one for any other character.
func tokensOf(s string) int {
	quarters := 0
	for _, r := range s {
		quarters++
		if r >= utf8.RuneSelf {
			quarters += 3
		}
	}
	return (quarters + 3) / 4
}
