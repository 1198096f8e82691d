package serve

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

const scheme = "skill://"

// uriOf returns the URI of a skill's file, or of its folder for "". The ids
// "pdf:merge" and "@user:cpp/router" become pdf/merge and ~user/cpp/router.
func uriOf(s *registry.Skill, file string) string {
	owner, rest, _ := strings.Cut(s.ID, ":")
	if s.Plugin == nil {
		owner = "~" + strings.TrimPrefix(owner, "@")
	}
	segments := strings.Split(strings.TrimSuffix(owner+"/"+rest+"/"+file, "/"), "/")
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return scheme + strings.Join(segments, "/")
}

// locate returns the enabled skill that a URI lies in, or nil, and the path within it.
func (v *view) locate(uri string) (*registry.Skill, string) {
	rest, ours := strings.CutPrefix(uri, scheme)
	rest, err := url.PathUnescape(rest)
	segments := strings.Split(rest, "/")
	if !ours || err != nil || strings.Contains(rest, `\`) || slices.ContainsFunc(segments, func(s string) bool { return s == "" || s == "." || s == ".." }) {
		return nil, ""
	}
	id := segments[0] + ":"
	if scope, loose := strings.CutPrefix(id, "~"); loose {
		id = "@" + scope
	}
	for i, segment := range segments[1:] {
		if at, found := v.position(id + segment); found {
			return v.enabled()[at], strings.Join(segments[i+2:], "/")
		}
		id += segment + "/"
	}
	return nil, ""
}

func notServed(what, uri string) *jsonrpc.Error {
	refusal := invalidParams(fmt.Errorf("no %s is served at %s", what, uri))
	refusal.Data = encode(map[string]string{"uri": uri})
	return refusal
}

// listResources lists SKILL.md alone. Clients show this list to their models.
func (v *view) listResources(cursor string) (mcp.Result, error) {
	skills, next, err := v.page(cursor, pageSize, func(s *registry.Skill) bool {
		return s.Offered() && !s.UserOnly && skill.CheckName(s.Name) == nil
	})
	result := &mcp.ListResourcesResult{Resources: []*mcp.Resource{}, NextCursor: next, Cacheable: uncached}
	for _, s := range skills {
		result.Resources = append(result.Resources, &mcp.Resource{URI: uriOf(s, skill.File), Name: s.Name, Description: s.Description, MIMEType: "text/markdown"})
	}
	return result, err
}

// A resourceContent is mcp.ResourceContents, except that its text may be empty.
type resourceContent struct {
	URI      string  `json:"uri"`
	MIMEType string  `json:"mimeType,omitempty"`
	Text     *string `json:"text,omitempty"`
	Blob     []byte  `json:"blob,omitempty"`
}

// readResource sends text only where that keeps every byte, since hosts check digests.
func (s *Server) readResource(r *mcp.ReadResourceRequest) (mcp.Result, error) {
	v := s.current()
	owner, name := v.locate(r.Params.URI)
	if owner == nil {
		return nil, notServed("file", r.Params.URI)
	}
	var data []byte
	var err error
	if name == skill.File {
		_, data, _, err = v.loadStrict(owner)
	} else {
		data, err = owner.ReadFile(name)
	}
	if err != nil {
		refusal := notServed("file", r.Params.URI)
		refusal.Message += ": " + err.Error()
		return nil, refusal
	}
	block := resourceContent{URI: r.Params.URI, MIMEType: mediaType(name, data), Blob: data}
	if isText(data) {
		block.Text, block.Blob = new(string(data)), nil
	}
	result := encode(struct {
		mcp.Cacheable
		Contents []resourceContent `json:"contents"`
	}{uncached, []resourceContent{block}})
	return &rawResult{json: s.complete(result, isStateless(r.Params.Meta))}, nil
}

// loadStrict returns a skill, and its SKILL.md as a strict host needs it: UTF-8
// with no byte-order mark, valid YAML, and the name that ends its URI. The document
// is nil when no such repair makes it a valid Agent Skill.
func (v *view) loadStrict(s *registry.Skill) (loaded *registry.Content, source []byte, doc *skill.Document, err error) {
	if loaded, err = v.Load(s.ID, "", registry.User); err != nil {
		return nil, nil, nil, err
	}
	source = text.Decode(loaded.Source)
	doc, _, err = skill.ParseLenient(source)
	if err == nil && doc.Name() != s.Name {
		doc, err = doc.Set("name", s.Name)
	}
	if err != nil || schemas.HasErrors(doc.Check(skill.File, s.Name)) {
		return loaded, source, nil, nil
	}
	return loaded, doc.Bytes(), doc, nil
}
