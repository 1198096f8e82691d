package convert

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/schemas"
)

// An entry is what a catalogue says about a plugin.
type entry struct {
	fields object
	layout Layout
	// atRoot means that the plugin's root is the catalogue's, which other entries may share.
	atRoot bool
}

// A catalogue is one marketplace file.
type catalogue struct {
	*tree
	// base is the folder that its paths start from.
	base       string
	layout     Layout
	pluginRoot string
}

// readCatalogues merges the catalogues under base by name, the first winning. A
// Listing without candidates may still say why a file could not be used.
func (t *tree) readCatalogues(base string, places []place) *Listing {
	var names []string
	for _, p := range places {
		name, _ := t.find(base, p.file)
		names = append(names, name)
	}
	t.note(prefetch(t.FS, t.catalogueFiles(base, places)))
	listing, listed := &Listing{Catalogue: true, Renames: map[string]string{}}, map[string]int{}
	for i, p := range places {
		if slices.Index(names, names[i]) < i {
			continue // A link to another dialect's file.
		}
		file := path.Join(base, p.file)
		report := func(format string, args ...any) {
			listing.Diagnostics = append(listing.Diagnostics, schemas.Diagnostic{
				Severity: schemas.Error, Code: CodeCatalogue, Path: file, Message: fmt.Sprintf(format, args...),
				Hint: "`plugins` is a list of objects, each with its own `name` and a `source`",
			})
		}
		fields, err := t.readObject(base, p.file, limits.CatalogueValues)
		items := asList(fields["plugins"])
		if err == nil {
			err = limits.CatalogueEntries.Check(int64(max(len(items), len(listing.Candidates))))
		}
		if err != nil {
			listing.Diagnostics = append(listing.Diagnostics, unreadable(CodeCatalogue, file, err))
			continue
		}
		if !strings.HasPrefix(string(fields["plugins"]), "[") {
			report("`plugins` must be a list")
			continue
		}
		listing.Name = cmp.Or(listing.Name, fields.text("name"))
		listing.addRenames(fields.object("renames"))
		c := catalogue{t, base, p.layout, fields.object("metadata").text("pluginRoot")}
		for n, item := range items {
			if err := jsondoc.CheckValues(item, limits.JSONValues); err != nil {
				report("entry %d is %v, and is skipped", n+1, err)
				continue
			}
			entryFields := asObject(item)
			name := strings.TrimSpace(entryFields.text("name", "id"))
			switch earlier, repeated := listed[name]; {
			case name == "":
				report("entry %d has no `name`, and is skipped", n+1)
			case repeated && earlier == i:
				report("`%s` is listed twice, and the first counts", name)
			case !repeated:
				listed[name] = i
				listing.Candidates = append(listing.Candidates, c.candidate(name, entryFields))
			}
		}
	}
	listing.Diagnostics = schemas.Abridge(listing.Diagnostics)
	return listing
}

func (l *Listing) addRenames(renames object) {
	for former := range renames {
		if _, known := l.Renames[former]; !known {
			l.Renames[former] = renames.text(former)
		}
	}
}

func (c catalogue) candidate(name string, fields object) Candidate {
	candidate := Candidate{Name: name, entry: &entry{fields: fields, layout: c.layout}}
	candidate.describe(fields)
	local, remote, why := parseSource(fields["source"])
	switch {
	case fields.object("policy").text("installation") == "NOT_AVAILABLE":
		candidate.Unavailable = "its marketplace marks it as not available"
	case why != "" || remote != nil:
		candidate.Remote, candidate.Unavailable = remote, why
	default:
		candidate.Dir, candidate.Unavailable = c.locate(local)
	}
	if candidate.Dir != "" {
		candidate.Layout, candidate.entry.atRoot = c.layout, candidate.Dir == c.base
	}
	return candidate
}

// describe fills what the candidate lacks from an entry or a manifest.
func (c *Candidate) describe(fields object) {
	c.Description = cmp.Or(c.Description, text.OneLine(descriptionOf(fields)))
	c.Version = cmp.Or(c.Version, fields.text("version"))
	known := map[string]bool{"": true}
	var keywords []string
	for _, keyword := range slices.Concat(c.Keywords, fields.texts("keywords", "tags", "category")) {
		if !known[keyword] {
			known[keyword], keywords = true, append(keywords, keyword)
		}
	}
	c.Keywords = keywords
}

func descriptionOf(fields object) string {
	if description := fields.text("description"); description != "" {
		return description
	}
	return fields.object("interface").text("shortDescription", "longDescription")
}

// locate finds a local entry's folder, or says why it cannot be used.
func (c catalogue) locate(written string) (dir, why string) {
	tries := []string{written}
	if c.pluginRoot != "" && !isAbsolute(written) {
		tries = []string{c.pluginRoot + "/" + written, written}
		if strings.HasPrefix(written, ".") {
			slices.Reverse(tries)
		}
	}
	why = fmt.Sprintf("its folder `%s` is not in the source", written)
	for _, try := range tries {
		name, ok := localPath(try)
		if !ok {
			why = fmt.Sprintf("its path `%s` leads outside the marketplace", written)
			continue
		}
		if c.inSubmodule(path.Join(c.base, name)) {
			return path.Join(c.base, name), ""
		}
		found, info, err := rootfs.Resolve(c.tree, c.base, name)
		switch {
		case err == nil && info.IsDir():
			return c.rootOf(found), ""
		case err == nil && isPluginFile(path.Base(name)):
			return c.rootOf(path.Dir(found)), ""
		case err != nil && !leadsNowhere(err):
			why = fmt.Sprintf("its path `%s` cannot be used: %v", written, rootfs.Cause(err))
		}
	}
	return "", why
}
