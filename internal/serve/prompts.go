package serve

import (
	"cmp"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/registry"
)

// pageSize is how many prompts or resources one page lists.
const pageSize = 1000

// promptArgument takes all that follows "/name".
const promptArgument = "arguments"

// listPrompts gives each skill by its short name, or by its id when it has none.
func (v *view) listPrompts(cursor string) (mcp.Result, error) {
	skills, next, err := v.page(cursor, pageSize, (*registry.Skill).Enabled)
	result := &mcp.ListPromptsResult{Prompts: []*mcp.Prompt{}, NextCursor: next, Cacheable: uncached}
	for _, s := range skills {
		result.Prompts = append(result.Prompts, &mcp.Prompt{
			Name: s.Ref(), Description: text.OneLine(s.Description),
			Arguments: []*mcp.PromptArgument{{Name: promptArgument, Description: cmp.Or(s.ArgumentHint, "What the skill is to work on")}},
		})
	}
	return result, err
}

func (s *Server) getPrompt(r *mcp.GetPromptRequest) (mcp.Result, error) {
	loaded, err := s.current().Load(r.Params.Name, r.Params.Arguments[promptArgument], registry.User)
	if err != nil {
		return nil, invalidParams(err)
	}
	result := encode(&mcp.GetPromptResult{
		Description: text.OneLine(loaded.Skill.Description),
		Messages:    []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: loaded.Prompt()}}},
	})
	return &rawResult{json: s.complete(result, isStateless(r.Params.Meta))}, nil
}
