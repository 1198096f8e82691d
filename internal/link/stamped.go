package link

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/stamp"
)

// stamped is some paths and, once it is sealed, a digest of how they were.
type stamped struct {
	Paths pathList
	// Own says that the paths are ours, so a link among them is not followed.
	Own bool
	Sum string
}

// seal reports whether each path's stamp passes a test.
func (s *stamped) seal(test func(stamp.Stamp) bool) (passed bool) {
	const size = 32
	paths := slices.AppendSeq(make([]string, 0, 32), s.Paths.all)
	stamps := make([]byte, len(paths)*size)
	look := stamp.Of
	if s.Own {
		look = stamp.OfLink
	}
	var failed atomic.Bool
	parallel.InRuns(len(paths), func(i int) {
		now := look(paths[i])
		for j, field := range []uint64{uint64(now.Size), uint64(now.Modified), uint64(now.Changed), now.Inode} {
			binary.LittleEndian.PutUint64(stamps[i*size+j*8:], field)
		}
		if !test(now) {
			failed.Store(true)
		}
	})
	s.Sum = digestOf(stamps)
	return !failed.Load()
}

func anyStamp(stamp.Stamp) bool { return true }

func (s *stamped) unchanged() bool {
	now := *s
	now.seal(anyStamp)
	return now.Sum == s.Sum
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return string(sum[:])
}
