package convert_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/agentpkg/agentpkg/convert"
)

func Example() {
	source := fstest.MapFS{
		".claude-plugin/plugin.json": {Data: []byte(`{"name": "ship"}`)},
		"commands/release.md":        {Data: []byte("Cut a release of $ARGUMENTS.")},
		".mcp.json":                  {Data: []byte(`{"docs": {"type": "http", "url": "https://example.com/mcp"}}`)},
	}
	listing, err := convert.Detect(source, ".", "repository")
	if err != nil {
		log.Fatal(err)
	}
	pkg, err := convert.Plan(source, listing.Candidates[0], "")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pkg.Name, "from", pkg.Layout)
	for _, file := range pkg.Files {
		fmt.Println(file.Path)
	}
	// Output:
	// ship from claude
	// .claude-plugin/plugin.json
	// .mcp.json
	// commands/release.md
	// mcp.json
	// plugin.json
	// skills/release/SKILL.md
}
