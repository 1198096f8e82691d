package install

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/manifest"
)

// IsZip reports whether Export takes a destination to be a zip file.
func IsZip(destination string) bool { return strings.EqualFold(filepath.Ext(destination), ".zip") }

// Export writes the plan's package, without a receipt, to a new folder or, when
// the name ends in .zip, to a zip file whose bytes depend only on the content.
// It appears whole or not at all. Only an empty folder is replaced, or a zip
// file when overwrite is set. The receipt is returned for its notes.
func (p *Plan) Export(ctx context.Context, destination string, overwrite bool) (summary manifest.Summary, receipt *Receipt, err error) {
	if p.Err != nil {
		return summary, nil, p.Err
	}
	if err := checkDestination(destination, overwrite); err != nil {
		return summary, nil, err
	}
	// The name is fixed, so that the next try clears what a crash left.
	work := filepath.Join(filepath.Dir(destination), workName+"-"+filepath.Base(destination))
	p.leaveOutDestination(realPath(destination))
	p.leaveOutDestination(realPath(work))
	if err := cmp.Or(disk.RemoveTree(work), os.MkdirAll(work, 0o755)); err != nil {
		return summary, nil, err
	}
	defer func() { err = errors.Join(err, disk.RemoveTree(work)) }()

	staged, err := p.stage(ctx, filepath.Join(work, "package"))
	if err != nil {
		return summary, nil, err
	}
	result := staged.dir
	if IsZip(destination) {
		result += ".zip"
		err = writeZip(result, staged.dir, p.converted.Files)
	} else if disk.Exists(destination) {
		err = os.Remove(destination)
	}
	if err != nil {
		return summary, nil, err
	}
	return staged.loaded.Summary(), p.receiptFor(staged.rendering), disk.Rename(result, destination)
}

// checkDestination refuses a destination that Export may not replace.
func checkDestination(destination string, overwrite bool) error {
	switch {
	case !disk.Exists(destination), IsZip(destination) && overwrite:
		return nil
	case IsZip(destination):
		return fault.WithHint(fmt.Errorf("`%s` already exists", destination), "pass `--force` to replace it")
	}
	if entries, err := os.ReadDir(destination); err != nil || len(entries) > 0 {
		return fault.WithHint(fmt.Errorf("`%s` already exists, and is not an empty folder", destination), "name a new folder, or remove that one")
	}
	return nil
}

func writeZip(name, dir string, files []convert.File) error {
	out, err := disk.Create(name, 0o644)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(out)
	for _, file := range files {
		if err = addToZip(archive, dir, file); err != nil {
			break
		}
	}
	return cmp.Or(err, archive.Close(), out.Sync(), out.Close())
}

func addToZip(archive *zip.Writer, dir string, file convert.File) error {
	header := &zip.FileHeader{Name: file.Path, Method: zip.Deflate, Modified: time.Date(1980, 1, 2, 0, 0, 0, 0, time.UTC)}
	header.SetMode(modeOf(file))
	var content io.Reader = strings.NewReader(file.Link)
	if file.Link != "" {
		header.SetMode(fs.ModeSymlink | 0o777)
	} else {
		in, err := os.Open(filepath.Join(dir, file.Path))
		if err != nil {
			return err
		}
		defer in.Close()
		content = in
	}
	entry, err := archive.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(entry, content)
	}
	return err
}
