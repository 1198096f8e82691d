package registry_test

import (
	"fmt"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

func Example() {
	own := fstest.MapFS{
		"plugin.json":         {Data: []byte(`{"$schema": "` + schemas.PluginID + `", "name": "host"}`)},
		"skills/pdf/SKILL.md": {Data: []byte("---\nname: pdf\ndescription: Merges PDF files.\nallowed-tools: qpdf\n---\nRun qpdf.\n")},
	}
	snapshot := registry.Load(registry.Config{Roots: []registry.Root{{Kind: registry.OnePackage, FS: own, BuiltIn: true}}})
	fmt.Print(snapshot.Catalog(registry.DefaultBudget).Text)

	conversation := snapshot.NewConversation(registry.ConversationOptions{Tools: []string{"qpdf", "shell"}})
	turn := conversation.Request("Merge these two reports into one PDF")
	fmt.Print(turn.Notice(), turn.Prompt())
	for _, grant := range conversation.Tools() {
		fmt.Println("bound:", grant.Tool)
	}
	// Output:
	// <available_skills>
	// - pdf: Merges PDF files.
	// </available_skills>
	// Using the skill `pdf`: it matches name: pdf; description: merge, pdf
	// <skill_content name="pdf">
	// Run qpdf.
	// </skill_content>
	// bound: qpdf
}
