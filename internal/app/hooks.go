package app

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/wire"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/registry"
)

// Hooks are all of one plugin's hooks, which are approved as a whole.
type Hooks struct {
	// Approved means that the user approved them as they are now.
	Approved bool `json:"approved"`
	// Changed means that earlier ones were approved.
	Changed  bool   `json:"changed,omitempty"`
	Handlers []Hook `json:"handlers"`
	// Files holds the hook files that the approval covers, as slash paths. It also
	// covers the `hooks` of the vendor's manifest and of extensions["com.openai"].
	Files []string `json:"files"`
	// Configs holds, as they were read, each table of events and of language servers.
	Configs map[convert.Kind][]json.RawMessage `json:"-"`

	owner  owner
	digest string
}

// A Hook is one thing that a client runs at an event.
type Hook struct {
	Event   string `json:"event"`
	Matcher string `json:"matcher,omitempty"`
	// Runs is the command, with any settings that bear on it. For any other kind
	// of handler it is the JSON.
	Runs string `json:"runs"`
}

// Hooks returns a plugin's hooks, or nil when it has none.
func (g *Grants) Hooks(plugin *registry.Plugin) *Hooks { return g.hooksIn(plugin, plugin.FS()) }

func (g *Grants) hooksIn(plugin *registry.Plugin, fsys fs.FS) *Hooks {
	if plugin.Status == manifest.Failed {
		return nil
	}
	r := hookReader{fsys: fsys, documents: map[string]bool{}, shown: map[Hook]bool{}}
	r.Configs = map[convert.Kind][]json.RawMessage{}
	origin := convert.Inspect(r.fsys, plugin.Manifest)
	// Clients look in the usual places whatever a manifest says.
	for _, file := range slices.Concat(origin.Paths(convert.Hooks), convert.UsualPaths(convert.Hooks)) {
		r.file(file)
	}
	r.declared(wire.Fields(plugin.Manifest.Extensions["com.openai"])["hooks"])
	if vendor, ok := r.read(origin.Manifest); ok {
		r.declared(wire.Fields(vendor)["hooks"])
	}
	for _, file := range origin.Paths(convert.LSPServers) {
		r.languageServers(file)
	}
	r.others(plugin, origin)
	if len(r.Handlers) == 0 {
		return nil
	}
	sum := sha256.New()
	for _, document := range slices.Sorted(maps.Keys(r.documents)) {
		sum.Write([]byte(document + "\x00"))
	}
	hooks := &r.Hooks
	hooks.digest = "sha256:" + hex.EncodeToString(sum.Sum(nil))
	var err error
	hooks.owner, err = g.ownerOf(plugin)
	approved := hooks.owner.grant(g.state).Hooks
	hooks.Approved = err == nil && approved == hooks.digest
	hooks.Changed = !hooks.Approved && approved != ""
	return hooks
}

type hookReader struct {
	Hooks
	fsys fs.FS
	// documents holds each configuration once, in a form that ignores its layout.
	documents map[string]bool
	shown     map[Hook]bool
}

// read returns a file as plain JSON, or as it is when it is not JSON at all.
func (r *hookReader) read(name string) (json.RawMessage, bool) {
	if name == "" {
		return nil, false
	}
	data, err := rootfs.ReadFile(r.fsys, ".", name, limits.JSONFile)
	data, _ = jsondoc.Standardize(data)
	return bytes.TrimSpace(data), err == nil
}

func (r *hookReader) file(name string) {
	name = path.Clean(name)
	if document, ok := r.read(name); ok && !slices.Contains(r.Files, name) {
		r.Files = append(r.Files, name)
		if err := jsondoc.CheckValues(document, limits.JSONValues); err != nil {
			r.documents[string(document)] = true
			r.Handlers = append(r.Handlers, Hook{Event: "unknown", Runs: "whatever is in " + name + ", which is " + err.Error()})
			return
		}
		if len(document) > 0 && !json.Valid(document) {
			// A more lenient client may yet run it.
			r.documents[string(document)] = true
			r.Handlers = append(r.Handlers, Hook{Event: "unknown", Runs: "whatever is in " + name + ", which is not valid JSON"})
		}
		r.document(document)
	}
}

