package registry

import (
	"runtime"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/cachefile"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry/internal/search"
)

// A finder is the search index of a snapshot's offered skills.
type finder struct {
	*search.Index
	// skills holds the skill of each document, or nil where none is offered, and
	// ranks its place in the snapshot.
	skills []*Skill
	ranks  []int
}

// indexKey changes when anything that is indexed for the skill does.
func (s *Skill) indexKey() string { return s.Revision[:min(len(s.Revision), 24)] + s.ID }

func (s *Snapshot) newFinder() *finder {
	f := &finder{}
	var segments []*search.Segment
	for _, scan := range s.scans {
		// Skills that are merely switched off stay indexed, so that agent profiles
		// and projects do not undo each other's cache.
		wanted := map[string]int{}
		for rank, skill := range s.skills {
			if skill.Root == scan.root && skill.source.Loads {
				wanted[skill.indexKey()] = rank
			}
		}
		if len(wanted) == 0 {
			continue
		}
		kept, fresh := s.segments(scan, wanted)
		for _, segment := range append(fresh, kept) {
			segments = append(segments, segment)
			for _, key := range segment.Keys {
				if segment != kept {
					key = strings.TrimPrefix(key, provisional)
				}
				rank, ok := wanted[key]
				var offered *Skill
				if ok && s.skills[rank].Offered() {
					offered = s.skills[rank]
				}
				f.skills, f.ranks = append(f.skills, offered), append(f.ranks, rank)
			}
		}
	}
	f.Index = search.NewIndex(segments, func(doc int) bool { return f.skills[doc] != nil })
	return f
}

// provisional marks the key of a skill whose file had changed again by the time
// it was indexed. No snapshot wants such a key, so the entry is not reused.
const provisional = "?"

// segments returns what is kept of a root's index, and what was made just now to
// hold the wanted skills that it lacked.
func (s *Snapshot) segments(scan *scan, wanted map[string]int) (kept *search.Segment, fresh []*search.Segment) {
	cache := cachefile.For(s.config.CacheDir, scan.root.key(), "index")
	old := scan.index.Load()
	if old == nil {
		old = search.Unmarshal(cache.Read())
	}
	indexed := make([]bool, len(s.skills))
	for _, key := range old.Keys {
		if rank, ok := wanted[key]; ok {
			indexed[rank] = true
		}
	}
	var missing []*Skill
	for _, rank := range wanted {
		if !indexed[rank] {
			missing = append(missing, s.skills[rank])
		}
	}
	fresh = indexAll(missing)
	// Indexing a few skills again each time costs less than rewriting a large index.
	const few, share = 32, 200
	if len(missing) <= min(few, len(old.Keys)/share) {
		scan.index.Store(old)
		return old, fresh
	}
	merged := search.Merge(append(fresh, old), func(part int, key string) bool {
		_, ok := wanted[key]
		return ok || part < len(fresh)
	})
	cache.Write(merged.Marshal()...)
	scan.index.Store(merged)
	return &search.Segment{}, []*search.Segment{merged}
}

func indexAll(skills []*Skill) []*search.Segment {
	// Each builder stems the common words for itself, and holds them in memory.
	const maxBuilders, leastShare = 4, 32
	builders := min(runtime.GOMAXPROCS(0), maxBuilders, (len(skills)+leastShare-1)/leastShare)
	built := make([][]*search.Segment, builders)
	parallel.Each(builders, func(i int) {
		var builder search.Builder
		for _, skill := range skills[i*len(skills)/builders : (i+1)*len(skills)/builders] {
			builder.Add(skill.document())
		}
		built[i] = builder.Segments()
	})
	return slices.Concat(built...)
}

func (s *Skill) document() (key string, d search.Document) {
	d = search.Document{
		search.Name:        s.Name,
		search.Aliases:     strings.Join(s.Aliases, "\n"),
		search.Description: s.Description,
		search.Triggers:    strings.Join(s.Triggers, "\n"),
		search.Examples:    strings.Join(s.ExampleQueries, "\n"),
		search.Against:     strings.Join(s.WhenNotToUse, "\n"),
	}
	data, _ := s.read() // What cannot be read has another revision.
	d[search.Body] = skill.BodyOf(data)
	if revisionOf(data) != s.Revision {
		return provisional + s.indexKey(), d
	}
	return s.indexKey(), d
}
