package link

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/stamp"
)

// A Memo proves, for a stat a path, that linking again would change nothing. Its
// file is a cache: a digest of the key, the reports and the paths' stamps; the
// reports; and the paths.
type Memo struct {
	File string
	// Key holds whatever else the plan depends on, the program's own version included.
	Key string
}

// digest also reports whether the first few paths have been left alone since a time.
func (m Memo) digest(reports []byte, paths []string, inputs int, since time.Time) (sum []byte, settled bool) {
	const run, size = 128, 32
	stamps := make([]byte, len(paths)*size)
	var recent atomic.Bool
	parallel.Each((len(paths)+run-1)/run, func(n int) {
		for i := n * run; i < min((n+1)*run, len(paths)); i++ {
			s := stamp.Of(paths[i])
			for j, field := range []uint64{uint64(s.Size), uint64(s.Modified), uint64(s.Changed), s.Inode} {
				binary.LittleEndian.PutUint64(stamps[i*size+j*8:], field)
			}
			if i < inputs && !s.Settled(since) {
				recent.Store(true)
			}
		}
	})
	hash := sha256.New()
	for _, part := range [][]byte{[]byte(m.Key), reports, stamps} {
		hash.Write(part)
	}
	return hash.Sum(nil), !recent.Load()
}

// Recall returns the last reports, if nothing has changed since.
func (m Memo) Recall() (reports []Report, ok bool) {
	data, _ := os.ReadFile(m.File) // Without it there is nothing to recall.
	if len(data) < sha256.Size {
		return nil, false
	}
	encoded, paths, _ := bytes.Cut(data[sha256.Size:], []byte{0})
	sum, _ := m.digest(encoded, strings.Split(string(paths), "\x00"), 0, time.Time{})
	return reports, bytes.Equal(sum, data[:sha256.Size]) && json.Unmarshal(encoded, &reports) == nil
}

// Remember stores a plan that has been carried out in full, unless what it read
// has changed since planning started. Made holds the ledger's witnesses.
func (m Memo) Remember(plan Plan, made []string, started time.Time) {
	distinct := func(paths []string) []string { return slices.Compact(slices.Sorted(slices.Values(paths))) }
	read := distinct(plan.Read)
	paths := slices.Concat(read, distinct(slices.Concat(plan.Listed, plan.DataDirs, made)))
	encoded, _ := json.Marshal(plan.Reports) // These are plain values of ours.
	if sum, settled := m.digest(encoded, paths, len(read), started); settled && os.MkdirAll(filepath.Dir(m.File), 0o755) == nil {
		// A write that fails or is cut short leaves a file that matches nothing.
		_ = os.WriteFile(m.File, slices.Concat(sum, encoded, []byte{0}, []byte(strings.Join(paths, "\x00"))), 0o600)
	}
}
