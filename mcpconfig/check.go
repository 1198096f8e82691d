package mcpconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/agentpkg/agentpkg/internal/credential"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/schemas"
)

// The codes for the rules of section 7.2.1 that a schema cannot state.
const (
	CodeCommand     schemas.Code = "server-command"
	CodeCwd         schemas.Code = "server-cwd"
	CodeEnv         schemas.Code = "server-env"
	CodeURL         schemas.Code = "server-url"
	CodeHeader      schemas.Code = "server-header"
	CodePlaceholder schemas.Code = "server-placeholder"
	CodeCredential  schemas.Code = "server-credential"
)

// Check applies the rules on commands, working folders, URLs and headers to a
// server that was not read from a file. Any Error makes the server invalid.
func (s Server) Check(root fs.FS) []schemas.Diagnostic {
	file := File
	if s.Extended {
		file = ExtensionFile
	}
	return s.diagnose(root, file, func(...string) int { return 0 })
}

// A checker gathers the findings about one server.
type checker struct {
	Server
	root   fs.FS
	file   string
	lineOf func(place ...string) int
	found  []schemas.Diagnostic
}

func (s Server) diagnose(root fs.FS, file string, lineOf func(place ...string) int) []schemas.Diagnostic {
	c := checker{Server: s, root: root, file: file, lineOf: lineOf}
	switch s.Transport {
	case Stdio:
		c.command()
		c.cwd()
		c.env()
	case StreamableHTTP, SSE:
		c.url()
		c.headers()
	default:
		c.report(schemas.Error, schemas.CodeInvalidValue, fmt.Sprintf("`%s` is not a transport", s.Transport), "set `type` to `stdio`, `streamable-http` or `sse`", "type")
	}
	return c.found
}

func (c *checker) report(severity schemas.Severity, code schemas.Code, message, hint string, field ...string) {
	c.found = append(c.found, schemas.Diagnostic{
		Severity: severity, Code: code, Path: c.file, Line: c.lineOf(append([]string{"mcpServers", c.Key}, field...)...),
		Message: fmt.Sprintf("server `%s`: %s", c.Key, message), Hint: hint,
	})
}

// isTemplate reports whether a value is only known at launch, where it is checked.
func (c *checker) isTemplate(value string) bool { return c.Extended && len(References(value)) > 0 }

