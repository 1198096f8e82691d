package link

import (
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
// The zero Memo proves nothing. Its fields are exported only to be stored.
type Memo struct {
	// Key holds whatever else the whole plan depends on. It is "" unless all of the plan is here.
	Key string
	// Reports are still encoded, since a change has no use for them.
	Reports []byte
	// Ledger is the stamp of the one that records the items' files.
	Ledger stamp.Stamp
	// These hold the paths that belong to no item.
	Read, Listed, Made stamped
	Items              []*itemMemo
}

type itemMemo struct {
	Item item
	// Orders is their digest, or "" when the item is always packed again.
	Orders string
	// Shares are encoded, to take less room.
	Shares     []byte
	Read, Made stamped

	// fresh says that this plan packed the item, and unfinished that some of its files had to change.
	fresh, unfinished bool
}

func (m *itemMemo) unchanged() bool { return m.Read.unchanged() && m.Made.unchanged() }

// ReadMemo returns what [Plan.Remember] last wrote to a file.
func ReadMemo(file cachefile.File) (m Memo) {
	if _, ok := flat.Decode(file.Read(), &m); !ok {
		return Memo{}
	}
	return m
}

// Recall returns the last reports, if nothing has changed since.
func (m Memo) Recall(key string) (reports []Report, ok bool) {
	if m.Key != key || !m.Read.unchanged() || !m.Listed.unchanged() || !m.Made.unchanged() {
		return nil, false
	}
	var changed atomic.Bool
	parallel.Each(len(m.Items), func(i int) {
		if !changed.Load() && !m.Items[i].unchanged() {
			changed.Store(true)
		}
	})
	if changed.Load() {
		return nil, false
	}
	_, ok = flat.Decode(m.Reports, &reports)
	return reports, ok
}

// Remember stores a plan that has been carried out, less the items that have changed
// since it was started, or that a problem may have left unfinished.
func (p *Plan) Remember(file cachefile.File, key string, made *ledger.Ledger, change *ledger.Change, started time.Time) {
	finished := len(change.Problems) == 0
	settled := func(s stamp.Stamp) bool { return s.Settled(started) }
	m := Memo{
		Reports: flat.Encode(&p.Reports), Ledger: made.Stamp(), Items: slices.Clone(p.items),
		Read:   stamped{Paths: listOf(p.Read)},
		Listed: stamped{Paths: listOf(slices.Concat(p.listed, p.DataDirs, made.Records()))},
		Made:   stamped{Paths: listOf(p.ownFiles), Own: true},
	}
	parallel.Each(len(m.Items), func(i int) {
		if it := m.Items[i]; it.fresh && (it.unfinished && !finished || !it.Read.seal(settled) || !it.Made.seal(stamp.Stamp.Exists)) {
			m.Items[i] = nil
		}
	})
	m.Items = slices.DeleteFunc(m.Items, func(it *itemMemo) bool { return it == nil })
	// With no client there is no ledger, and what a killed run left of one would go unseen.
	if finished && len(m.Items) == len(p.items) && len(p.Reports) > 0 && m.Read.seal(settled) && m.Listed.seal(anyStamp) && m.Made.seal(stamp.Stamp.Exists) {
		m.Key = key
	}
	file.Write(flat.Encode(&m))
}
