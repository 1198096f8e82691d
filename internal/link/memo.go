package link

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/agentpkg/agentpkg/internal/cachefile"
	"github.com/agentpkg/agentpkg/internal/flat"
	"github.com/agentpkg/agentpkg/internal/link/ledger"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/stamp"
)

// A Memo is a cache of the last plan that was carried out. For a stat a path, it
// proves that linking again would change nothing, or else which items need no work.
// The zero Memo proves nothing.
type Memo struct {
	head memoHead
	// items holds each item's itemMemo, still encoded, by its key.
	items map[string][]byte
}

type memoHead struct {
	// Key holds whatever else the whole plan depends on. It is "" unless all of the plan is remembered.
	Key     string
	Reports []Report
	// Ledger is the stamp of the one that records the items' files.
	Ledger stamp.Stamp
	// These are the paths that belong to no item.
	Read, Listed, Made stamped
}

type itemMemo struct {
	// Orders is their digest, or "" when the item is always packed again.
	Orders     string
	Shares     []share
	Read, Made stamped
}

// stamped is some paths, and a digest of how they were.
type stamped struct {
	Paths []string
	// Own says that the paths are ours, so a link among them is not followed.
	Own bool
	Sum string
}

// digest also reports whether every path's stamp passes a test.
func (s stamped) digest(test func(stamp.Stamp) bool) (sum string, passed bool) {
	const size = 32
	stamps := make([]byte, len(s.Paths)*size)
	look := stamp.Of
	if s.Own {
		look = stamp.OfLink
	}
	var failed atomic.Bool
	parallel.InRuns(len(s.Paths), func(i int) {
		now := look(s.Paths[i])
		for j, field := range []uint64{uint64(now.Size), uint64(now.Modified), uint64(now.Changed), now.Inode} {
			binary.LittleEndian.PutUint64(stamps[i*size+j*8:], field)
		}
		if !test(now) {
			failed.Store(true)
		}
	})
	return digestOf(stamps), !failed.Load()
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return string(sum[:])
}

func anyStamp(stamp.Stamp) bool { return true }

// seal records how the paths are now.
func (s *stamped) seal(test func(stamp.Stamp) bool) (passed bool) {
	slices.Sort(s.Paths)
	s.Paths = slices.Compact(s.Paths)
	s.Sum, passed = s.digest(test)
	return passed
}

func (s stamped) unchanged() bool {
	sum, _ := s.digest(anyStamp)
	return sum == s.Sum
}

// ReadMemo returns what [Plan.Remember] last wrote to a file.
func ReadMemo(file cachefile.File) Memo {
	m := Memo{items: map[string][]byte{}}
	rest, ok := flat.Decode(file.Read(), &m.head)
	for ok && len(rest) > 0 {
		var next storedItem
		rest, ok = flat.Decode(rest, &next)
		m.items[next.Key] = next.Memo
	}
	if !ok {
		return Memo{}
	}
	return m
}

// A storedItem follows the head in the file. Most are passed on without being encoded again.
type storedItem struct {
	Key  string
	Memo []byte
}

func (m Memo) item(key string) (remembered itemMemo, ok bool) {
	_, ok = flat.Decode(m.items[key], &remembered)
	return remembered, ok
}

func (m itemMemo) unchanged() bool { return m.Read.unchanged() && m.Made.unchanged() }

// Recall returns the last reports, if nothing has changed since.
func (m Memo) Recall(key string) (reports []Report, ok bool) {
	if m.head.Key != key || !m.head.Read.unchanged() || !m.head.Listed.unchanged() || !m.head.Made.unchanged() {
		return nil, false
	}
	keys := slices.Collect(maps.Keys(m.items))
	var changed atomic.Bool
	parallel.Each(len(keys), func(i int) {
		if !changed.Load() {
			if remembered, ok := m.item(keys[i]); !ok || !remembered.unchanged() {
				changed.Store(true)
			}
		}
	})
	return m.head.Reports, !changed.Load()
}

// Remember stores a plan that has been carried out, less the items that have changed
// since it was started or that the change may have left unfinished.
func (p *Plan) Remember(file cachefile.File, key string, made *ledger.Ledger, change *ledger.Change, started time.Time) {
	finished := len(change.Problems) == 0
	settled := func(s stamp.Stamp) bool { return s.Settled(started) }
	var forgot atomic.Bool
	parallel.Each(len(p.items), func(i int) {
		switch it := p.items[i]; {
		case it.fresh == nil:
		case (finished || it.wasInStep) && it.fresh.Read.seal(settled) && it.fresh.Made.seal(stamp.Stamp.Exists):
			it.stored, it.fresh = flat.Encode(it.fresh), nil
		default:
			forgot.Store(true)
		}
	})
	head := memoHead{
		Reports: p.Reports, Ledger: made.Stamp(), Read: stamped{Paths: p.Read},
		Listed: stamped{Paths: slices.Concat(p.listed, p.DataDirs, made.Records())}, Made: stamped{Paths: p.ownFiles, Own: true},
	}
	head.Listed.seal(anyStamp)
	// With no client there is no ledger, and what a killed run left of one would go unseen.
	if finished && !forgot.Load() && len(p.Reports) > 0 && head.Read.seal(settled) && head.Made.seal(stamp.Stamp.Exists) {
		head.Key = key
	}
	parts := [][]byte{flat.Encode(&head)}
	for _, it := range p.items {
		if it.stored != nil {
			parts = append(parts, flat.Encode(&storedItem{it.key, it.stored}))
		}
	}
	file.Write(parts...)
}
