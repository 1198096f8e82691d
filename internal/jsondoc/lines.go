package jsondoc

import (
	"bytes"
	"strconv"

	"github.com/tailscale/hujson"

	"github.com/agentpkg/agentpkg/internal/text"
)

// Lines holds the line of a value, and of the members or elements in it.
type Lines struct {
	line  int
	inner map[string]Lines
}

// maxLineDepth is deeper than any place that a diagnostic points to.
const maxLineDepth = 6

// IndexLines finds the line of every member and element of a valid document.
func IndexLines(data []byte) *Lines {
	data = text.Decode(data)
	root, err := hujson.Parse(data)
	if err != nil {
		return &Lines{}
	}
	line, counted := 1, 0
	var visit func(depth, offset int, value hujson.Value) Lines
	visit = func(depth, offset int, value hujson.Value) Lines {
		line += bytes.Count(data[counted:offset], []byte("\n"))
		counted = offset
		lines := Lines{line: line}
		if depth == maxLineDepth {
			return lines
		}
		switch value := value.Value.(type) {
		case *hujson.Object:
			lines.inner = map[string]Lines{}
			for _, member := range value.Members {
				lines.inner[member.Name.Value.(hujson.Literal).String()] = visit(depth+1, member.Name.StartOffset, member.Value)
			}
		case *hujson.Array:
			lines.inner = map[string]Lines{}
			for i, element := range value.Elements {
				lines.inner[strconv.Itoa(i)] = visit(depth+1, element.StartOffset, element)
			}
		}
		return lines
	}
	return new(visit(0, root.StartOffset, root))
}

// Of returns the line of a place, or of the nearest place above it that exists.
func (l Lines) Of(place ...string) int {
	for _, name := range place {
		inner, ok := l.inner[name]
		if !ok {
			break
		}
		l = inner
	}
	return l.line
}
