package serve

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/registry"
)

func (s *Server) manageTool() tool {
	return tool{
		Tool: mcp.Tool{
			Name: manageTool, Title: "Create, correct or delete a skill",
			Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(false)},
			Description: "Change the user's skills, at once. `create` takes a description and a body. " +
				"`patch` replaces one passage of the body, and is the way to correct a skill. `rewrite` replaces the body, the description or both. " +
				"Those two need the revision from the last " + loadTool + " or change. Use `delete` only when the user asks.",
			InputSchema: schema(`"action","name"`, `"action":{"type":"string","enum":["create","patch","rewrite","delete"]},`+nameProperty+`,
				"revision":{"type":"string"},
				"description":{"type":"string","description":"What the skill does, and when to use it"},
				"body":{"type":"string","description":"The instructions in Markdown, without frontmatter"},
				"old_text":{"type":"string","description":"For patch: a passage that occurs exactly once in the body of SKILL.md"},
				"new_text":{"type":"string","description":"For patch: what replaces it"},
				"tools":{"type":"array","items":{"type":"string"},"description":"For create: the read-only tools that the skill needs"},
				"triggers":{"type":"array","items":{"type":"string"},"description":"For create: phrases that call for the skill"}`),
		},
		run: taking(s.manageSkills),
	}
}

type manageArguments struct {
	Action      string `json:"action"`
	Name        string `json:"name"`
	Revision    string `json:"revision"`
	Description string `json:"description"`
	Body        string `json:"body"`
	OldText     string `json:"old_text"`
	// NewText may be empty, but a passage is not deleted because it was left out.
	NewText  *string  `json:"new_text"`
	Tools    []string `json:"tools"`
	Triggers []string `json:"triggers"`
}

func (s *Server) manageSkills(ctx context.Context, v *view, in manageArguments) (content, error) {
	if err := in.check(); err != nil {
		return content{}, err
	}
	author, err := s.options.Author(ctx, v.Snapshot)
	if err != nil {
		return content{}, err
	}
	var done string
	var change registry.Change
	switch in.Action {
	case "create":
		done = "Created"
		change, err = author.Create(ctx, registry.Draft{Name: in.Name, Description: in.Description, Body: in.Body, Tools: in.Tools, Triggers: in.Triggers})
	case "patch":
		done = "Patched"
		change, err = author.Patch(ctx, in.Name, in.Revision, in.OldText, *in.NewText)
	case "rewrite":
		done = "Rewrote"
		change, err = author.Rewrite(ctx, in.Name, in.Revision, in.Description, in.Body)
	case "delete":
		done = "Deleted"
		change, err = author.Delete(ctx, in.Name, in.Revision)
	}
	if err != nil {
		return content{}, err
	}
	s.refresh()
	if s.options.Authored != nil {
		if err := s.options.Authored(ctx); err != nil {
			s.warn(err)
		}
	}

	report := fmt.Sprintf("%s `%s` in %s\n", done, in.Name, change.Dir)
	if len(change.DroppedTools) > 0 {
		report += "Left out, as not read-only: " + text.Literals(change.DroppedTools, "and") + "\n"
	}
	if change.Backup != "" {
		report += "backup: " + change.Backup + "\n"
	}
	if change.Revision != "" {
		report += "revision: " + change.Revision + "\n"
	}
	return plain(report), nil
}

func (in manageArguments) check() error {
	switch in.Action {
	case "create", "patch", "rewrite", "delete":
	default:
		return fault.WithHint(fmt.Errorf("`%s` is not an action", in.Action), "set `action` to `create`, `patch`, `rewrite` or `delete`")
	}
	switch {
	case in.Name == "":
		return missing("name")
	case in.Action == "patch" && in.OldText == "":
		return missing("old_text")
	case in.Action == "patch" && in.NewText == nil:
		return missing("new_text")
	}
	return nil
}
