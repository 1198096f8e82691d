package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/schemas"
)

// The codes of the notes that this package adds to those of conversion.
const (
	CodeLFSPointer schemas.Code = "lfs-pointer"
	CodeGitIgnored schemas.Code = "git-ignored"
)

// A rendering is what a plan's files turned out to be.
type rendering struct {
	files  fileSet
	digest string
	notes  []schemas.Diagnostic
}

// render reads every file of the plan once, hashing it and, unless dir is
// empty, writing it into that new folder.
func (p *Plan) render(ctx context.Context, dir string) (*rendering, error) {
	files := p.converted.Files
	if dir != "" {
		if err := makeFolders(dir, files); err != nil {
			return nil, err
		}
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := renderer{Plan: p, ctx: ctx, dir: dir}
	streams := make([]stream, len(files))
	eachFile(len(files), func(i int) {
		if files[i].Link == "" && ctx.Err() == nil {
			var err error
			if streams[i], err = r.file(files[i]); err != nil {
				stop(err)
			}
		}
	})
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}

	result := &rendering{files: make(fileSet, len(files)), notes: slices.Clone(p.converted.Diagnostics)}
	copied := make(map[string]string, len(files))
	for i, file := range files {
		if file.Link != "" {
			// Links come last, so that nothing is ever written through one.
			if err := r.link(file); err != nil {
				return nil, err
			}
			result.files[file.Path] = fileState(linkPrefix + file.Link)
			continue
		}
		result.files[file.Path] = regularState(streams[i].hash, file.Executable)
		copied[file.From] = streams[i].hash
		if streams[i].lfsPointer {
			result.notes = append(result.notes, schemas.Diagnostic{
				Severity: schemas.Warning, Code: CodeLFSPointer, Path: file.Path, Message: "is a Git LFS pointer, not the file itself",
				Hint: "clone the repository with Git LFS, and install from that folder",
			})
		}
	}
	var err error
	result.digest, err = r.digest(copied)
	return result, err
}

func makeFolders(dir string, files []convert.File) error {
	made := map[string]bool{}
	var makeFolder func(name string) error
	makeFolder = func(name string) error {
		if made[name] {
			return nil
		}
		made[name] = true
		if name != "." {
			if err := makeFolder(path.Dir(name)); err != nil {
				return err
			}
		}
		return os.Mkdir(filepath.Join(dir, name), 0o755)
	}
	for _, file := range files {
		if _, err := filepath.Localize(file.Path); err != nil {
			return fmt.Errorf("`%s` cannot be a path inside a plugin on this system", file.Path)
		}
		if err := makeFolder(path.Dir(file.Path)); err != nil {
			return err
		}
	}
	return nil
}

type renderer struct {
	*Plan
	ctx   context.Context
	dir   string
	total atomic.Int64
}

func (r *renderer) file(file convert.File) (stream, error) {
	in, err := file.Open(r.fsys)
	if err != nil {
		return stream{}, err
	}
	defer in.Close()
	admit := r.admitter(in)
	if r.dir == "" {
		return pump(io.Discard, in, admit)
	}
	out, err := disk.Create(filepath.Join(r.dir, file.Path), modeOf(file))
	if err != nil {
		return stream{}, err
	}
	result, err := pump(disk.Streaming(out), in, admit)
	return result, cmp.Or(err, out.Close())
}

func modeOf(file convert.File) fs.FileMode {
	if file.Executable {
		return 0o755
	}
	return 0o644
}

// admitter counts a file's bytes against the plugin's limit. A file that takes
// more than one read is asked for its size, so that a huge one is refused at once.
func (r *renderer) admitter(in io.Reader) func(int) error {
	reads := 0
	return func(n int) error {
		size := r.total.Add(int64(n))
		if file, ok := in.(fs.File); ok && reads == 1 {
			if info, err := file.Stat(); err == nil {
				size = max(size, info.Size())
			}
		}
		reads++
		if err := limits.PluginBytes.Check(size); err != nil {
			return fault.WithHint(fmt.Errorf("its files are %w", err), "install only the plugin's own folder, with `--path`")
		}
		return context.Cause(r.ctx)
	}
}

func (r *renderer) link(file convert.File) error {
	if r.dir == "" {
		return nil
	}
	name, target := filepath.Join(r.dir, file.Path), filepath.FromSlash(file.Link)
	err := os.Symlink(target, name)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// Windows, for most users, and FAT have no links.
	target = filepath.Join(filepath.Dir(name), target)
	if rootfs.Contains(target, name) || disk.CopyTree(target, name) != nil {
		return err
	}
	return nil
}

// digest covers the plan's inputs, reading those that were not copied as they are.
func (r *renderer) digest(copied map[string]string) (string, error) {
	reader := renderer{Plan: r.Plan, ctx: r.ctx}
	hashes := make(map[string]string, len(r.converted.Inputs))
	for _, name := range r.converted.Inputs {
		hashes[name] = copied[name]
		if hashes[name] == "" || r.checkedOut {
			var err error
			if hashes[name], err = reader.hashInput(name); err != nil {
				return "", err
			}
		}
	}
	return digestOf(hashes), nil
}

func (r *renderer) hashInput(name string) (string, error) {
	file, err := r.fsys.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var content io.Reader = file
	if r.checkedOut {
		content = withoutCR{file}
	}
	read, err := pump(io.Discard, content, r.admitter(file))
	return read.hash, err
}

// withoutCR reads a file the same whichever line ends git checked it out with.
type withoutCR struct{ io.Reader }

func (w withoutCR) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	return len(slices.DeleteFunc(p[:n], func(b byte) bool { return b == '\r' })), err
}
