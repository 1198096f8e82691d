package ledger

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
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

	c.each(c.Remove, func(name string) error { return ignoreAbsent(os.Remove(name)) }, func(name string) { c.next.Files[name] = l.Files[name] })
	c.removeFolders()
	c.makeFolders(newFolders)
	c.each(c.Make, func(name string) error { return c.want.Files[name].make(name) }, func(name string) {
		if c.next.Files[name] != l.Files[name] {
			delete(c.next.Files, name)
		}
	})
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
func (c *Change) each(names []string, do func(name string) error, failed func(name string)) {
	const run = 32
	errs := make([]error, len(names))
	parallel.Each((len(names)+run-1)/run, func(n int) {
		for i := n * run; i < min((n+1)*run, len(names)); i++ {
			errs[i] = do(names[i])
		}
	})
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
	for _, dir := range slices.Backward(slices.SortedFunc(maps.Keys(c.ledger.Folders), byLength)) {
		if !c.next.Folders[dir] && c.folder(filepath.Dir(dir)) == present && isFolder(dir) && os.Remove(dir) == nil {
			delete(c.ledger.Folders, dir)
		}
	}
}

func (c *Change) makeFolders(folders []string) {
	byDepth := map[int][]string{}
	for _, dir := range folders {
		depth := strings.Count(dir, string(filepath.Separator))
		byDepth[depth] = append(byDepth[depth], dir)
	}
	for _, depth := range slices.Sorted(maps.Keys(byDepth)) {
		slices.Sort(byDepth[depth])
		c.each(byDepth[depth], func(dir string) error {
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
	file, err := disk.Create(name, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(f.Data)
	return errors.Join(err, file.Close())
}
