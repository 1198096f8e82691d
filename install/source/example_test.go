package source_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"

	"github.com/agentpkg/agentpkg/install/source"
)

func Example() {
	spec, err := source.Parse("testdata/plugin.7z", ".")
	if err != nil {
		log.Fatal(err)
	}
	var fetcher source.Fetcher
	tree, err := fetcher.Open(context.Background(), spec)
	if err != nil {
		log.Fatal(err)
	}
	defer fetcher.Close()
	fmt.Println(fs.Glob(tree.FS, "*"))
	// Output: [SKILL.md empty link run.sh] <nil>
}

func ExampleParse() {
	spec, err := source.Parse("https://github.com/acme/tools/archive/refs/tags/v1.2.zip", ".")
	fmt.Println(spec, spec.Repository(), err)
	// Output: github:acme/tools@v1.2 github.com/acme/tools <nil>
}
