package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentpkg/agentpkg/internal/configedit"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/testenv"
)

// A place has a ledger, a client's folder that is ours to fill, and a store that is not.
type place struct {
	t                     *testing.T
	ledger, client, store string
}

func newPlace(t *testing.T) place {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	t.Parallel()
	p := place{t, filepath.Join(t.TempDir(), "ledger.json"), filepath.Join(t.TempDir(), "client"), t.TempDir()}
	testenv.WriteFiles(t, p.store, map[string]string{"x/file": "same", "run": "#!/bin/sh"})
	return p
}

func (p place) compare(want Want) *Change {
	p.t.Helper()
	l, err := Open(p.ledger)
	if err != nil {
		p.t.Fatal(err)
	}
	return l.Compare(want, false)
}

func (p place) apply(want Want) []Problem {
	p.t.Helper()
	change := p.compare(want)
	if err := change.Apply(); err != nil {
		p.t.Fatal(err)
	}
	return change.Problems
}

// wants returns two sets, in which one path is a link to the store and a folder of files like the store's.
func (p place) wants() [2]Want {
	config := func(value string) map[string][]configedit.Entry {
		return map[string][]configedit.Entry{filepath.Join(p.client, "deep", "c.json"): {{Path: []string{"a", "b"}, Value: json.RawMessage(value)}}}
	}
	skills := filepath.Join(p.client, "skills")
	return [2]Want{
		{Files: map[string]File{skills: {Link: p.store}, skills + ".md": {Data: []byte("one")}}, Configs: config("1")},
		{Files: map[string]File{
			skills + "/x/file": {Data: []byte("same")}, skills + "/run": {Copy: p.store + "/run"}, skills + ".md": {Data: []byte("two")},
		}, Configs: config("2")},
	}
}

// Each step of a change is made by hand, as far as a killed process would have got.
func TestEveryCrashPointIsRecoveredFrom(t *testing.T) {
	for from := range 2 {
		for reached := range 6 {
			t.Run("", func(t *testing.T) {
				p := newPlace(t)
				wants := p.wants()
				p.apply(wants[from])
				c := p.compare(wants[1-from])
				var folders []string
				for dir := range c.neededFolders() {
					if c.folders[dir] == toMake {
						folders, c.next.Folders[dir] = append(folders, dir), true
					} else if c.ledger.Folders[dir] {
						c.next.Folders[dir] = true
					}
				}
				ignore := func(string) {}
				for _, step := range []func(){
					func() { _ = c.ledger.save(c.intention()) },
					func() { c.each(1, c.Remove, os.Remove, ignore) },
					func() { c.removeFolders(); c.makeFolders(folders) },
					func() { _ = os.WriteFile(disk.TemporaryName(p.client+"/skills.md"), []byte("tw"), 0o644) },
					func() { c.each(1, c.Make, func(name string) error { return c.want.Files[name].make(name) }, ignore) },
					func() { c.writeConfigs() },
				}[:reached+1] {
					step()
				}
				if problems := p.apply(Want{}); len(problems) > 0 || disk.Exists(p.client) || disk.Exists(p.ledger) {
					t.Errorf("from %d at step %d: something is left: %v", from, reached, problems)
				}
				if !disk.Exists(p.store+"/x/file") || !disk.Exists(p.store+"/run") {
					t.Errorf("from %d at step %d: the store has lost a file", from, reached)
				}
			})
		}
	}
}

func TestNothingBehindAUsersLinkIsTouched(t *testing.T) {
	p := newPlace(t)
	want := p.wants()[1]
	p.apply(want)
	if err := errors.Join(os.RemoveAll(p.client+"/skills"), os.Symlink(p.store, p.client+"/skills")); err != nil {
		t.Fatal(err)
	}
	if problems := p.apply(want); len(problems) != 1 || !errors.Is(problems[0].Err, ErrTaken) {
		t.Errorf("the problems are %v", problems)
	}
	if p.apply(Want{}); !disk.Exists(p.client + "/skills/x/file") {
		t.Error("the link, or a file behind it, has gone")
	}
}

