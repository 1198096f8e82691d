package gitwire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/agentpkg/agentpkg/install/source/internal/gitconf"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/text"
)

// timeToType is how long ssh may wait for a passphrase or for a host key to be accepted.
const timeToType = 3 * time.Minute

// NewSSH returns the repository at an ssh URL. It runs the ssh that git would
// run, so the user's agent, keys and ~/.ssh/config apply.
func NewSSH(config *gitconf.Config, address URL, stall time.Duration) *Remote {
	interactive := term.IsTerminal(int(os.Stdin.Fd()))
	transport := processTransport(config.Env, sshCommand(config, address, interactive), address.Hostname(), stall,
		"check the address, and that `git ls-remote` can read it; a public repository also has an https URL")
	if interactive {
		transport.greeting += timeToType
	}
	return &Remote{transport: transport}
}

// NewProgram returns a local repository as the git program serves it.
func NewProgram(env gitconf.Env, dir string, stall time.Duration) *Remote {
	argv := []string{"git", "-c", "uploadpack.allowFilter=true", "upload-pack", "--", dir}
	return &Remote{transport: processTransport(env, argv, "git", stall, "a repository in this format needs a recent git program")}
}

func sshCommand(config *gitconf.Config, address URL, interactive bool) []string {
	argv := []string{cmp.Or(config.Env.Get("GIT_SSH"), "ssh")}
	program := argv[0]
	if line := strings.TrimSpace(cmp.Or(config.Env.Get("GIT_SSH_COMMAND"), config.Get("core", "sshcommand"))); line != "" {
		argv = strings.Fields(line)
		program = strings.Trim(argv[0], `"'`)
		if strings.ContainsAny(line, "|&;<>()$`\\\"'*?[#~") || strings.Contains(program, "=") {
			argv = []string{"sh", "-c", line + ` "$@"`, line}
		}
	}
	program = strings.TrimSuffix(strings.ToLower(path.Base(strings.ReplaceAll(program, `\`, "/"))), ".exe")
	portFlag := "-p"
	switch cmp.Or(config.Env.Get("GIT_SSH_VARIANT"), config.Get("ssh", "variant"), program) {
	case "ssh":
		argv = append(argv, "-o", "SendEnv=GIT_PROTOCOL")
		if !interactive {
			argv = append(argv, "-o", "BatchMode=yes")
		}
	case "plink", "putty", "tortoiseplink":
		argv, portFlag = append(argv, "-batch"), "-P"
	}
	if port := address.Port(); port != "" {
		argv = append(argv, portFlag, port)
	}
	repository := address.Path
	if strings.HasPrefix(repository, "/~") {
		repository = repository[1:]
	}
	return append(argv, strings.NewReplacer("[", "", "]", "").Replace(address.Destination()),
		"git-upload-pack '"+strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(repository)+"'")
}

func processTransport(env gitconf.Env, argv []string, host string, stall time.Duration, hint string) *streamTransport {
	env = append(slices.Clone(env), "GIT_PROTOCOL=version=2")
	dial := func(context.Context) (connection, error) {
		// The process outlives one request; Close ends it.
		command, err := env.Command(context.Background(), argv[0], argv[1:]...)
		if err != nil {
			return nil, fault.WithHint(err, "%s", hint)
		}
		p := &process{command: command, hint: hint}
		command.Stderr = &p.complaints
		if p.WriteCloser, err = command.StdinPipe(); err != nil {
			return nil, err
		}
		if p.output, err = command.StdoutPipe(); err != nil {
			return nil, err
		}
		if err := command.Start(); err != nil {
			return nil, err
		}
		return p, nil
	}
	return &streamTransport{dial: dial, host: host, greeting: stall, stall: stall}
}

type process struct {
	io.WriteCloser
	output     io.ReadCloser
	command    *exec.Cmd
	complaints head
	hint       string
	closing    sync.Once
}

func (p *process) Read(data []byte) (int, error) { return p.output.Read(data) }

// Close gives the process a moment to say why it failed, or to end by itself.
func (p *process) Close() error {
	p.closing.Do(func() {
		_, _ = p.WriteCloser.Close(), p.output.Close()
		defer time.AfterFunc(time.Second, func() { _ = p.command.Process.Kill() }).Stop()
		_ = p.command.Wait()
	})
	return nil
}

func (p *process) explain(err error) error {
	complaints := text.OneLine(string(p.complaints))
	if complaints == "" || !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return fault.WithHint(fmt.Errorf("%s failed: %q", path.Base(p.command.Args[0]), complaints), "%s", p.hint)
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 2<<10-len(*h))]...)
	return len(p), nil
}
