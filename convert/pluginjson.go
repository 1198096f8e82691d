package convert

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
)

// codexKey is the extension that Codex reads its own fields from.
const codexKey = "com.openai"

// writeManifest generates plugin.json from the manifest, with the entry filling its gaps.
func (p *planner) writeManifest(as string) manifest.Manifest {
	fields := object{}
	if p.entry != nil {
		maps.Copy(fields, p.entry.fields)
		p.reportEntry()
	}
	for key := range p.chosen.fields {
		if p.chosen.fields.has(key) {
			fields[key] = p.chosen.fields[key]
		}
	}
	own := p.chosen.fields.text("name")
	m := manifest.Manifest{
		Name: cmp.Or(as, pluginName(p.Name, own)), Version: fields.text("version"), Description: cmp.Or(descriptionOf(fields), p.summary),
		Homepage: fields.text("homepage"), Keywords: fields.texts("keywords"), Author: p.author(fields),
		Repository: p.reduced(fields, "repository", "url"), License: p.reduced(fields, "license", "type"),
		Extensions: p.extensions(fields),
	}
	switch was := cmp.Or(own, p.Name); {
	case as != "" || was == m.Name:
	case manifest.Slug(was) == m.Name || own == "":
		p.warn(CodeManifestRepaired, manifest.File, "changed `name` from `%s` to `%s`, which the specification allows", was, m.Name)
	default:
		p.warn(CodeManifestRepaired, manifest.File, "changed `name` from `%s` to `%s`, the name that it is listed by", was, m.Name)
	}
	p.recordRest(fields)
	m.Extensions[manifest.Namespace] = encode(p.origin)
	data, err := m.Marshal()
	p.fail(err)
	p.generate(manifest.File, data)
	return m
}

// generate adds a JSON file to the package.
func (p *planner) generate(file string, data []byte) {
	if err := cmp.Or(limits.JSONFile.Check(int64(len(data))), jsondoc.CheckValues(data, limits.JSONValues)); err != nil {
		p.fail(fmt.Errorf("the plugin's `%s` would be %w", file, err))
	}
	p.files[file] = &File{data: data}
}

// reportEntry says what became of an entry's components when there is a manifest too.
func (p *planner) reportEntry() {
	parts := declaredParts(p.entry.fields)
	if p.chosen.file == "" || len(parts) == 0 {
		return
	}
	if slices.Contains(parts, "mcpServers") {
		p.warn(CodeManifestIgnored, p.origin.Manifest, "the `mcpServers` of the marketplace entry is ignored, because the plugin has a manifest")
	}
	if p.entry.fields.text("strict") == "false" {
		p.warn(CodeManifestRepaired, p.origin.Manifest, "the marketplace entry has `strict: false` and the plugin has a manifest; the components of both are used")
	}
}

// reduced reads a text field that npm lets be an object.
func (p *planner) reduced(fields object, field, member string) string {
	if inner := fields.object(field); inner != nil {
		p.warn(CodeManifestRepaired, manifest.File, "reduced `%s` to its `%s`", field, member)
		return inner.text(member, "name")
	}
	return fields.text(field)
}

func (p *planner) author(fields object) *manifest.Author {
	all := asList(fields["author"])
	if len(all) == 0 {
		return nil
	}
	given := asObject(all[0])
	author := manifest.Author{Name: given.text("name"), Email: given.text("email"), URL: given.text("url")}
	if given == nil {
		author.Name, _ = asText(all[0])
		p.warn(CodeManifestRepaired, manifest.File, "made `author` an object")
	}
	if extra := slices.DeleteFunc(given.keys(), func(key string) bool { return key == "name" || key == "email" || key == "url" }); len(extra) > 0 {
		p.warn(CodeManifestRepaired, manifest.File, "removed %s from `author`", text.Literals(extra, "and"))
	}
	if author == (manifest.Author{}) {
		return nil
	}
	return &author
}

func (p *planner) extensions(fields object) map[string]json.RawMessage {
	extensions, given := object{}, fields.object("extensions")
	for _, key := range given.keys() {
		if given.object(key) != nil {
			extensions[key] = given[key]
		} else {
			p.warn(CodeManifestRepaired, manifest.File, "removed `%s` from `extensions`, because it is not an object", key)
		}
	}
	codex := object{}
	maps.Copy(codex, extensions.object(codexKey))
	for _, field := range []string{"interface", "apps", "hooks"} {
		switch paths := p.origin.Paths(Kind(field)); {
		case codex.has(field) || field == "hooks" && p.layout != Codex:
		case fields.has(field):
			codex[field] = fields[field]
		case len(paths) > 0 && p.layout == Codex:
			// Codex looks in no default place once a package declares the specification.
			codex[field] = encode("./" + paths[0])
		}
	}
	if len(codex) > 0 {
		extensions[codexKey] = encode(codex)
	}
	return extensions
}

// recordRest keeps the fields that have found no other place.
func (p *planner) recordRest(fields object) {
	for _, item := range asList(fields["dependencies"]) {
		name, _ := asText(item)
		if named := asObject(item); named.has("name") {
			name = strings.TrimSuffix(named.text("name")+"@"+named.text("marketplace"), "@")
		} else if named != nil {
			p.origin.Dependencies = append(p.origin.Dependencies, named.keys()...)
		}
		if name != "" {
			p.origin.Dependencies = append(p.origin.Dependencies, name)
		}
	}
	if len(p.origin.Dependencies) > 0 {
		p.warn(CodeDependency, p.origin.Manifest, "depends on %s, which must be installed separately", text.Literals(p.origin.Dependencies, "and"))
	}
	placed := append(declaredParts(fields), "$schema", "name", "id", "version", "description", "author", "homepage", "repository", "license",
		"keywords", "extensions", "interface", "source", "strict", "policy", "mcp")
	maps.DeleteFunc(fields, func(key string, _ json.RawMessage) bool {
		return slices.Contains(placed, key) && key != "contextFileName"
	})
	p.origin.Fields = fields
}

// renamed returns a valid plugin.json with another name, and all else as it was.
func renamed(data []byte, name string) []byte {
	decoded := text.Decode(data)
	root, _ := hujson.Parse(decoded) // The loader has vouched for it.
	if top, ok := root.Value.(*hujson.Object); ok {
		for i, member := range top.Members {
			if key, ok := member.Name.Value.(hujson.Literal); ok && key.String() == "name" {
				top.Members[i].Value.Value = hujson.Literal(strconv.Quote(name))
			}
		}
	}
	if bytes.HasSuffix(data, decoded) {
		return append(slices.Clone(data[:len(data)-len(decoded)]), root.Pack()...)
	}
	return root.Pack()
}
