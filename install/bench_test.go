package install

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/testenv"
	"github.com/agentpkg/agentpkg/manifest"
)

// BenchmarkStore times the library's calls on a plugin of 10 skills and one of 1,000.
// The floor for writing is a plain copy, made durable.
func BenchmarkStore(b *testing.B) {
	for _, skills := range []int{10, 1000} {
		content := files{}
		for i := range skills {
			content[fmt.Sprintf("skills/s%d/SKILL.md", i)] = fmt.Sprintf("---\nname: s%d\ndescription: A skill.\n---\n%05000d\n", i, i)
		}
		dir := b.TempDir()
		testenv.WriteFiles(b, dir, plugin("p", content))
		install := func() (*Store, error) {
			store := &Store{Dir: b.TempDir()}
			return store, anyFailure(installFolder(b.Context(), store, dir, Options{}))
		}
		store, err := install()
		if err != nil {
			b.Fatal(err)
		}
		for _, call := range []struct {
			name string
			do   func() error
		}{
			{"floor", func() error {
				to := filepath.Join(b.TempDir(), "copy")
				if err := disk.CopyTree(dir, to); err != nil {
					return err
				}
				return disk.SyncTree(to, skills)
			}},
			{"Install", func() error { _, err := install(); return err }},
			{"Update", func() error { return anyFailure(store.Update(b.Context(), &source.Fetcher{}, nil, Options{})) }},
			{"LocalEdits", func() error { _, err := LocalEdits(store.Path("p")); return err }},
			{"ReadReceipt", func() error { _, err := ReadReceipt(store.Path("p")); return err }},
			{"manifest.LoadDir", func() error {
				if loaded := manifest.LoadDir(store.Path("p")); len(loaded.Skills) < skills {
					return fmt.Errorf("only %d skills load", len(loaded.Skills))
				}
				return nil
			}},
		} {
			b.Run(fmt.Sprint(call.name, "/", skills), func(b *testing.B) {
				for b.Loop() {
					if err := call.do(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
