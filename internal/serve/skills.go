package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
)

const nameProperty = `"name":{"type":"string","description":"The skill's name or id"}`

func schema(required, properties string) json.RawMessage {
	return json.RawMessage(`{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`)
}

func readingTools() []tool {
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
	return []tool{{
		Tool: mcp.Tool{
			Name: findTool, Title: "Find skills", Annotations: readOnly,
			Description: "Search all of the user's skills for those that fit a task. Returns the best matches first, each with its description.",
			InputSchema: schema(`"query"`, `"query":{"type":"string","description":"The task, in a few specific words"},
				"limit":{"type":"integer","minimum":1,"maximum":50,"description":"How many matches; 10 by default"}`),
		},
		run: taking(findSkills),
	}, {
		Tool: mcp.Tool{
			Name: loadTool, Title: "Load a skill", Annotations: readOnly,
			Description: "Load a skill: its instructions, folder, file names and revision. When a skill fits the task, load it first and follow it.",
			InputSchema: schema(`"name"`, nameProperty+`,"arguments":{"type":"string","description":"What the skill is to work on, if it takes arguments"}`),
		},
		run: taking(loadSkill),
	}, {
		Tool: mcp.Tool{
			Name: readTool, Title: "Read a skill's file", Annotations: readOnly,
			Description: "Read a file, text or binary, that comes with a skill or its plugin. A folder of the skill gives the names of the files in it.",
			InputSchema: schema(`"name","path"`, nameProperty+`,"path":{"type":"string","description":"From the skill's folder, such as references/api.md"}`),
		},
		run: taking(readSkillFile),
	}}
}

// catalogueBytes bounds the catalogue as it is sent, so that the list of our own
// tools stays under 16 KB in any script. Pinned skills come on top.
const catalogueBytes = 11_000

// catalogue ends the description of load_skill. What matters most comes first,
// since some clients cut a description short.
func (v *view) catalogue(searchable bool) string {
	for budget := registry.DefaultBudget; ; budget -= budget / 8 {
		catalog := v.Catalog(budget)
		if list, _, _ := strings.Cut(catalog.Text, "</available_skills>"); len(catalog.Listed) > 0 && len(encode(list)) > catalogueBytes {
			continue
		}
		count := " The user has " + text.Count(len(catalog.Listed)+len(catalog.Pinned)+catalog.Omitted, "skill")
		if searchable {
			count += "; " + findTool + " also reaches any that you do not see here"
		}
		return count + ".\n\n" + catalog.Text
	}
}

type findArguments struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

func findSkills(_ context.Context, v *view, in findArguments) (content, error) {
	if strings.TrimSpace(in.Query) == "" {
		return content{}, missing("query")
	}
	matches := v.Find(registry.Query{Text: in.Query, Limit: min(in.Limit, 50), Audience: registry.Model})
	if len(matches) == 0 {
		return plain("No skill matches. Try other words, or go on without one."), nil
	}
	var lines strings.Builder
	for _, match := range matches {
		lines.WriteString(match.Line())
	}
	return plain(lines.String()), nil
}

type loadArguments struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func loadSkill(_ context.Context, v *view, in loadArguments) (content, error) {
	if in.Name == "" {
		return content{}, missing("name")
	}
	loaded, err := v.Load(in.Name, in.Arguments, registry.Model)
	if err != nil {
		return content{}, err
	}
	return plain(loaded.Prompt() + "revision: " + loaded.Revision + "\n"), nil
}

type fileArguments struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// skill admits one that only the user may start: once they have, the model needs its files.
func (in fileArguments) skill(v *view) (*registry.Skill, error) {
	switch {
	case in.Name == "":
		return nil, missing("name")
	case in.Path == "":
		return nil, missing("path")
	}
	return v.Use(in.Name, registry.User)
}

func readSkillFile(_ context.Context, v *view, in fileArguments) (content, error) {
	s, err := in.skill(v)
	if err != nil {
		return content{}, err
	}
	if owner := instructedBy(s, in.Path); owner != nil && owner.UserOnly {
		return content{}, fault.WithHint(fmt.Errorf("only the user may start `%s`", owner.ID), "ask the user to run `/%s`", owner.Ref())
	}
	data, err := s.ReadFile(in.Path)
	if err != nil {
		if names := v.filesUnder(s, in.Path); len(names) > 0 {
			return plain(strings.Join(names, "\n")), nil
		}
		return content{}, err
	}
	if decoded := text.Decode(data); isText(decoded) {
		return plain(string(decoded)), nil
	}
	kind := mediaType(in.Path, data)
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) { // Models refuse any other.
		return content{Type: "image", Data: data, MIMEType: kind}, nil
	}
	return content{Type: "resource", Resource: &mcp.ResourceContents{URI: uriOf(s, in.Path), MIMEType: kind, Blob: data}}, nil
}

// instructedBy returns the skill whose SKILL.md a path from s leads to, or nil.
func instructedBy(s *registry.Skill, name string) *registry.Skill {
	if !strings.EqualFold(path.Base(strings.ReplaceAll(path.Clean(name), `\`, "/")), skill.File) {
		return nil
	}
	if path.Clean(name) == skill.File {
		return s
	}
	candidates := []*registry.Skill{s}
	if s.Plugin != nil {
		candidates = s.Plugin.Skills
	}
	place, err := s.Path(name)
	for _, candidate := range candidates {
		if own, _ := candidate.Path(skill.File); err == nil && strings.EqualFold(own, place) {
			return candidate
		}
	}
	return nil
}

// filesUnder returns the skill's files at any depth below one of its folders.
func (v *view) filesUnder(s *registry.Skill, dir string) []string {
	loaded, err := v.Load(s.ID, "", registry.User)
	if err != nil {
		return nil
	}
	dir = path.Clean(dir)
	return slices.DeleteFunc(append([]string{skill.File}, loaded.Files...), func(name string) bool {
		return dir != "." && !strings.HasPrefix(name, dir+"/")
	})
}

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// mediaType does not ask the system, so that replicas agree. Data may be nil.
func mediaType(name string, data []byte) string {
	switch strings.ToLower(path.Ext(name)) {
	case ".md":
		return "text/markdown"
	case ".json":
		return "application/json"
	}
	if data == nil {
		return ""
	}
	kind, _, _ := strings.Cut(http.DetectContentType(data), ";")
	return kind
}