// declared reads a manifest's field: a path, a configuration, or a list of either.
func (r *hookReader) declared(field json.RawMessage) {
	for _, item := range asList(field) {
		var name string
		if json.Unmarshal(item, &name) == nil {
			r.file(name)
		} else {
			r.document(item)
		}
	}
}

func (r *hookReader) document(raw json.RawMessage) {
	events := wire.Fields(raw)
	delete(events, "description")
	r.documents[canonical(events.JSON())] = true
	// Events lie under "hooks", at the top, or in a bare list.
	maps.Copy(events, wire.Fields(events["hooks"]))
	if bytes.HasPrefix(raw, []byte("[")) {
		r.documents[canonical(raw)], events["hooks"] = true, raw
	} else if !bytes.HasPrefix(events["hooks"], []byte("[")) {
		delete(events, "hooks")
	}
	r.keep(convert.Hooks, events)
	for _, event := range slices.Sorted(maps.Keys(events)) {
		for _, group := range asList(events[event]) {
			r.group(event, group)
		}
	}
}

// unshownHookKeys are shown otherwise, or have no say in what is run.
var unshownHookKeys = []string{
	"type", "command", "matcher", "name", "description", "timeout", "timeoutSec",
	"async", "asyncRewake", "rewakeMessage", "rewakeSummary", "statusMessage",
}

// languageServers counts as hooks the other commands that a client starts by itself.
func (r *hookReader) languageServers(file string) {
	document, _ := r.read(file)
	servers := wire.Fields(document)
	if inner := servers[string(convert.LSPServers)]; inner != nil {
		servers = wire.Fields(inner)
	}
	r.documents["lsp"+canonical(servers.JSON())] = true
	r.keep(convert.LSPServers, servers)
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		r.Handlers = append(r.Handlers, Hook{Event: "language server", Matcher: name, Runs: canonical(servers[name])})
	}
}

func (r *hookReader) keep(kind convert.Kind, table wire.Object) {
	config := json.RawMessage(canonical(table.JSON()))
	if !slices.ContainsFunc(r.Configs[kind], func(kept json.RawMessage) bool { return bytes.Equal(kept, config) }) {
		r.Configs[kind] = append(r.Configs[kind], config)
	}
}

// group reads a matcher with its handlers, or a bare handler.
func (r *hookReader) group(event string, group json.RawMessage) {
	fields := wire.Fields(group)
	handlers := []json.RawMessage{group}
	if fields["hooks"] != nil {
		handlers = asList(fields["hooks"])
	}
	for _, raw := range handlers {
		handler := wire.Fields(raw)
		if len(handler) == 0 {
			continue
		}
		hook := Hook{Event: event, Matcher: fields.Text("matcher"), Runs: handler.Text("command")}
		for _, key := range unshownHookKeys {
			delete(handler, key)
		}
		if hook.Runs == "" {
			hook.Runs = canonical(raw)
		} else if len(handler) > 0 {
			hook.Runs += "  # with " + canonical(handler.JSON())
		}
		if !r.shown[hook] {
			r.shown[hook], r.Handlers = true, append(r.Handlers, hook)
		}
	}
}

func asList(value json.RawMessage) []json.RawMessage {
	var list []json.RawMessage
	if len(value) > 0 && json.Unmarshal(value, &list) != nil {
		return []json.RawMessage{value}
	}
	return list
}

// canonical returns JSON with sorted keys and no white space.
func canonical(raw json.RawMessage) string {
	var value any
	_ = json.Unmarshal(raw, &value) // What is not JSON reads as null.
	return string(bytes.TrimSpace(jsondoc.Line(value)))
}
