package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/builtins"
	"github.com/agentpkg/agentpkg/internal/credential"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/schemas"
)

// AddServer writes a package of one server, named for its key, as the user typed
// it. Whatever looks like a credential is stored as a secret instead; the names
// of those variables are returned.
func (a *App) AddServer(ctx context.Context, scope paths.Scope, server mcpconfig.Server, replace bool) (install.Result, []string, error) {
	name := server.Key
	if builtins.Reserved(name) {
		return install.Result{}, nil, reservedName(name)
	}
	d := draft{Server: server, secrets: map[string]string{}}
	if server.Transport == mcpconfig.Stdio {
		d.process(a.Paths.WorkDir)
	} else {
		d.endpoint()
	}
	files, err := d.files()
	if err != nil {
		return install.Result{}, nil, err
	}
	result, err := a.InstallFiles(ctx, scope, name, files, replace)
	if err != nil || len(d.secrets) == 0 {
		return result, nil, err
	}
	settable, err := a.FindSettable(scope, name+"/"+name)
	names := slices.Sorted(maps.Keys(d.secrets))
	for _, variable := range names {
		if err == nil {
			err = settable.Store(context.WithoutCancel(ctx), variable, d.secrets[variable])
		}
	}
	return result, names, err
}

// A draft is a server on its way into a package.
type draft struct {
	mcpconfig.Server
	secrets map[string]string
}

// hide returns a value as it goes into the package: a reference, if the value or
// the name that it is given under looks like a credential's.
func (d *draft) hide(name, value string) string {
	if value == "" || len(mcpconfig.References(value)) > 0 || !credential.Named(name) && !credential.Shaped(value) {
		return value
	}
	variable := strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(manifest.Slug(name)))
	if !mcpconfig.IsVariableName(variable) {
		variable = "SECRET"
	}
	for base, n := variable, 2; d.secrets[variable] != ""; n++ {
		variable = fmt.Sprintf("%s_%d", base, n)
	}
	d.secrets[variable] = value
	return "${" + variable + "}"
}

// hideHeader keeps the scheme, so that a new token can be set without it.
func (d *draft) hideHeader(name, value string) string {
	scheme, token, _ := strings.Cut(value, " ")
	if token != "" && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		return scheme + " " + d.hide("TOKEN", strings.TrimSpace(token))
	}
	lower := strings.ToLower(name)
	suggestsSecret := strings.Contains(lower, "auth") || strings.Contains(lower, "token") || strings.Contains(lower, "secret")
	if suggestsSecret && !credential.Named(name) {
		name += "-secret"
	}
	return d.hide(name, value)
}

// hideQuery is told to decode for a server's own URL, where each start escapes the values again.
func (d *draft) hideQuery(address string, decode bool) string {
	base, query, found := strings.Cut(address, "?")
	if !found {
		return address
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if strings.Contains(value, "#") {
			continue
		}
		if decoded, err := url.QueryUnescape(value); err == nil && decode {
			value = decoded
		}
		if hidden := d.hide(name, value); hidden != value {
			pairs[i] = name + "=" + hidden
		}
	}
	return base + "?" + strings.Join(pairs, "&")
}

func (d *draft) endpoint() {
	d.URL, d.Headers = d.hideQuery(d.URL, true), maps.Clone(d.Headers)
	for _, name := range slices.Sorted(maps.Keys(d.Headers)) {
		d.Headers[name] = d.hideHeader(name, d.Headers[name])
	}
}

func (d *draft) process(workDir string) {
	// The server will start in its package, not where these paths were typed.
	anchor := func(word string, isCommand bool) string {
		slashed := filepath.ToSlash(word)
		first, _, hasFolder := strings.Cut(slashed, "/")
		info, err := os.Stat(filepath.Join(workDir, word))
		exists := err == nil && (hasFolder || !isCommand && !info.IsDir() && filepath.Ext(word) != "")
		if !filepath.IsAbs(word) && (first == "." || first == ".." || exists) {
			return filepath.Join(workDir, word)
		}
		return word
	}
	d.Command, d.Env = anchor(d.Command, true), maps.Clone(d.Env)
	for _, name := range slices.Sorted(maps.Keys(d.Env)) {
		d.Env[name] = d.hide(name, d.Env[name])
	}
	typed := append([]string{""}, d.Args...)
	d.Args = nil
	for i, arg := range typed[1:] {
		name, value, assigns := strings.Cut(arg, "=")
		header, content, isHeader := strings.Cut(arg, ":")
		switch flag := typed[i]; {
		case isHeader && (flag == "--header" || flag == "-H"):
			arg = header + ": " + d.hideHeader(header, strings.TrimSpace(content))
		case strings.HasPrefix(arg, "http") && !credential.Shaped(arg):
			arg = d.hideQuery(arg, false)
		case assigns && (strings.HasPrefix(name, "-") || mcpconfig.IsVariableName(name)) && !credential.Shaped(arg) && strings.Trim(value, "=") != "":
			arg = name + "=" + d.hide(name, value)
		case strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && !strings.HasPrefix(flag, "--no-") && !strings.HasPrefix(arg, "-"):
			arg = d.hide(flag, anchor(arg, false))
		default:
			arg = d.hide("", anchor(arg, false))
		}
		d.Args = append(d.Args, arg)
	}
}

// files returns the package. The server goes into mcp.json if any client can run
// it from there, and otherwise into the extension.
func (d *draft) files() (map[string][]byte, error) {
	d.Extended = true
	if d.Transport != mcpconfig.Stdio && len(mcpconfig.References(strings.SplitN(d.URL, "?", 2)[0])) == 0 {
		if err := mcpconfig.CheckURL(d.URL); err != nil {
			return nil, fault.WithHint(err, "give `https://host/path`, or `http://` for `localhost`; a command goes after `--`")
		}
	}
	needs := d.Needs(nil)
	d.Extended = len(needs) > 0 || filepath.IsAbs(d.Command) || strings.Contains(strings.Join(d.Args, " "), "${"+mcpconfig.ProjectDir)
	if found, failed := schemas.FirstError(d.Check(filesFS(nil))); failed {
		return nil, fault.WithHint(errors.New(found.Message), "%s", found.Hint)
	}
	plugin, err := manifest.Manifest{Name: d.Key, Description: "The " + d.Key + " MCP server"}.Marshal()
	files := map[string][]byte{manifest.File: plugin}
	if err != nil {
		return nil, err
	}
	if !d.Extended {
		files[mcpconfig.File], err = mcpconfig.Marshal([]mcpconfig.Server{d.Server})
		return files, err
	}
	extension := mcpconfig.Extension{Servers: []mcpconfig.Server{d.Server}}
	for _, name := range slices.Sorted(maps.Keys(d.secrets)) {
		extension.Variables = append(extension.Variables, mcpconfig.Variable{Name: name, Secret: true})
	}
	if files[mcpconfig.ExtensionFile], err = extension.Marshal(); err != nil || d.Transport == mcpconfig.Stdio || len(mcpconfig.References(d.URL)) > 0 {
		return files, err
	}
	// Other clients get the server without the headers that need a value.
	portable := d.Server
	portable.Headers = maps.Clone(d.Headers)
	maps.DeleteFunc(portable.Headers, func(_, value string) bool { return len(mcpconfig.References(value)) > 0 })
	files[mcpconfig.File], err = mcpconfig.Marshal([]mcpconfig.Server{portable})
	return files, err
}
