package mcpconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/agentpkg/agentpkg/internal/credential"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/text"
)

// A Setting is what a server is resolved against.
type Setting struct {
	// Root is the plugin's folder, and Data its data folder, which need not exist yet.
	Root, Data string
	// Project is the folder that the user works in.
	Project string
	// Environ is the user's environment, as os.Environ gives it. A server gets
	// only a few basic variables from it, and those in its PassEnv.
	Environ []string
	// Variables are the descriptions in the server's [Config].
	Variables []Variable
	// Lookup returns the value that the user bound to a variable. It may be nil.
	Lookup func(name string) (value string, bound bool, err error)
}

// A Launch is a server with nothing left to expand.
type Launch struct {
	// Command is an absolute path, or a bare name to find on PATH.
	Command string
	Args    []string
	// Env is the whole environment, sorted, as NAME=value.
	Env []string
	// Dir is the working folder. When it lies in the data folder it may not exist yet.
	Dir string
	// Data is PLUGIN_DATA, which the caller creates.
	Data string

	URL     string
	Headers map[string]string
	OAuth   OAuth

	// Secrets holds the user's values that went in, to be kept out of messages.
	// Credentials holds the tokens, passwords and keys among them.
	Secrets, Credentials []string
}

// A MissingError names the required variables that have no value.
type MissingError struct{ Names []string }

func (e *MissingError) Error() string { return "needs a value for " + text.Literals(e.Names, "and") }

// Resolve expands a server by sections 7.2 and 9, once, and checks the result.
// It reads the disk to follow links, and changes nothing.
func (s Server) Resolve(setting Setting) (Launch, error) {
	r := resolver{Server: s, setting: setting, values: map[string]string{}}
	err := r.bind()
	switch {
	case err != nil:
	case s.Transport == Stdio:
		err = r.process()
	default:
		err = r.endpoint()
	}
	if err != nil {
		return Launch{}, err
	}
	return r.launch, nil
}

type resolver struct {
	Server
	setting Setting
	values  map[string]string
	launch  Launch
}

// bind gathers the folders and the user's values.
func (r *resolver) bind() (err error) {
	for name, dir := range map[string]string{PluginRoot: r.setting.Root, PluginData: r.setting.Data, ProjectDir: r.setting.Project} {
		if dir == "" {
			continue
		}
		if r.values[name], err = realPath(dir); err != nil {
			return err
		}
	}
	var missing []string
	for _, need := range r.Needs(r.setting.Variables) {
		value, bound := "", false
		if r.setting.Lookup != nil {
			if value, bound, err = r.setting.Lookup(need.Name); err != nil {
				return err
			}
		}
		given := bound
		if !bound && need.Passed {
			value, bound = getenv(r.setting.Environ, need.Name)
		}
		if bound {
			r.values[need.Name] = value
		} else if need.Required {
			missing = append(missing, need.Name)
		}
		secret := bound && isCredential(need, value)
		if given || secret {
			r.launch.Secrets = append(r.launch.Secrets, value)
		}
		if secret {
			r.launch.Credentials = append(r.launch.Credentials, value)
		}
	}
	if missing != nil {
		return &MissingError{missing}
	}
	return nil
}

// isCredential goes by what the author says, the name, the place and the value.
func isCredential(need Need, value string) bool {
	if address, err := url.Parse(value); err == nil && address.User != nil {
		return true
	}
	return need.Secret || credential.Named(need.Name) || slices.ContainsFunc(need.Places, func(place string) bool {
		_, name, _ := strings.Cut(place, " ")
		return credential.Named(name)
	})
}

func (r *resolver) expand(template string) string {
	return r.expandWith(template, func(value string) string { return value })
}

// expandWith passes the user's values, but not the author's defaults, through escape.
func (r *resolver) expandWith(template string, escape func(string) string) string {
	return Expand(template, func(reference Reference) string {
		value, bound := r.values[reference.Name]
		switch {
		case !r.Extended && (reference.HasDefault || reference.Name != PluginRoot && reference.Name != PluginData):
			return reference.String()
		case bound:
			return escape(value)
		}
		return cmp.Or(describe(r.setting.Variables, reference.Name).Default, reference.Default)
	})
}

