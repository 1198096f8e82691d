package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

type loginFlags struct {
	scopeFlags
	host.LoginOptions
	askSecret, noBrowser bool
	timeout              time.Duration
}

type loginResult struct {
	ID       string `json:"id"`
	LoggedIn bool   `json:"loggedIn"`
}

func (c *cli) mcpLoginCommand() *cobra.Command {
	var flags loginFlags
	cmd := &cobra.Command{
		Use:   "login SERVER",
		Short: "Log in to a remote server with OAuth",
		Long: `Log in with your browser. The page's address is always printed, to open by hand.
Over SSH, pass --callback-port PORT and forward that port with "ssh -L".`,
		Args:              arguments(1, 1),
		ValidArgsFunction: c.completeServers,
		RunE:              c.action(func(cmd *cobra.Command, args []string) error { return c.login(cmd, &flags, args[0]) }),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&flags.noBrowser, "no-browser", false, "only print the address")
	cmd.Flags().StringArrayVar(&flags.Scopes, "scope", nil, "also ask for the OAuth scope `NAME` (repeats)")
	cmd.Flags().StringVar(&flags.ClientID, "client-id", "", "use the preregistered client `ID`")
	cmd.Flags().BoolVar(&flags.askSecret, "client-secret", false, "ask for that client's secret, or read it from stdin")
	cmd.Flags().StringVar(&flags.ClientMetadataURL, "client-metadata", "", "use the client id metadata document at `URL`")
	cmd.Flags().IntVar(&flags.CallbackPort, "callback-port", 0, "wait for the browser at http://localhost:`PORT`/callback")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 5*time.Minute, "give up after this long")
	flags.register(cmd)
	return cmd
}

func (c *cli) login(cmd *cobra.Command, flags *loginFlags, ref string) error {
	server, err := c.app.FindServer("", flags.scope(), ref)
	if err != nil {
		return err
	}
	if server.Transport == mcpconfig.Stdio {
		return fault.WithHint(fmt.Errorf("`%s` is a stdio server, which has no login", server.Name()), "give it a token with `agentpkg mcp set`")
	}
	client, err := server.Client(hostOptions())
	if err != nil {
		return err
	}
	defer client.Close()
	if flags.askSecret {
		if flags.ClientSecret, err = c.readSecret(cmd, "Client secret", false); err != nil {
			return err
		}
	}
	flags.Browse = func(page string) {
		if !flags.noBrowser && openBrowser(page) {
			c.ui.Err.Linef("Log in with your browser. If it does not open, go to:")
		} else {
			c.ui.Err.Linef("Open this page to log in:")
		}
		c.ui.Err.Linef("  %s", page)
	}
	late := fault.WithHint(fmt.Errorf("nobody logged in within %s", flags.timeout), "run `agentpkg mcp login %s` again", text.Command(server.Name()))
	ctx, cancel := context.WithTimeoutCause(cmd.Context(), flags.timeout, late)
	defer cancel()
	if err := client.Login(ctx, flags.LoginOptions); err != nil {
		return err
	}
	if c.json {
		return ui.JSON(c.ui, loginResult{server.ID, true})
	}
	c.ui.Out.Linef("Logged in to `%s`", ui.Bold(server.Name()))
	return nil
}

// openBrowser starts $BROWSER or the desktop's own, and reports whether it could.
func openBrowser(page string) bool {
	var program []string
	switch browser := strings.TrimSpace(os.Getenv("BROWSER")); {
	case browser != "":
		program = []string{browser}
		if _, err := exec.LookPath(browser); err != nil {
			program = strings.Fields(strings.TrimSuffix(browser, " %s"))
		}
	case runtime.GOOS == "darwin":
		program = []string{"open"}
	case runtime.GOOS == "windows":
		program = []string{"rundll32", "url.dll,FileProtocolHandler"}
	case os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "":
		program = []string{"xdg-open"}
	default:
		return false
	}
	return exec.Command(program[0], append(program[1:], page)...).Start() == nil
}

func (c *cli) mcpLogoutCommand() *cobra.Command {
	var flags scopeFlags
	cmd := &cobra.Command{
		Use:               "logout SERVER",
		Short:             "Delete a server's OAuth tokens",
		Args:              arguments(1, 1),
		ValidArgsFunction: c.completeServers,
		RunE: c.action(func(cmd *cobra.Command, args []string) error {
			server, err := c.app.FindServer("", flags.scope(), args[0])
			if err != nil {
				return err
			}
			had, err := server.Logout(cmd.Context())
			switch {
			case err != nil:
				return err
			case c.json:
				return ui.JSON(c.ui, loginResult{server.ID, false})
			case had:
				c.ui.Out.Linef("Logged out of `%s`", ui.Bold(server.Name()))
			default:
				c.ui.Out.Linef("`%s` had no login", ui.Bold(server.Name()))
			}
			return nil
		}),
	}
	flags.register(cmd)
	return cmd
}
