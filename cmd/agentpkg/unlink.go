package main

import (
	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
)

func (c *cli) unlinkCommand() *cobra.Command {
	return c.clientsCommand(&cobra.Command{
		Use:   "unlink [CLIENT...]",
		Short: "Take out of your agents all that link put there",
		Long: `Take out of your agents all that link put there, and leave their files as they were.
With no argument, unlink every linked client. Your plugins stay installed.`,
	}, c.unlink)
}

func (c *cli) unlink(cmd *cobra.Command, options app.LinkOptions) error {
	gone, linked, err := c.app.Unlink(cmd.Context(), options)
	if err != nil {
		return err
	}
	verb := "Unlinked"
	if options.DryRun {
		verb = "Would unlink"
	}
	switch {
	case c.json:
	case len(gone)+linked.Changes == 0:
		c.ui.Out.Linef("Nothing to unlink")
	default:
		c.ui.Out.Linef("%s %s", verb, ui.Bold(text.Count(len(gone), "client")))
		for _, name := range gone {
			c.ui.Out.Linef(" %s %s", ui.Red("-"), ui.Bold(name))
		}
		c.printEdited(linked, options.DryRun)
	}
	for _, leak := range c.app.StillSeenBy(gone, linked) {
		c.ui.Warnf("%s", leak)
	}
	linked.Clients = linked.Clients[:0] // Those that stay linked are not this command's.
	return finishLinks(c, linked, struct {
		Unlinked []string `json:"unlinked"`
		app.Linked
	}{ui.Array(gone), linked})
}
