package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest/skill"
)

// A Header is what the registry reads from a skill's frontmatter. Each list may
// be written as a YAML list or as text, at the top level or under metadata.
type Header struct {
	Description string
	// Revision is the SHA-256 of SKILL.md, in hexadecimal.
	Revision     string
	ArgumentHint string
	// Aliases also holds a loose skill's name field, where it differs from the folder.
	Aliases, Triggers, ExampleQueries, WhenNotToUse []string
	// Tools is allowed-tools, and Plugins the plugins that the skill needs.
	Tools, Plugins, Platforms []string
	// UserOnly is disable-model-invocation.
	UserOnly bool
	// FromCommand says that the skill was converted from a vendor's command.
	FromCommand bool
}

func readHeader(name string, doc *skill.Document, revision string) Header {
	metadata := doc.Metadata()
	list := func(separators string, fields ...string) []string {
		var items []string
		for _, field := range fields {
			values := doc.List(field)
			if len(values) > 1 {
				items = append(items, values...)
				continue
			}
			text := strings.Join(append(values, metadata[field]), "\n")
			for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || strings.ContainsRune(separators, r) }) {
				item = strings.TrimSpace(item)
				if item != "" {
					items = append(items, strings.Clone(item))
				}
			}
		}
		return items
	}
	h := Header{
		Description:    doc.Description(),
		Revision:       revision,
		ArgumentHint:   doc.ArgumentHint(),
		Aliases:        list(",", "aliases"),
		Triggers:       list(",;", "triggers"),
		ExampleQueries: list("", "example_queries", "example-queries", "when_to_use", "when-to-use"),
		WhenNotToUse:   list("", "when_not_to_use", "when-not-to-use"),
		Tools:          doc.AllowedTools(),
		Plugins:        list(", ", "plugins"),
		Platforms:      list(", ", "platform", "platforms"),
		FromCommand:    metadata[skill.OriginKey] == skill.OriginCommand,
	}
	h.UserOnly, _ = doc.Bool("disable-model-invocation")
	if own := doc.Name(); own != "" && own != name {
		h.Aliases = append(h.Aliases, own)
	}
	return h
}

// revisionOf hashes a UTF-16 file as UTF-8, which is how the loader hands it over.
func revisionOf(data []byte) string {
	if encodingOf(data) != encoding.Nop {
		data = text.Decode(data)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (h *Header) runsOn(goos string) bool {
	return len(h.Platforms) == 0 || slices.ContainsFunc(h.Platforms, func(platform string) bool {
		platform = strings.ToLower(platform)
		switch platform {
		case "all", "any", "*":
			return true
		case "macos", "mac", "osx":
			return goos == "darwin"
		case "win", "win32", "win64":
			return goos == "windows"
		case "unix", "posix":
			return goos != "windows"
		}
		return platform == goos
	})
}
