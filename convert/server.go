package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/credential"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/mcpconfig"
)

// A serverReader turns one vendor's entry into an extended server.
type serverReader struct {
	serverSet
	vendorServer
	mcpconfig.Server
	// unread holds the fields that have found no place yet.
	unread object
	// placed means that the entry says where the server starts.
	placed bool
}

// take returns the first of the fields that is set, and marks them all as read.
func (r *serverReader) take(keys ...string) json.RawMessage {
	var value json.RawMessage
	for _, key := range keys {
		if value == nil && r.fields.has(key) {
			value = r.fields[key]
		}
		delete(r.unread, key)
	}
	return value
}

func (r *serverReader) takeText(keys ...string) string {
	value, _ := asText(r.take(keys...))
	return strings.TrimSpace(value)
}

func (r *serverReader) takeTexts(keys ...string) []string {
	return object{"": r.take(keys...)}.texts("")
}

func (r *serverReader) template(value string) string { return translate(value, r.layout == Gemini) }

func (r *serverReader) repaired(format string, args ...any) {
	r.warn(CodeServerRepaired, r.file, "server `%s`: %s", r.Key, fmt.Sprintf(format, args...))
}

func (r *serverReader) read() error {
	kind := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(r.takeText("type", "transport")))
	hasCommand := len(r.fields.texts("command")) > 0
	var err error
	switch {
	case kind == "stdio" || kind == "local" || kind == "" && hasCommand:
		err = r.process()
	case kind == "" || kind == "http" || kind == "streamablehttp" || kind == "remote" || kind == "sse":
		err = r.endpoint(kind)
	default:
		err = fmt.Errorf("Agent Plugins has no `%s` transport", r.fields.text("type", "transport")) //nolint:staticcheck // It starts with a name.
	}
	if err != nil {
		return err
	}
	r.options()
	if err := r.checkServer(r.Server); err != nil {
		return err
	}
	if r.take("headersHelper") != nil {
		r.repaired("`headersHelper` is a shell command, which is never run; the headers that it gives are missing")
	}
	if len(r.unread) > 0 {
		r.repaired("removed %s", text.Literals(r.unread.keys(), "and"))
	}
	return nil
}

func (r *serverReader) process() error {
	r.Transport = mcpconfig.Stdio
	words := r.takeTexts("command")
	if len(words) == 0 || strings.TrimSpace(words[0]) == "" {
		return errors.New("it has no `command`")
	}
	args := r.takeTexts("args")
	first, err := r.splitCommand(r.template(strings.TrimSpace(words[0])), len(words)+len(args) > 1)
	if err != nil {
		return err
	}
	for _, arg := range slices.Concat(first[1:], words[1:], args) {
		r.Args = append(r.Args, r.relocate(r.template(arg)))
	}
	if err := r.workingFolder(); err != nil {
		return err
	}
	if err := r.program(first[0]); err != nil {
		return err
	}
	env := asObject(r.take("env", "environment"))
	for _, name := range env.keys() {
		if value, _ := asText(env[name]); name == mcpconfig.PluginRoot || name == mcpconfig.PluginData {
			r.repaired("removed `%s` from `env`, because the client sets it", name)
		} else {
			put(&r.Env, name, r.relocate(r.template(blankToFill(name, value))))
		}
	}
	if r.layout == Claude {
		// Claude Code sets these, and servers read them.
		put(&r.Env, "CLAUDE_PLUGIN_ROOT", cmp.Or(r.Env["CLAUDE_PLUGIN_ROOT"], rootTemplate))
		put(&r.Env, "CLAUDE_PLUGIN_DATA", cmp.Or(r.Env["CLAUDE_PLUGIN_DATA"], dataTemplate))
	}
	for _, item := range asList(r.take("env_vars")) {
		name, _ := asText(item)
		name = cmp.Or(name, asObject(item).text("name"))
		if mcpconfig.IsVariableName(name) {
			r.PassEnv = append(r.PassEnv, name)
		}
	}
	return nil
}

// blankToFill makes a variable of a value that is left for the user, whether it
// is empty or a stand-in such as "<your token>".
func blankToFill(name, value string) string {
	lower := strings.ToLower(value)
	standIn := strings.HasPrefix(lower, "<") && strings.HasSuffix(lower, ">") || strings.HasPrefix(lower, "your_") || strings.HasPrefix(lower, "your-")
	switch {
	case value == "":
		return "${" + variableName(name) + ":-}"
	case standIn && credential.Named(name):
		return "${" + variableName(name) + "}"
	}
	return value
}

// splitCommand splits a command line of plain words. Anything more needs a shell.
func (r *serverReader) splitCommand(command string, hasArgs bool) ([]string, error) {
	literal := mcpconfig.Expand(command, func(mcpconfig.Reference) string { return "x" })
	isPath := r.files[r.placeOf(path.Clean(strings.TrimPrefix(command, rootTemplate+"/")))] != nil ||
		isAbsolute(command) && (hasArgs || command[0] != '/') && !strings.Contains(command, " -")
	switch {
	case isPath || !strings.ContainsAny(literal, " \t\n|&;<>`"):
		return []string{command}, nil
	case strings.ContainsAny(literal, "\n|&;<>`'\"$\\*?()") || strings.Contains(strings.Fields(literal)[0], "=") || len(strings.Fields(literal)) != len(strings.Fields(command)):
		return nil, errors.New("its `command` needs a shell")
	}
	r.repaired("split `command` into a program and its arguments")
	return strings.Fields(command), nil
}

