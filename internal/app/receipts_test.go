package app

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/testenv"
)

func TestCachedReceiptsFollowEveryChange(t *testing.T) {
	t.Parallel()
	a := appIn(t, nil)
	dir := a.Paths.Plugins(paths.User)
	own := filepath.Join(dir, "one")
	write := func(content string) func() {
		return func() { testenv.WriteFiles(t, own, map[string]string{install.ReceiptFile: content}) }
	}
	linkInPlace := func(name string) func() {
		return func() {
			if os.Rename(name, name+"-moved") != nil || os.Symlink(name+"-moved", name) != nil {
				t.Skip("no links here")
			}
		}
	}
	undoLink := func(name string) func() {
		return func() { _, _ = os.Remove(name), os.Rename(name+"-moved", name) } // The step's answer shows a failure.
	}
	receiptDir := filepath.Dir(filepath.Join(own, install.ReceiptFile))
	for i, step := range []struct {
		change func()
		want   string
	}{
		{func() { testenv.WriteFiles(t, own, map[string]string{"plugin.json": "{}"}) }, "hand-made"},
		{write(`{"version": 1, "name": "one", "entry": "a"}`), "a"},
		{write(`{"version": 1, "name": "one", "entry": "b"}`), "b"},
		{linkInPlace(own), "hand-made"},
		{undoLink(own), "b"},
		{linkInPlace(receiptDir), "hand-made"},
		{undoLink(receiptDir), "b"},
		{write(`{"version": 1, "name": "one", "entry": "b", "files": {`), "damaged"},
	} {
		step.change()
		for _, when := range []string{"at once", "as it is cached", "from the cache"} {
			got := "hand-made"
			if read := a.readReceipts(dir, []string{"one"})[0]; read.err != nil {
				got = "damaged"
			} else if read.Receipt != nil {
				got = read.Receipt.Entry
			}
			if got != step.want {
				t.Fatalf("step %d, %s: got %s, want %s", i, when, got, step.want)
			}
			time.Sleep(30 * time.Millisecond) // Until the stamps have settled.
		}
	}
}
