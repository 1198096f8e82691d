package app

import (
	"encoding/json"
	"maps"
	"path"
	"slices"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/link"
	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/registry"
)

// others counts as hooks the rest of what a linked client would start by itself:
// monitors, extensions, and the hooks and servers in frontmatter.
func (r *hookReader) others(plugin *registry.Plugin, origin convert.Origin) {
	add := func(kind convert.Kind, config json.RawMessage, shown ...Hook) {
		r.documents[string(kind)+string(config)] = true
		r.Configs[kind], r.Handlers = append(r.Configs[kind], config), append(r.Handlers, shown...)
	}
	for _, file := range origin.Paths(convert.Monitors) {
		document, _ := r.read(file)
		r.Files = append(r.Files, file)
		for _, monitor := range asList(document) {
			if config := canonical(monitor); len(wire.Fields(monitor)) > 0 {
				add(convert.Monitors, json.RawMessage(config), Hook{Event: "monitor", Runs: config})
			}
		}
	}
	for _, dir := range origin.Paths(convert.Extensions) {
		add(convert.Extensions, wire.String(dir), Hook{Event: "extension", Matcher: path.Base(dir), Runs: "the program in " + dir})
	}
	code := link.FrontmatterCode(plugin, r.fsys, origin)
	for _, file := range slices.Sorted(maps.Keys(code)) {
		add(link.Frontmatter, code[file], Hook{Event: "frontmatter", Matcher: file, Runs: canonical(code[file])})
	}
}

// Noun is what to call the handlers: by their own name when all are of one of
// the other kinds, and otherwise "hook".
func (h *Hooks) Noun() string {
	for _, kind := range []string{"language server", "monitor", "extension"} {
		if !slices.ContainsFunc(h.Handlers, func(hook Hook) bool { return hook.Event != kind }) {
			return kind
		}
	}
	return "hook"
}