func (r *serverReader) program(command string) error {
	slashed := strings.ReplaceAll(command, `\`, "/")
	rel, bundled := strings.CutPrefix(slashed, rootTemplate+"/")
	if rest, ok := strings.CutPrefix(command, "~/"); ok {
		command = "${HOME}/" + rest
	}
	if !bundled && (isAbsolute(slashed) || strings.HasPrefix(slashed, "${") || !strings.Contains(slashed, "/")) {
		r.Command = command
		return nil
	}
	if dir, ok := strings.CutPrefix(r.Cwd, "./"); ok && !bundled && r.files[path.Clean(rel)] == nil {
		rel = dir + "/" + rel
	}
	rel, ok := localPath(rel)
	if !ok || rel == "." {
		return fmt.Errorf("the command `%s` leads outside the plugin", command)
	}
	r.Command = "./" + cmp.Or(r.placeOf(rel), rel)
	if !bundled && !r.exists(rel) && r.projectCwd && !r.placed {
		r.Command = projectTemplate + "/" + rel
	}
	return nil
}

func (r *serverReader) workingFolder() error {
	cwd := strings.ReplaceAll(r.template(r.takeText("cwd")), `\`, "/")
	r.placed = cwd != ""
	top, rest, _ := strings.Cut(cwd, "/")
	if top != rootTemplate && top != dataTemplate {
		if isAbsolute(cwd) || strings.HasPrefix(cwd, "${") {
			r.Cwd = strings.Replace(cwd, "~/", "${HOME}/", strings.Count(top, "~"))
			return nil
		}
		top, rest = ".", cwd
	}
	rel, ok := localPath("./" + rest)
	switch {
	case !ok:
		return fmt.Errorf("the working folder `%s` leads outside the plugin", cwd)
	case rel != "." && top != dataTemplate:
		r.Cwd = top + "/" + cmp.Or(r.placeOf(rel), rel)
	case rel != ".":
		r.Cwd = top + "/" + rel
	case top != ".":
		r.Cwd = top
	}
	return nil
}

// relocate follows a path from the plugin's root to where conversion has moved it.
func (r *serverReader) relocate(value string) string {
	before, rel, found := strings.Cut(value, rootTemplate+"/")
	prefix := before + rootTemplate + "/"
	if !found {
		rel, found = strings.CutPrefix(value, "./")
		if r.fields.text("cwd") != "." && r.projectCwd {
			return value
		}
		prefix = "./"
	}
	if clean, ok := localPath(rel); found && ok && r.placeOf(clean) != clean && r.placeOf(clean) != "" {
		return prefix + r.placeOf(clean)
	}
	return value
}

func (r *serverReader) options() {
	r.StartupTimeoutMS = cmp.Or(milliseconds(r.take("startup_timeout_sec"), 1000), milliseconds(r.take("startup_timeout_ms"), 1))
	r.ToolTimeoutMS = cmp.Or(milliseconds(r.take("tool_timeout_sec"), 1000), milliseconds(r.take("timeout"), 1))
	if r.ToolTimeoutMS < 1000 && r.fields.has("timeout") {
		r.ToolTimeoutMS *= 1000 // No tool is meant to finish that soon: these are seconds.
	}
	if tools := r.takeTexts("enabled_tools", "includeTools", "tools"); !slices.Contains(tools, "*") {
		r.EnabledTools = tools
	}
	r.DisabledTools = r.takeTexts("disabled_tools", "excludeTools", "disabledTools")
	enabled, disabled := r.takeText("enabled"), r.takeText("disabled")
	r.Disabled = enabled == "false" || disabled == "true"
}

// completed adds what the vendor's client does unasked, which a portable server does without.
func (r *serverReader) completed() mcpconfig.Server {
	whole := r.Server
	if whole.Transport != mcpconfig.Stdio {
		return whole
	}
	if whole.Cwd == projectTemplate || r.projectCwd && !r.placed {
		whole.Cwd, whole.Args = mcpconfig.ProjectCwd, slices.Clone(whole.Args)
		for i, arg := range whole.Args {
			// The plugin's own script is not in the project.
			if rel, _ := localPath(arg); r.files[rel] != nil && slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".py", ".sh"}, path.Ext(rel)) {
				whole.Args[i] = rootTemplate + "/" + rel
			}
		}
	}
	if r.layout == Gemini {
		// Gemini hands every setting to the extension's servers.
		whole.Env = maps.Clone(whole.Env)
		for name := range r.variables {
			if _, set := whole.Env[name]; !set && !mcpconfig.IsSupplied(name) {
				put(&whole.Env, name, "${"+name+":-}")
			}
		}
	}
	return whole
}

// milliseconds reads a duration that is given in units of so many milliseconds.
func milliseconds(value json.RawMessage, unit float64) int {
	var n float64
	if json.Unmarshal(value, &n) != nil || n < 0 {
		return 0
	}
	return int(min(n*unit, 1<<31-1))
}
