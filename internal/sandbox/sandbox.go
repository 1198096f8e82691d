// Package sandbox runs a program that is not trusted.
//
// The program reads the system's folders and those that it is given, and writes
// only those that it is given. It can open no socket of any kind, holds no
// capability and inherits no environment. Whatever it starts ends when it does,
// when a limit is reached, or when we die.
//
// A process can only confine itself, so [Run] starts this executable again, and
// main must call [Enter] before anything else. Only Linux has a sandbox. Where
// [Check] fails, nothing runs.
package sandbox

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agentpkg/agentpkg/internal/rootfs"
)

// A Command is a program, and all that it may reach.
type Command struct {
	// Argv goes to the program as it is. A bare name is looked for in Env's PATH.
	Argv []string
	// Env is added to HOME and TMPDIR, which name a scratch folder. That is also
	// the working folder, and is deleted afterwards.
	Env   []string
	Stdin io.Reader
	// Read and Write are folders.
	Read, Write []string
	// Private stays unreadable, even where it lies in a system folder or in Read.
	Private []string
	Timeout time.Duration
	// MaxOutput bounds the bytes of stdout and stderr together.
	MaxOutput int
}

// A Result is what a program printed, and how it ended.
type Result struct {
	Stdout, Stderr []byte
	// Status is the exit status, or 128 plus the number of the signal.
	Status int
	// Stopped is ErrTime or ErrOutput when a limit ended the program.
	Stopped error
}

// The limits at which a program is stopped.
var (
	ErrTime   = errors.New("time limit")
	ErrOutput = errors.New("output limit")
)

// systemFolders hold programs, libraries and their settings.
var systemFolders = []string{"/bin", "/sbin", "/usr", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store", "/snap"}

// A policy is what the confined process is told about its Command.
type policy struct{ Read, Write []string }

// Check says why there can be no sandbox here. It finds out by setting one up.
func Check(ctx context.Context) error {
	result, err := Run(ctx, Command{Timeout: time.Minute, MaxOutput: 4 << 10})
	if err == nil && result.Status != 0 {
		err = errors.New("the sandbox did not start: " + string(result.Stderr))
	}
	return err
}

// Run runs the command to its end. An error means that it did not start, or that
// ctx ended.
func Run(ctx context.Context, command Command) (Result, error) {
	scratch, err := os.MkdirTemp("", "agentpkg-scratch-")
	if err != nil {
		return Result{}, err
	}
	defer removeScratch(scratch)
	command.Env = append([]string{"HOME=" + scratch, "TMPDIR=" + scratch}, command.Env...)
	rules := policy{Write: realPaths(append([]string{scratch}, command.Write...))}
	private := realPaths(command.Private)
	for _, dir := range realPaths(slices.Concat(systemFolders, command.Read)) {
		rules.Read = append(rules.Read, around(dir, private)...)
	}

	limited, cancel := context.WithTimeoutCause(ctx, command.Timeout, ErrTime)
	defer cancel()
	limited, stop := context.WithCancelCause(limited)
	defer stop(nil)
	var result Result
	room := &allowance{left: command.MaxOutput, spent: func() { stop(ErrOutput) }}
	result.Status, err = run(limited, command, rules, capture{room, &result.Stdout}, capture{room, &result.Stderr})
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	result.Stopped = context.Cause(limited)
	return result, err
}

// SystemPath returns the folders of a PATH that a confined program can use, and
// then the usual ones.
func SystemPath(path string) []string {
	var usable []string
	for _, dir := range append(filepath.SplitList(path), "/usr/local/bin", "/usr/bin", "/bin") {
		if !slices.Contains(usable, dir) && slices.ContainsFunc(systemFolders, func(system string) bool { return rootfs.Contains(system, dir) }) {
			usable = append(usable, dir)
		}
	}
	return usable
}

// realPaths resolves links, and leaves out what does not exist.
func realPaths(names []string) []string {
	var resolved []string
	for _, name := range names {
		if path, err := rootfs.RealPath(name); name != "" && err == nil && !slices.Contains(resolved, path) {
			resolved = append(resolved, path)
		}
	}
	return resolved
}

// around returns dir or, if something private lies below it, the rest of what it
// holds. A rule can grant a tree, but cannot take a part of it back.
func around(dir string, private []string) []string {
	if !slices.ContainsFunc(private, func(name string) bool { return name != dir && rootfs.Contains(dir, name) }) {
		return []string{dir}
	}
	var rest []string
	entries, _ := os.ReadDir(dir) // What cannot be listed is not granted.
	for _, entry := range entries {
		if name := filepath.Join(dir, entry.Name()); !slices.Contains(private, name) && !rootfs.IsLink(entry.Type()) {
			rest = append(rest, around(name, private)...)
		}
	}
	return rest
}

// removeScratch also removes the folders that the program made read-only.
func removeScratch(scratch string) {
	_ = filepath.WalkDir(scratch, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(scratch) // At worst it stays in the temporary folder.
}

// An allowance is the output that is left to a program's two streams.
type allowance struct {
	mu    sync.Mutex
	left  int
	spent func()
}

type capture struct {
	*allowance
	kept *[]byte
}

func (c capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := min(len(p), c.left)
	*c.kept, c.left = append(*c.kept, p[:n]...), c.left-n
	if n < len(p) {
		c.spent()
	}
	return len(p), nil
}
