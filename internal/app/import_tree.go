package app

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/schemas"
)

// CodeImportLeftOut reports a file of a skill that was not imported.
const CodeImportLeftOut schemas.Code = "import-left-out"

// An importTree is a skill's files, with its links followed.
type importTree struct {
	// boundary is the folder that links must stay in, or "".
	boundary string
	// files maps a slash path in the skill to a regular file on disk.
	files          map[string]string
	leftOut        []schemas.Diagnostic
	entries, bytes int64
}

var errLinkLeaves = errors.New("is a link out of a project that is not trusted")

// add takes in the file or folder at source as name. Above holds the folders on the way.
func (t *importTree) add(source, name string, above []string) error {
	var info os.FileInfo
	source, err := rootfs.RealPath(source)
	if err == nil {
		info, err = os.Stat(source)
	}
	switch {
	case err != nil:
	case t.boundary != "" && !rootfs.Contains(t.boundary, source):
		err = fault.WithHint(errLinkLeaves, "if the link is your own, run `agentpkg trust` there")
	case slices.ContainsFunc(above, func(dir string) bool { return rootfs.Contains(source, dir) }):
		err = rootfs.ErrLinkLoop
	case !info.IsDir() && !info.Mode().IsRegular():
		err = rootfs.ErrNotRegular
	}
	if err != nil && name != "." {
		t.leftOut = append(t.leftOut, schemas.Diagnostic{
			Severity: schemas.Warning, Code: CodeImportLeftOut, Path: name, Message: "was left out: " + rootfs.Cause(err).Error(), Hint: fault.Hint(err),
		})
		return nil
	} else if err != nil {
		return err
	}
	t.entries, t.bytes = t.entries+1, t.bytes+info.Size()
	if err := cmp.Or(limits.PluginEntries.Check(t.entries), limits.PluginBytes.Check(t.bytes), limits.CheckPath(name)); err != nil {
		return err
	}
	if !info.IsDir() {
		t.files[name] = source
		return nil
	}
	entries, err := os.ReadDir(source)
	for _, entry := range entries {
		if err == nil && entry.Name() != ".git" {
			err = t.add(filepath.Join(source, entry.Name()), path.Join(name, entry.Name()), append(above, source))
		}
	}
	return err
}

// isIn reports whether dir has the same bytes for every file.
func (t *importTree) isIn(dir string) bool {
	for name, source := range t.files {
		want, wantErr := os.ReadFile(source)
		got, err := os.ReadFile(filepath.Join(dir, name))
		if wantErr != nil || err != nil || !bytes.Equal(got, want) {
			return false
		}
	}
	return true
}

func (t *importTree) copyTo(dir string) error {
	for name, source := range t.files {
		target := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(target), 0o777), disk.CopyTree(source, target)); err != nil {
			return err
		}
	}
	return nil
}
