package ledger

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/stamp"
)

// The reasons for which something is left alone. Any other is a failure.
var (
	ErrTaken  = errors.New("was not made by agentpkg")
	ErrEdited = errors.New("has been changed since agentpkg made it")
)

// A Problem is something that is not as wanted, and was left as it is.
type Problem struct {
	Path string
	// Entry is set when the problem is with one entry of a configuration file.
	Entry string
	Err   error
}

// A Change is the way from what is there to what is wanted.
type Change struct {
	// Remove and Make hold files and links, sorted. One that is replaced is in both.
	Remove, Make []string
	// Missing holds those of Make that we had made before, and that have gone.
	Missing  []string
	Problems []Problem

	ledger *Ledger
	want   Want
	// next is the record once the change is made.
	next    record
	configs []*configChange
	folders map[string]folderState
	// removed holds what is in Remove.
	removed map[string]bool
}

type folderState int

const (
	present folderState = iota + 1
	toMake
	// blocked is a file or a link where our folder should be.
	blocked
)

// Compare works out a change, and makes none. Unless it is thorough, it takes a
// copy whose source is the same to be intact as long as it exists.
func (l *Ledger) Compare(want Want, thorough bool) *Change {
	files := map[string]File{}
	for _, more := range append(slices.Clip(want.More), maps.All(want.Files)) {
		maps.Insert(files, more)
	}
	want.Files, want.More = files, nil
	c := &Change{ledger: l, want: want, next: newRecord(), folders: map[string]folderState{}, removed: map[string]bool{}}
	c.next.Files = make(map[string]mark, max(len(l.Files), len(want.Files)))
	for _, kept := range want.Keep {
		for name := range kept {
			if _, wanted := want.Files[name]; !wanted && l.Files[name] != absent {
				c.next.Files[name] = l.Files[name]
			}
		}
	}
	names := slices.Collect(maps.Keys(want.Files))
	for name := range l.Files {
		if c.next.Files[name] == absent {
			names = append(names, name)
		}
	}
	slices.Sort(names) // A link comes before the paths of a folder that takes its place.
	names = slices.Compact(names)
	wanted, found := l.marks(names, want.Files, thorough)
	for i, name := range names {
		c.compareFile(name, wanted[i], found[i])
	}
	shareMarks(c.next.Files)
	c.compareConfigs()
	return c
}

// marks returns what is wanted at each path and, if we made something there, what is there now.
func (l *Ledger) marks(names []string, files map[string]File, thorough bool) (wanted, found []mark) {
	wanted, found = make([]mark, len(names)), make([]mark, len(names))
	parallel.InRuns(len(names), func(i int) {
		file, isWanted := files[names[i]]
		made := l.Files[names[i]]
		if isWanted {
			wanted[i] = file.mark(made)
		}
		switch {
		case made == absent:
		case file.Copy != "" && made == wanted[i] && !thorough && stamp.Of(names[i]).Size > 0:
			found[i] = made.content()
		default:
			found[i] = markOf(names[i])
		}
	})
	return wanted, found
}

// Sift takes out of files those that Compare would leave as they are, and returns
// their paths for [Want].Keep. So a large plan need not hold what it does not change,
// nor the data of the rest, which may go to disk until [Ledger.Close].
// Several goroutines may call it at once.
func (l *Ledger) Sift(files map[string]File, thorough bool) (kept []string) {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(files)), func(name string) bool { return l.Files[name] == absent })
	wanted, found := l.marks(names, files, thorough)
	intact := map[string]bool{}
	for i, name := range names {
		if made := l.Files[name]; made == wanted[i] && found[i] == made.content() && l.isIntact(filepath.Dir(name), intact) {
			kept = append(kept, name)
			delete(files, name)
		}
	}
	l.spool.take(files)
	return kept
}

// isIntact reports whether all that we made of a folder's path is still folders.
func (l *Ledger) isIntact(dir string, known map[string]bool) bool {
	intact, ok := known[dir]
	if !ok {
		intact = dir == filepath.Dir(dir) || l.isIntact(filepath.Dir(dir), known) && (!l.Made(dir) || isFolder(dir))
		known[dir] = intact
	}
	return intact
}

func (c *Change) compareFile(name string, wanted, found mark) {
	made := c.ledger.Files[name]
	switch parent := c.folder(filepath.Dir(name)); {
	case parent == blocked:
		if wanted != absent {
			c.problem(c.obstacle(name), ErrTaken)
		}
		return
	case parent == toMake:
		found = absent
	case made == absent && disk.Exists(name) && (!c.ledger.Folders[name] || !isFolder(name)):
		c.problem(name, ErrTaken)
		return
	}
	switch {
	case found == absent:
		if made != absent && wanted != absent {
			c.Missing = append(c.Missing, name)
		}
	case found == wanted.content() && (c.want.Files[name].Copy == "" || sameMode(name, c.want.Files[name].Copy, made, wanted)):
		c.next.Files[name] = wanted
		return
	case found == made.content() || found == empty:
		c.Remove, c.removed[name] = append(c.Remove, name), true
	default:
		if c.problem(name, ErrEdited); wanted != absent {
			c.next.Files[name] = made
		}
		return
	}
	if wanted != absent {
		c.Make, c.next.Files[name] = append(c.Make, name), wanted
	}
}

// sameMode reports whether a copy is still as executable as its source.
func sameMode(name, source string, made, wanted mark) bool {
	if made == wanted {
		return true
	}
	ours, err := os.Stat(name)
	theirs, sourceErr := os.Stat(source)
	return err == nil && sourceErr == nil && ours.Mode()&0o100 == theirs.Mode()&0o100
}

// folder says whether files can be put in a folder. Someone else's may be a link.
// One of ours may not, since what lies behind that link is not what we recorded.
func (c *Change) folder(name string) folderState {
	state := c.folders[name]
	if state != 0 {
		return state
	}
	if state = present; filepath.Dir(name) != name {
		state = c.folder(filepath.Dir(name))
	}
	if state == present {
		info, err := os.Lstat(name)
		switch {
		case c.removed[name] || errors.Is(err, fs.ErrNotExist):
			state = toMake
		case err == nil && info.IsDir():
		case c.ledger.Made(name):
			state = blocked
		default:
			if info, err := os.Stat(name); err != nil || !info.IsDir() {
				state = blocked
			}
		}
	}
	c.folders[name] = state
	return state
}

// obstacle returns the outermost of the blocked folders above a path.
func (c *Change) obstacle(name string) string {
	for name != filepath.Dir(name) && c.folders[filepath.Dir(name)] == blocked {
		name = filepath.Dir(name)
	}
	return name
}

func (c *Change) problem(name string, err error) {
	if n := len(c.Problems); n == 0 || c.Problems[n-1].Path != name {
		c.Problems = append(c.Problems, Problem{Path: name, Err: err})
	}
}

// Edit returns the configuration files that change.
func (c *Change) Edit() []string {
	var names []string
	for _, config := range c.configs {
		if config.edit.Changed {
			names = append(names, config.name)
		}
	}
	return names
}

// neededFolders returns every folder that holds something of ours after the change.
func (c *Change) neededFolders() map[string]bool {
	needed := map[string]bool{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(c.next.Files)), maps.Keys(c.next.Configs)) {
		for dir := filepath.Dir(name); !needed[dir]; dir = filepath.Dir(dir) {
			needed[dir] = true
		}
	}
	return needed
}

// Paths returns every file, link and configuration that changes, sorted.
func (c *Change) Paths() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Edit(), c.Remove, c.Make))))
}
