package main

import (
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// releaseVersion is set by the linker in a release build.
var releaseVersion string

// version is the release, or else what `go install` or `go build` recorded.
func version() string {
	if releaseVersion != "" {
		return releaseVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "devel"
}

func (c *cli) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := group(&cobra.Command{
		Use:           "agentpkg",
		Short:         "Install any agent plugin once, and use it in every agent",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	})
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print the result as JSON")
	root.PersistentFlags().StringVar(&c.pluginsDir, "plugins-dir", "", "use `DIR` as the plugins folder")
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}

	section("Plugins", c.installCommand(), c.updateCommand(), c.removeCommand(), c.listCommand(), c.showCommand(),
		c.searchCommand(), c.marketplaceCommand(), c.doctorCommand(), c.repairCommand())

	section("Skills", c.skillsCommand(), c.enableCommand(), c.disableCommand(), c.trustCommand())

	section("Servers", c.approveCommand(), c.mcpCommand(), c.serveCommand())

	section("Agents", c.linkCommand(), c.unlinkCommand())

	section("Authoring", c.newCommand(), c.validateCommand(), c.convertCommand())

	return root
}
