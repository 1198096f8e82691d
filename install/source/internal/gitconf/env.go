package gitconf

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Env is an environment, as KEY=value pairs. The last value of a key counts.
type Env []string

// Get returns the value of the first of the keys that has one.
func (e Env) Get(keys ...string) string {
	for _, key := range keys {
		if value, _ := e.lookup(key); value != "" {
			return value
		}
	}
	return ""
}

func (e Env) lookup(key string) (string, bool) {
	for _, pair := range slices.Backward(e) {
		if name, value, _ := strings.Cut(pair, "="); name == key || runtime.GOOS == "windows" && strings.EqualFold(name, key) {
			return value, true
		}
	}
	return "", false
}

// Home returns the user's home folder, or "".
func (e Env) Home() string { return e.Get("HOME", "USERPROFILE") }

// Command prepares a program from this environment's PATH to run in it, with
// git's prompts off and no tie to a repository that the caller is working in.
func (e Env) Command(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	found, err := e.lookPath(program)
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, found, args...)
	command.Env = slices.DeleteFunc(slices.Clone(e), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
	})
	command.Env = append(command.Env, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never")
	command.WaitDelay = time.Second // Its children may hold the pipes.
	return command, nil
}

func (e Env) lookPath(program string) (string, error) {
	if filepath.IsAbs(program) {
		return program, nil
	}
	for _, dir := range filepath.SplitList(e.Get("PATH")) {
		if found, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(found) {
			return found, nil
		}
	}
	return "", fmt.Errorf("`%s`: %w", program, exec.ErrNotFound)
}