func (r *resolver) process() (err error) {
	if r.setting.Root == "" || r.setting.Data == "" {
		return errors.New("a stdio server needs a plugin folder and a data folder")
	}
	r.launch.Data = r.values[PluginData]
	if r.launch.Command, err = r.command(); err != nil {
		return err
	}
	if r.launch.Dir, err = r.workingFolder(); err != nil {
		return err
	}
	for _, arg := range r.Args {
		r.launch.Args = append(r.launch.Args, r.expand(arg))
	}
	env := baseEnvironment(r.setting.Environ)
	for _, name := range r.PassEnv {
		if value, bound := r.values[name]; bound {
			env.set(name, value)
		}
	}
	for name, value := range r.Env {
		env.set(name, r.expand(value))
	}
	env.set(PluginRoot, r.values[PluginRoot])
	env.set(PluginData, r.values[PluginData])
	r.launch.Env = env.list()
	return nil
}

func (r *resolver) command() (string, error) {
	command := r.Command
	if r.Extended {
		command = r.expand(command)
	}
	if filepath.IsAbs(command) || !strings.ContainsAny(command, `/\`) {
		return command, nil
	}
	// The path keeps its links: a program may go by the name that it was called by.
	command = filepath.Join(r.values[PluginRoot], command)
	if _, err := within(r.values[PluginRoot], command); err != nil {
		return "", fmt.Errorf("the command `%s` %w", r.Command, err)
	}
	return command, nil
}

func (r *resolver) workingFolder() (string, error) {
	root, dir := r.values[PluginRoot], r.expand(r.Cwd)
	switch {
	case r.Extended && r.Cwd == ProjectCwd:
		return cmp.Or(r.values[ProjectDir], root), nil
	case strings.HasPrefix(r.Cwd, "${"+PluginData+"}"):
		root = r.values[PluginData]
	case !filepath.IsAbs(dir):
		dir = root + string(filepath.Separator) + dir
	case r.Extended && !strings.HasPrefix(r.Cwd, "${"+PluginRoot+"}"):
		return dir, nil // The user approves this very folder.
	}
	dir, err := within(root, dir)
	if err != nil {
		return "", fmt.Errorf("the working folder `%s` %w", r.Cwd, err)
	}
	return dir, nil
}

// within follows the links in name, and refuses a result outside root.
func within(root, name string) (string, error) {
	resolved, err := realPath(name)
	if err != nil {
		return "", fmt.Errorf("cannot be followed: %w", err)
	}
	if !rootfs.Contains(root, resolved) {
		return "", errors.New("leads outside its root")
	}
	return resolved, nil
}

// realPath resolves links as far as the path exists. It does not clean the path
// first, because "link/.." is not where its spelling says.
func realPath(name string) (string, error) {
	resolved, err := filepath.EvalSymlinks(name)
	if err == nil {
		return filepath.Abs(resolved)
	}
	parent, last := filepath.Split(strings.TrimRight(filepath.ToSlash(name), "/"))
	if !errors.Is(err, fs.ErrNotExist) || last == "" || last == ".." {
		return "", err
	}
	resolved, err = realPath(cmp.Or(parent, "."))
	return filepath.Join(resolved, last), err
}

// address expands the URL. A value in its query stays one parameter's, whatever it holds.
func (r *resolver) address() string {
	if !r.Extended {
		return r.URL
	}
	// A default may have a "?" of its own.
	blanked := Expand(r.URL, func(reference Reference) string { return strings.Repeat(" ", len(reference.String())) })
	query := strings.IndexByte(blanked, '?')
	if query < 0 {
		return r.expand(r.URL)
	}
	return r.expand(r.URL[:query]) + r.expandWith(r.URL[query:], url.QueryEscape)
}

func (r *resolver) endpoint() error {
	expand := r.expand
	if !r.Extended {
		expand = func(literal string) string { return literal }
	}
	r.launch.URL, r.launch.Headers = r.address(), map[string]string{}
	if err := CheckURL(r.launch.URL); err != nil {
		return err
	}
	for name, template := range r.Headers {
		value := expand(template)
		if !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("the header `%s` has a line break or control character in its value", name)
		}
		// An optional token that is absent leaves "" or a bare "Bearer ".
		_, afterScheme, spaced := strings.Cut(value, " ")
		if value == template || value != "" && (!spaced || afterScheme != "") {
			r.launch.Headers[name] = value
		}
	}
	if r.OAuth != nil {
		r.launch.OAuth = *r.OAuth
		r.launch.OAuth.ClientID, r.launch.OAuth.ClientSecret = expand(r.OAuth.ClientID), expand(r.OAuth.ClientSecret)
	}
	return nil
}
