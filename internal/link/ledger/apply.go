package ledger

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// Apply makes the change. What it cannot do goes into Problems; the error is that
// of the ledger's own file.
func (c *Change) Apply() error {
	l := c.ledger
	disk.RemoveTemporary(l.path)
	for name := range l.Configs {
		disk.RemoveTemporary(name)
	}
	var newFolders []string
	for dir := range c.neededFolders() {
		if c.folders[dir] == toMake {
			newFolders = append(newFolders, dir)
		}
		if c.folders[dir] == toMake || l.Folders[dir] {
			c.next.Folders[dir] = true
		}
	}
	if len(c.Make)+len(c.Remove)+len(c.Edit()) == 0 && reflect.DeepEqual(c.next, l.record) {
		return nil
	}
	for name := range l.Pending {
		_ = os.Remove(disk.TemporaryName(name)) // Absent, unless the run was killed just there.
	}
	if len(c.Make)+len(c.Edit()) > 0 {
		if err := l.save(c.intention()); err != nil {
			return err
		}
	}

	c.each(disk.Removers, c.Remove, func(name string) error { return ignoreAbsent(os.Remove(name)) }, func(name string) { c.next.Files[name] = l.Files[name] })
	c.removeFolders()
	c.makeFolders(newFolders)
	c.each(runtime.GOMAXPROCS(0), c.Make, func(name string) error { return c.want.Files[name].make(name) }, func(name string) {
		if c.next.Files[name] != l.Files[name] {
			delete(c.next.Files, name)
		}
	})
	c.want.Files = nil // It is large, and done with.
	if c.writeConfigs() {
		c.removeFolders()
	}
	l.record = c.next
	return l.save(c.next)
}

// intention is a record that is right at every moment of the change.
func (c *Change) intention() record {
	r := newRecord()
	r.Files = c.ledger.Files
	for _, name := range c.Make {
		r.Pending[name] = c.next.Files[name]
	}
	maps.Copy(r.Folders, c.ledger.Folders)
	maps.Copy(r.Folders, c.next.Folders)
	maps.Copy(r.Configs, c.ledger.Configs)
	for name, next := range c.next.Configs {
		r.Configs[name] = configRecord{r.Configs[name].Union(next.Record), next.Created}
	}
	return r
}

// each works on many paths at once, in runs, since neighbours share a folder's lock.
func (c *Change) each(workers int, names []string, do func(name string) error, failed func(name string)) {
	errs := make([]error, len(names))
	parallel.LimitedRuns(workers, len(names), 32, func(i int) { errs[i] = do(names[i]) })
	reported := map[string]bool{}
	for i, err := range errs {
		if err == nil {
			continue
		}
		failed(names[i])
		// A full disk or a read-only folder fails every path in the same way.
		cause := cmp.Or(errors.Unwrap(err), err)
		if errors.Is(err, fs.ErrExist) {
			c.problem(names[i], ErrTaken)
		} else if !reported[cause.Error()] {
			c.problem(names[i], cause)
			reported[cause.Error()] = true
		}
	}
}

// removeFolders removes those that we made, no longer need, and nobody has put anything in.
func (c *Change) removeFolders() {
	unneeded := slices.DeleteFunc(slices.Collect(maps.Keys(c.ledger.Folders)), func(dir string) bool {
		return c.next.Folders[dir] || c.folder(filepath.Dir(dir)) != present
	})
	for _, level := range slices.Backward(byDepth(unneeded)) {
		gone := make([]bool, len(level))
		parallel.Limited(disk.Removers, len(level), func(i int) { gone[i] = isFolder(level[i]) && os.Remove(level[i]) == nil })
		for i, dir := range level {
			if gone[i] {
				delete(c.ledger.Folders, dir)
			}
		}
	}
}

// byDepth groups folders, the outermost first, so that none is in a group with its parent.
func byDepth(folders []string) (levels [][]string) {
	slices.Sort(folders)
	for _, dir := range folders {
		depth := strings.Count(dir, string(filepath.Separator))
		for len(levels) <= depth {
			levels = append(levels, nil)
		}
		levels[depth] = append(levels[depth], dir)
	}
	return levels
}

func (c *Change) makeFolders(folders []string) {
	for _, level := range byDepth(folders) {
		c.each(runtime.GOMAXPROCS(0), level, func(dir string) error {
			if err := os.Mkdir(dir, 0o777); err != nil && !isFolder(dir) {
				return err
			}
			return nil
		}, func(dir string) { delete(c.next.Folders, dir) })
	}
}

// make puts the file at a path that is free. It appears whole or not at all.
func (f File) make(name string) error {
	if f.Link != "" {
		return os.Symlink(f.Link, name)
	}
	temporary := disk.TemporaryName(name)
	err := f.write(temporary)
	if err == nil && disk.Exists(name) {
		err = fs.ErrExist
	}
	if err == nil {
		err = disk.Rename(temporary, name)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

func (f File) write(name string) error {
	if f.Copy != "" {
		return disk.CopyTree(f.Copy, name)
	}
	if f.spooled != nil {
		f.Data = make([]byte, f.spooled.size)
		if _, err := f.spooled.from.ReadAt(f.Data, f.spooled.offset); err != nil {
			return err
		}
	}
	file, err := disk.Create(name, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(f.Data)
	return errors.Join(err, file.Close())
}
