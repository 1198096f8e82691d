package ui

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/agentpkg/agentpkg/internal/text"
)

// A Choice is one row of a pick list.
type Choice struct {
	Name, Description string
	// Note is a word beside the name, such as "installed".
	Note string
	// Disabled rows are shown, but cannot be picked.
	Disabled bool
}

// Pick shows a list that narrows as the user types, and returns the indexes of
// the rows that were picked, in order.
func (c *Console) Pick(ctx context.Context, title string, choices []Choice) ([]int, error) {
	c.Err.write("")
	list := &pickList{stream: c.Err, title: title, choices: choices, picked: map[int]bool{}, width: c.Err.width, height: 24}
	list.setFilter("")
	_, err := tea.NewProgram(list, tea.WithContext(ctx), tea.WithInput(c.in), tea.WithOutput(c.errFile), tea.WithoutSignalHandler()).Run()
	if err != nil && !errors.Is(err, tea.ErrProgramKilled) {
		return nil, err
	}
	if err != nil || len(list.picked) == 0 {
		return nil, ErrCancelled
	}
	return slices.Sorted(maps.Keys(list.picked)), nil
}

// pickList is our own model because the stock multi-select filters only in a
// mode of its own, in which nothing can be picked.
type pickList struct {
	stream        *Stream
	title, filter string
	choices       []Choice
	matches       []int // Indexes of choices.
	cursor, top   int   // Indexes of matches.
	picked        map[int]bool
	width, height int
	done          bool
}

func (l *pickList) Init() tea.Cmd { return nil }

func (l *pickList) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		if message.Width > 0 {
			l.width, l.height = message.Width, message.Height
		}
	case tea.PasteMsg:
		l.setFilter(l.filter + text.OneLine(message.Content))
	case tea.KeyPressMsg:
		l.press(message)
	}
	l.cursor = max(min(l.cursor, len(l.matches)-1), 0)
	l.top = max(min(l.top, l.cursor), l.cursor-l.rows()+1)
	if l.done {
		return l, tea.Quit
	}
	return l, nil
}

func (l *pickList) press(key tea.KeyPressMsg) {
	switch key.String() {
	case "ctrl+c", "esc":
		l.picked, l.done = nil, true
	case "enter":
		if len(l.picked) == 0 {
			l.toggle()
		}
		l.done = len(l.picked) > 0
	case "space", "tab":
		l.toggle()
	case "ctrl+a":
		for _, i := range l.matches {
			if !l.choices[i].Disabled {
				l.picked[i] = true
			}
		}
	case "up", "ctrl+p":
		l.cursor--
	case "down", "ctrl+n":
		l.cursor++
	case "pgup":
		l.cursor -= l.rows()
	case "pgdown":
		l.cursor += l.rows()
	case "backspace", "ctrl+h":
		letters := []rune(l.filter)
		l.setFilter(string(letters[:max(len(letters)-1, 0)]))
	case "ctrl+u":
		l.setFilter("")
	default:
		if key.Text != "" {
			// A slash starts a search in many lists, and would match nothing here.
			l.setFilter(strings.TrimPrefix(l.filter+key.Text, "/"))
		}
	}
}

func (l *pickList) toggle() {
	if len(l.matches) == 0 {
		return
	}
	if i := l.matches[l.cursor]; l.picked[i] || l.choices[i].Disabled {
		delete(l.picked, i)
	} else {
		l.picked[i] = true
	}
}

// setFilter lists the rows that match: an exact name first, then names, then descriptions.
func (l *pickList) setFilter(filter string) {
	l.filter, l.cursor, l.top = filter, 0, 0
	filter = strings.ToLower(filter)
	var exact, named, described []int
	for i, choice := range l.choices {
		switch name := strings.ToLower(choice.Name); {
		case name == filter:
			exact = append(exact, i)
		case strings.Contains(name, filter):
			named = append(named, i)
		case strings.Contains(strings.ToLower(choice.Description), filter):
			described = append(described, i)
		}
	}
	l.matches = slices.Concat(exact, named, described)
}

func (l *pickList) rows() int { return max(l.height-3, 1) }

func (l *pickList) View() tea.View {
	s := l.stream
	lines := []string{
		s.sprintf("%s %s", Bold(l.title), Dim(fmt.Sprintf("%d of %d shown, %d picked", len(l.matches), len(l.choices), len(l.picked)))),
		s.sprintf("%s %s_", Cyan("filter:"), l.filter),
	}
	shown := l.matches[l.top:min(l.top+l.rows(), len(l.matches))]
	nameWidth := 0
	for _, i := range l.matches {
		nameWidth = min(max(nameWidth, ansi.StringWidth(l.choices[i].Name)), l.width/3)
	}
	for row, i := range shown {
		choice := l.choices[i]
		pointer, box, name := " ", Plain("[ ]"), Plain(choice.Name)
		if l.top+row == l.cursor {
			pointer, name = ">", Bold(choice.Name)
		}
		if l.picked[i] {
			box = Green("[x]")
		} else if choice.Disabled {
			box = Dim("[-]")
		}
		note := ""
		if choice.Note != "" {
			note = "(" + choice.Note + ") "
		}
		padding := strings.Repeat(" ", max(nameWidth-ansi.StringWidth(choice.Name), 0))
		lines = append(lines, s.sprintf("%s %s %s%s  %s%s", Cyan(pointer), box, name, padding, Yellow(note), Dim(text.OneLine(choice.Description))))
	}
	lines = append(lines, s.sprintf("%s", Dim("type to filter · ↑↓ move · space picks · enter confirms · esc cancels")))
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, max(l.width-1, 20), "…")
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	// Drawn in place, a list that shrinks leaves its old rows behind.
	view.AltScreen = true
	return view
}
