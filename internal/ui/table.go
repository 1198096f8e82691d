package ui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Table writes rows in aligned columns. On a terminal the last column is cut to
// fit, and the header, if any, is shown; elsewhere every row is whole.
func (s *Stream) Table(header []string, rows [][]Styled) {
	if s.width > 0 && header != nil {
		titles := make([]Styled, len(header))
		for i, title := range header {
			titles[i] = Dim(title)
		}
		rows = append([][]Styled{titles}, rows...)
	}
	var widths []int
	cells := make([][]string, len(rows))
	for i, row := range rows {
		cells[i] = make([]string, len(row))
		for column, cell := range row {
			cells[i][column] = s.render(cell)
			if column == len(widths) {
				widths = append(widths, 0)
			}
			if column < len(row)-1 {
				widths[column] = max(widths[column], columns(cells[i][column]))
			}
		}
	}
	const narrowestLast = 24
	for _, row := range cells {
		line, used := "", 0
		for column, cell := range row {
			switch {
			case column < len(row)-1 && widths[column] > 0:
				line += cell + strings.Repeat(" ", widths[column]-columns(cell)+2)
				used += widths[column] + 2
			case s.width > 0:
				line += ansi.Truncate(cell, max(s.width-used, narrowestLast), "…")
			default:
				line += cell
			}
		}
		s.write(strings.TrimRight(line, " ") + "\n")
	}
}
