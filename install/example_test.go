package install_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/install/source"
)

func Example() {
	ctx := context.Background()
	home, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(home)
	store := &install.Store{Dir: filepath.Join(home, "plugins"), BackupDir: filepath.Join(home, "backup")}
	fetcher := &source.Fetcher{CacheDir: filepath.Join(home, "cache")}
	defer fetcher.Close()

	// "owner/repo" or any URL works the same way.
	spec, err := source.Parse("../examples/marketplace", ".")
	if err != nil {
		log.Panic(err)
	}
	offer, err := install.Browse(ctx, fetcher, spec)
	if err != nil {
		log.Panic(err)
	}
	results, err := store.Install(ctx, offer.Plan(ctx, offer.Candidates, ""), install.Options{})
	if err != nil {
		log.Panic(err)
	}
	for _, r := range results {
		fmt.Println(r.Outcome, r.Name, r.Receipt.Layout, r.Summary.Skills)
	}
	// Output:
	// installed commit-messages native [write-commit-message]
	// installed code-review claude [review review-checklist]
	// installed release-notes codex [draft-release-notes]
}