func TestACopyFollowsItsSource(t *testing.T) {
	p := newPlace(t)
	want := p.wants()[1]
	for _, mode := range []os.FileMode{0o755, 0o644} {
		if err := errors.Join(os.Rename(p.store+"/run", p.store+mode.String()), os.WriteFile(p.store+"/run", []byte("#!/bin/sh"), mode)); err != nil {
			t.Fatal(err)
		}
		p.apply(want)
		if info, err := os.Lstat(p.client + "/skills/run"); err != nil || info.Mode()&0o100 != mode&0o100 || !info.Mode().IsRegular() {
			t.Errorf("the copy of a file with mode %v is %v (%v)", mode, info, err)
		}
	}
}

func TestAClientsOwnWriteIsNotLost(t *testing.T) {
	p := newPlace(t)
	change := p.compare(p.wants()[0])
	testenv.WriteFiles(t, p.client, map[string]string{"deep/c.json": `{"theirs": 1}`})
	if err := change.Apply(); err != nil {
		t.Fatal(err)
	}
	p.apply(Want{})
	if data, err := os.ReadFile(p.client + "/deep/c.json"); string(data) != `{"theirs": 1}` {
		t.Errorf("the file holds %q (%v)", data, err)
	}
}

func TestAConfigurationThatWasBeingWrittenLeavesNothing(t *testing.T) {
	p := newPlace(t)
	change := p.compare(Want{Configs: p.wants()[0].Configs})
	config := change.Edit()[0]
	change.next.Folders = map[string]bool{p.client: true, filepath.Dir(config): true}
	if err := change.ledger.save(change.intention()); err != nil {
		t.Fatal(err)
	}
	testenv.WriteFiles(t, filepath.Dir(config), map[string]string{filepath.Base(disk.TemporaryName(config)): "{"})
	if problems := p.apply(Want{}); len(problems) > 0 || disk.Exists(p.client) {
		t.Errorf("%v, and there is still %v", problems, testenv.ReadFiles(t, p.client))
	}
}

// Copies of many plugins for several clients come to more than other stored files may.
func TestALargeLedgerOpens(t *testing.T) {
	p, large := newPlace(t), newRecord()
	target := linkMark(strings.Repeat("t", 4000))
	for i := range int(limits.StoredFile.Max)/len(target) + 1 {
		large.Files[filepath.Join(p.client, strconv.Itoa(i))] = target
	}
	if err := (&Ledger{path: p.ledger}).save(large); err != nil {
		t.Fatal(err)
	}
	if l, err := Open(p.ledger); err != nil || !maps.Equal(l.Files, large.Files) {
		t.Errorf("it does not read back: %v", err)
	}
}

func TestNamesThatAreNotUTF8AreRemovedAgain(t *testing.T) {
	p := newPlace(t)
	const latin1 = "caf\xe9"
	if os.Mkdir(filepath.Join(p.store, latin1), 0o755) != nil {
		t.Skip("this file system takes only UTF-8")
	}
	want := Want{Files: map[string]File{
		filepath.Join(p.client, latin1, latin1): {Data: []byte("one")},
		filepath.Join(p.client, "link"):         {Link: filepath.Join(p.store, latin1)},
	}}
	problems := slices.Concat(p.apply(want), p.apply(want), p.apply(Want{}))
	if len(problems) > 0 || disk.Exists(p.client) {
		t.Errorf("something is left, with %v", problems)
	}
}

func TestDataThatOutgrowsMemoryIsWrittenWhole(t *testing.T) {
	p := newPlace(t)
	l, err := Open(p.ledger)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	const count = 12
	content := func(i int) []byte { return bytes.Repeat([]byte{byte(i / 2)}, maxHeld/4+i/2) }
	files := map[string]File{}
	for i := range count {
		files[filepath.Join(p.client, strconv.Itoa(i))] = File{Data: content(i)}
	}
	l.Sift(files, false)
	held := 0
	for _, file := range files {
		held += len(file.Data)
	}
	if err := l.Compare(Want{Files: files}, false).Apply(); err != nil || held > maxHeld {
		t.Fatalf("%d bytes were held: %v", held, err)
	}
	for i := range count {
		if got, err := os.ReadFile(filepath.Join(p.client, strconv.Itoa(i))); !bytes.Equal(got, content(i)) {
			t.Errorf("file %d has %d bytes: %v", i, len(got), err)
		}
	}
	if problems := p.apply(Want{}); len(problems) > 0 || disk.Exists(p.client) {
		t.Errorf("something is left, with %v", problems)
	}
}
