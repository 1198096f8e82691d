package serve

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/sandbox"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/registry"
)

// What one script may take. The times are in seconds.
const (
	defaultTimeout = 30
	maxTimeout     = 300
	maxOutput      = 128 << 10
)

func (s *Server) executeTool() tool {
	return tool{
		Tool: mcp.Tool{
			Name: ExecuteTool, Title: "Run a skill's script",
			Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(false)},
			Description: "Run a file under a skill's scripts/ or bin/, without a shell, and return its output. It runs in a sandbox with no network, " +
				"and cannot see the user's files: pass data on stdin. It starts in an empty folder that is deleted afterwards; only $PLUGIN_DATA lasts.",
			InputSchema: schema(`"name","path"`, nameProperty+fmt.Sprintf(`,"path":{"type":"string","description":"From the skill's folder, such as scripts/check.py"},
				"args":{"type":"array","items":{"type":"string"}},"stdin":{"type":"string"},
				"timeout_seconds":{"type":"integer","minimum":1,"maximum":%d,"description":"%d by default"}`, maxTimeout, defaultTimeout)),
		},
		run: taking(s.execute),
	}
}

type executeArguments struct {
	fileArguments
	Args    []string `json:"args"`
	Stdin   string   `json:"stdin"`
	Timeout int      `json:"timeout_seconds"`
}

func (s *Server) execute(ctx context.Context, v *view, in executeArguments) (content, error) {
	owner, err := in.skill(v)
	if err != nil {
		return content{}, err
	}
	if in.Timeout < 0 || in.Timeout > maxTimeout {
		return content{}, fmt.Errorf("`timeout_seconds` must be from 1 to %d", maxTimeout)
	}
	argv, err := scriptArgv(owner, in.Path)
	if err != nil {
		return content{}, err
	}
	command := sandbox.Command{
		Argv: append(argv, in.Args...), Stdin: strings.NewReader(in.Stdin), Private: s.options.Private,
		Timeout: time.Duration(cmp.Or(in.Timeout, defaultTimeout)) * time.Second, MaxOutput: maxOutput,
	}
	if err := grant(&command, owner); err != nil {
		return content{}, err
	}
	s.scripts.RLock()
	defer s.scripts.RUnlock()
	result, err := sandbox.Run(ctx, command)
	if err != nil {
		return content{}, err
	}

	report := fmt.Sprintf("exit status %d", result.Status)
	switch {
	case errors.Is(result.Stopped, sandbox.ErrTime):
		report = fmt.Sprintf("stopped at the time limit of %s", command.Timeout)
	case errors.Is(result.Stopped, sandbox.ErrOutput):
		report = fmt.Sprintf("stopped at the output limit of %d KiB", maxOutput>>10)
	}
	if len(result.Stdout) > 0 {
		report += "\nstdout:\n" + string(result.Stdout)
	}
	if len(result.Stderr) > 0 {
		report += "\nstderr:\n" + string(result.Stderr)
	}
	if result.Status != 0 || result.Stopped != nil {
		return content{}, errors.New(report)
	}
	return plain(report), nil
}

// grant gives a command the skill's plugin to read and its data folder to write,
// under the names that scripts know them by.
func grant(command *sandbox.Command, owner *registry.Skill) error {
	root, search := owner.Dir, sandbox.SystemPath(os.Getenv("PATH"))
	if plugin := owner.Plugin; plugin != nil {
		root, search = plugin.Dir, append(search, filepath.Join(plugin.Dir, "bin"))
		if data := plugin.DataDir(); data != "" {
			if err := os.MkdirAll(data, 0o700); err != nil {
				return err
			}
			command.Write, command.Env = []string{data}, []string{"PLUGIN_DATA=" + data, "CLAUDE_PLUGIN_DATA=" + data}
		}
	}
	command.Read = []string{root}
	command.Env = append(command.Env, "PATH="+strings.Join(search, ":"), "LANG=C.UTF-8",
		"PLUGIN_ROOT="+root, "CLAUDE_PLUGIN_ROOT="+root, "SKILL_DIR="+owner.Dir, "CLAUDE_SKILL_DIR="+owner.Dir)
	return nil
}

// scriptFolders are the folders of a skill whose files can be run.
var scriptFolders = []string{"scripts", "bin"}

// HasScripts reports whether execute would have anything of the skill's to run.
func HasScripts(s *registry.Skill) bool {
	return s.Enabled() && slices.ContainsFunc(scriptFolders, func(folder string) bool {
		info, err := os.Stat(filepath.Join(s.Dir, folder))
		return err == nil && info.IsDir()
	})
}

// interpreters run the scripts that do not name their own.
var interpreters = [][]string{{"python3", ".py"}, {"bash", ".sh", ".bash"}, {"node", ".js", ".mjs", ".cjs"}, {"ruby", ".rb"}, {"perl", ".pl"}}

// scriptArgv returns what starts one of a skill's scripts. It reads "#!" itself, as
// the kernel takes neither a CRLF nor a script that has lost its execute bit.
func scriptArgv(owner *registry.Skill, name string) ([]string, error) {
	relative := filepath.Clean(name)
	if inside, err := filepath.Rel(owner.Dir, name); err == nil {
		relative = inside
	}
	if folder, _, _ := strings.Cut(filepath.ToSlash(relative), "/"); !slices.Contains(scriptFolders, folder) {
		return nil, fault.WithHint(fmt.Errorf("`%s` is not under the `scripts/` or `bin/` of `%s`", name, owner.ID), "only those files can be run")
	}
	script, err := owner.Path(relative)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(script)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 1024))
	if err != nil {
		return nil, err
	}
	line, _, _ := bytes.Cut(text.Decode(head), []byte("\n"))
	if words, named := strings.CutPrefix(string(line), "#!"); named {
		return append(strings.Fields(words), script), nil
	}
	for _, row := range interpreters {
		if slices.Contains(row[1:], filepath.Ext(script)) {
			return []string{row[0], script}, nil
		}
	}
	return []string{script}, nil
}
