package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/mcpconfig/host"
)

func (c *cli) mcpRunCommand() *cobra.Command {
	var (
		flags scopeFlags
		agent string
	)
	cmd := &cobra.Command{
		Use:   "run SERVER",
		Short: "Present an approved server on stdio, for an agent to launch",
		Long: `Present any approved server on stdio, with its environment, secrets and login.
A stdio server takes this process's place. A remote one is relayed, as is one
with tools that are switched off.`,
		Args:              arguments(1, 1),
		ValidArgsFunction: c.completeServers,
		RunE: c.action(func(cmd *cobra.Command, args []string) (err error) {
			flags.project = flags.project || c.projectDir != ""
			server, err := c.app.FindServer(agent, flags.scope(), args[0])
			if err != nil {
				return err
			}
			client, err := server.Client(hostOptions())
			if err != nil {
				return err
			}
			if server.Transport == mcpconfig.Stdio && !client.Server().Filtered() {
				return client.Exec()
			}
			err = client.Relay(cmd.Context(), host.Relay{In: os.Stdin, Out: os.Stdout, Stderr: os.Stderr, Advise: server.Advise})
			if cmd.Context().Err() != nil {
				return nil // A signal is how clients stop a server.
			}
			return server.Advise(err)
		}),
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&agent, "agent", "", "apply the switches of the agent profile `NAME`")
	c.launchFlags(cmd)
	return cmd
}
