package install

import (
	"crypto/sha256"
	"encoding/hex"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/agentpkg/agentpkg/internal/testenv"
)

func TestFilesAroundTheSizeThatTakesTwoProcessors(t *testing.T) {
	t.Parallel()
	noise, content := rand.NewChaCha8([32]byte{}), files{}
	for name, size := range map[string]int{"under": aloneBytes - 1, "at": aloneBytes, "over": aloneBytes + 1, "far": 3*aloneBytes + 7} {
		data := make([]byte, size)
		_, _ = noise.Read(data)
		content[name] = "." + string(data[1:])
	}
	dir, store := t.TempDir(), &Store{Dir: filepath.Join(t.TempDir(), "plugins")}
	testenv.WriteFiles(t, dir, plugin("p", content))
	mustInstall(t, store, dir)
	receipt, err := readReceipt[receiptFile](store.Path("p"))
	if err != nil {
		t.Fatal(err)
	}
	installed := packageFiles(t, store.Path("p"))
	for name, want := range content {
		sum := sha256.Sum256([]byte(want))
		if installed[name] != want || receipt.Files[name] != regularState(hex.EncodeToString(sum[:]), false) {
			t.Errorf("%s has %d of %d bytes, and the state %s", name, len(installed[name]), len(want), receipt.Files[name])
		}
	}
}
