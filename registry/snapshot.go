package registry

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/stamp"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/schemas"
)

// The reasons for which a name gives no skill.
var (
	ErrNotFound    = errors.New("no skill is named")
	ErrAmbiguous   = errors.New("is ambiguous")
	ErrUnavailable = errors.New("cannot be used")
)

// A Snapshot is the registry at one moment. The slices that it returns are shared,
// and must not be changed.
type Snapshot struct {
	config  Config
	scans   []*scan
	plugins []*Plugin
	visible map[string]*Plugin
	skills  []*Skill
	held    []*Skill
	byID    map[string]*Skill
	// byName holds the skills that want each short name, in order of precedence.
	byName map[string][]*Skill
	finder func() *finder
}

// Load reads the roots.
func Load(config Config) *Snapshot { return (&Snapshot{}).Reload(config) }

// Reload is Load, except that it reads only what has changed since this snapshot.
func (s *Snapshot) Reload(config Config) *Snapshot {
	config.Roots = slices.Clone(config.Roots)
	config.Platform = cmp.Or(config.Platform, runtime.GOOS)
	for i := range config.Roots {
		if root := &config.Roots[i]; root.Dir != "" {
			if absolute, err := filepath.Abs(root.Dir); err == nil {
				root.Dir = absolute
			}
		}
	}
	next := &Snapshot{config: config, scans: make([]*scan, len(config.Roots))}
	parallel.Each(len(config.Roots), func(i int) {
		root := &config.Roots[i]
		var last *scan
		if j := slices.IndexFunc(s.scans, func(old *scan) bool { return old.root.key() == root.key() }); j >= 0 {
			last = s.scans[j]
		}
		next.scans[i] = scanRoot(&config, root, last)
	})
	next.assemble()
	next.finder = sync.OnceValue(next.newFinder)
	return next
}

// Roots returns the roots, in order of precedence.
func (s *Snapshot) Roots() []*Root {
	roots := make([]*Root, len(s.scans))
	for i, scan := range s.scans {
		roots[i] = scan.root
	}
	return roots
}

// Skills returns every skill in any state, by root and then by id.
func (s *Snapshot) Skills() []*Skill { return s.skills }

// HeldBack returns the skills of untrusted roots, which are not among Skills.
func (s *Snapshot) HeldBack() []*Skill { return s.held }

// Plugins returns every package, by root and then by name, including those that
// failed, are disabled, are replaced or are held back.
func (s *Snapshot) Plugins() []*Plugin { return s.plugins }

// Plugin returns the plugin that has a name, passing over any that is replaced or
// held back. It returns nil when there is none.
func (s *Snapshot) Plugin(name string) *Plugin { return s.visible[name] }

// Diagnostics returns what hindered the search of trusted roots. Their paths are
// absolute. Each plugin and skill has diagnostics of its own.
func (s *Snapshot) Diagnostics() []schemas.Diagnostic {
	var all []schemas.Diagnostic
	for _, scan := range s.scans {
		if !scan.root.Untrusted {
			all = append(all, scan.diagnostics...)
		}
	}
	return all
}

// Named returns the skills that want a short name, in order of precedence.
func (s *Snapshot) Named(name string) []*Skill { return s.byName[norm.NFC.String(name)] }

// Resolve returns the skill with an id or a short name, which may follow "/" or
// "$". The skill may be in any state: an id always resolves, and so does a name
// that only one skill wants.
func (s *Snapshot) Resolve(ref string) (*Skill, error) {
	skills := s.lookup(ref)
	switch len(skills) {
	case 0:
		return nil, s.notFound(ref)
	case 1:
		return skills[0], nil
	}
	return nil, fault.WithHint(fmt.Errorf("`%s` %w: it could be %s", ref, ErrAmbiguous, text.Literals(IDs(skills), "or")), "use one of those ids")
}