func (c *checker) command() {
	const bundled = "use a bare name such as `node`, or `./` and a path inside the plugin"
	refuse := func(rule, hint string) {
		c.report(schemas.Error, CodeCommand, fmt.Sprintf("the command `%s` %s", c.Command, rule), hint, "command")
	}
	switch command := c.Command; {
	case command == "" || strings.ContainsAny(command, "\x00\r\n"):
		refuse("is not the name of a program", bundled)
	case strings.HasPrefix(command, "./"):
		_, _, err := rootfs.Resolve(c.root, ".", strings.ReplaceAll(command, `\`, "/"))
		switch {
		case errors.Is(err, rootfs.ErrEscapes), errors.Is(err, rootfs.ErrLinkLoop):
			refuse(rootfs.Cause(err).Error(), bundled)
		case err != nil && strings.ContainsAny(command, " \t"):
			refuse("is a command line, not one program", "move the arguments to `args`")
		case err != nil && !c.isTemplate(command):
			// On Windows the file may have an extension, and a build may yet make it.
			c.report(schemas.Warning, CodeCommand, fmt.Sprintf("the command `%s` is not in the package", command), "add the file, or correct the path", "command")
		}
	case c.Extended:
		// The user approves the very command, so it may be absolute or a template.
	case strings.Contains(command, "${"):
		refuse("holds a placeholder, which is never expanded there", bundled)
	case strings.ContainsAny(command, " \t|&;<>`"):
		refuse("is a command line, not one program", "move the arguments to `args`")
	case strings.ContainsAny(command, `/\:`) || command == "." || command == "..":
		refuse("is a path that does not start with `./`", bundled)
	}
}

func (c *checker) cwd() {
	cwd := strings.ReplaceAll(c.Cwd, `\`, "/")
	escapes := false
	if rest, ok := strings.CutPrefix(cwd, "${"+PluginData+"}"); ok {
		// Links in the data folder can only be judged at launch.
		inside := path.Clean("./" + rest)
		escapes = inside == ".." || strings.HasPrefix(inside, "../")
	} else if rest, ok := strings.CutPrefix(cwd, "${"+PluginRoot+"}"); ok || strings.HasPrefix(cwd, "./") {
		_, _, err := rootfs.Resolve(c.root, ".", "./"+rest)
		escapes = errors.Is(err, rootfs.ErrEscapes) || errors.Is(err, rootfs.ErrLinkLoop)
	}
	if escapes {
		c.report(schemas.Error, CodeCwd, fmt.Sprintf("the working folder `%s` leads outside its root", c.Cwd), "name a folder inside the plugin or its data folder", "cwd")
	}
}

func (c *checker) env() {
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || name == PluginRoot || name == PluginData {
			c.report(schemas.Error, CodeEnv, fmt.Sprintf("`%s` cannot be set in `env`", name), "rename or remove it", "env", name)
		}
		c.literal(name, c.Env[name], "env", name)
	}
	for _, arg := range c.Args {
		c.literal("", arg, "args")
	}
}

func (c *checker) url() {
	if c.isTemplate(c.URL) {
		return
	}
	if err := CheckURL(c.URL); err != nil {
		c.report(schemas.Error, CodeURL, err.Error(), "use `https://host/path`, or `http://` for `localhost`", "url")
		return
	}
	c.literal("", c.URL, "url")
}

// CheckURL applies the rules for a server's URL. The error does not repeat the
// URL, which may hold a secret.
func CheckURL(raw string) error {
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(raw, " "):
		return errors.New("the URL is not an absolute HTTP or HTTPS URL")
	case u.User != nil:
		return errors.New("the URL holds a user name or password")
	case strings.Contains(raw, "#"):
		return errors.New("the URL has a fragment")
	case u.Scheme == "http" && !IsLoopback(u.Hostname()):
		return fmt.Errorf("the URL uses HTTP, but `%s` is not loopback", u.Hostname())
	}
	return nil
}

// IsLoopback reports whether host is exactly localhost, or a loopback address.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func (c *checker) headers() {
	seen := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Headers)) {
		refuse := func(rule, hint string) {
			c.report(schemas.Error, CodeHeader, fmt.Sprintf("the header `%s` %s", name, rule), hint, "headers", name)
		}
		switch twin, repeated := seen[strings.ToLower(name)]; {
		case !httpguts.ValidHeaderFieldName(name):
			refuse("does not have a valid name", "use letters, digits and `-`")
		case !httpguts.ValidHeaderFieldValue(c.Headers[name]):
			refuse("has a line break or control character in its value", "remove that character")
		case repeated:
			refuse("repeats `"+twin+"`", "keep one; header names ignore case")
		default:
			c.literal(name, c.Headers[name], "headers", name)
		}
		seen[strings.ToLower(name)] = name
	}
}

// literal warns about a portable value that will not do what its author meant.
func (c *checker) literal(name, value string, field ...string) {
	if c.Extended {
		return
	}
	const hint = "declare the server in `" + ExtensionFile + "`, where the user supplies the value"
	references := References(value)
	for _, r := range references {
		if c.Transport != Stdio || r.HasDefault || r.Name != PluginRoot && r.Name != PluginData {
			c.report(schemas.Warning, CodePlaceholder, fmt.Sprintf("`%s` in `%s` is passed on as it stands, not expanded", r, field[0]), hint, field...)
		}
	}
	if len(references) == 0 && credential.Given(name, value) {
		c.report(schemas.Warning, CodeCredential, fmt.Sprintf("`%s` looks like a credential, and everyone who has the package can read it", name), hint, field...)
	}
}