func (s *Snapshot) lookup(ref string) []*Skill {
	ref = norm.NFC.String(ref)
	if skill := s.byID[ref]; skill != nil {
		return []*Skill{skill}
	}
	named := s.byName[ref]
	if len(named) == 0 && len(ref) > 1 && (ref[0] == '/' || ref[0] == '$') {
		return s.lookup(strings.TrimLeft(ref, "/$"))
	}
	if offered := filter(named, (*Skill).Offered); len(offered) > 0 {
		return offered
	}
	return named
}

func (s *Snapshot) notFound(ref string) error {
	hint := "run `agentpkg skills find` to search, or `agentpkg skills list`"
	if slices.ContainsFunc(s.held, func(skill *Skill) bool { return skill.Name == ref || skill.ID == ref }) {
		hint = "the project has such a skill, which loads after `agentpkg trust`"
	} else if len(ref) <= 256 {
		var refs []string
		for _, skill := range filter(s.skills, (*Skill).forModel) {
			if strings.Contains(ref, ":") {
				refs = append(refs, skill.ID)
			} else {
				refs = append(refs, skill.Name)
			}
		}
		hint = text.DidYouMean(ref, refs, hint)
	}
	return fault.WithHint(fmt.Errorf("%w `%s`", ErrNotFound, ref), "%s", hint)
}

// forModel reports whether a model may come upon the skill by itself.
func (s *Skill) forModel() bool { return s.Offered() && !s.UserOnly }

// Folders returns the existing folders in which a change can alter the next
// snapshot, for a file watcher. A root that is absent gives its nearest ancestor.
func (s *Snapshot) Folders() []string {
	folders := map[string]bool{}
	for _, scan := range s.scans {
		if dir := scan.root.Dir; dir != "" {
			for !stamp.Of(dir).Exists() && dir != filepath.Dir(dir) {
				dir = filepath.Dir(dir)
			}
			folders[dir] = true
		}
		for _, dir := range scan.folders {
			folders[dir] = true
		}
		for _, u := range scan.units {
			for _, l := range u.Looks {
				for dir := filepath.Join(u.dir, filepath.Dir(l.Path)); len(dir) >= len(u.dir) && !folders[dir]; dir = filepath.Dir(dir) {
					if l.Stamp.Exists() || stamp.Of(dir).Exists() {
						folders[dir] = true
					}
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// Fingerprint differs between two snapshots when a skill, its state or a tool
// switch does. A host compares it to know when to tell its clients.
func (s *Snapshot) Fingerprint() string {
	hash := sha256.New()
	for _, skill := range s.skills {
		fmt.Fprintln(hash, skill.ID, skill.State, skill.Always, skill.Revision, skill.Dir)
	}
	fmt.Fprintln(hash, s.config.Tools)
	return hex.EncodeToString(hash.Sum(nil))
}

func filter(skills []*Skill, keep func(*Skill) bool) []*Skill {
	var kept []*Skill
	for _, skill := range skills {
		if keep(skill) {
			kept = append(kept, skill)
		}
	}
	return kept
}

// IDs returns the ids of the skills. It is never nil.
func IDs(skills []*Skill) []string {
	ids := make([]string, len(skills))
	for i, skill := range skills {
		ids[i] = skill.ID
	}
	return ids
}

// Inputs returns the files and folders that the snapshot was read from, for a caller
// that keeps something made from it. Those inside a package are that plugin's own
// Inputs. Of a root that is absent it says nothing.
func (s *Snapshot) Inputs() []string {
	var inputs []string
	for _, scan := range s.scans {
		inputs = append(inputs, scan.folders...)
		for _, u := range scan.units {
			if u.Package == nil {
				inputs = appendInputs(inputs, u.dir, u.Looks)
			}
		}
	}
	return inputs
}

func appendInputs(inputs []string, dir string, looks []look) []string {
	for _, l := range looks {
		// What is absent can appear only by changing its folder.
		if name := filepath.Join(dir, l.Path); l.Stamp.Exists() {
			inputs = append(inputs, name)
		} else {
			inputs = append(inputs, filepath.Dir(name))
		}
	}
	return inputs
}
