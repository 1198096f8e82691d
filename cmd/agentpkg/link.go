package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/link"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/schemas"
)

func (c *cli) linkCommand() *cobra.Command {
	cmd := c.clientsCommand(&cobra.Command{
		Use:   "link [CLIENT...]",
		Short: "Make what is installed appear in your agents",
		Long: `Make skills, approved servers and the rest appear in your agents, and keep them in step
from then on. With no argument, link every client that is found on this machine.
The clients are ` + text.Literals(clientNames(), "and") + `.`,
		Example: `  agentpkg link
  agentpkg link claude codex --project
  agentpkg link gemini --serve`,
	}, func(cmd *cobra.Command, options app.LinkOptions) error {
		// A client that is named gets what the flags say; the others stay as they are.
		if serve, _ := cmd.Flags().GetBool("serve"); cmd.Flags().Changed("serve") || len(options.Clients) > 0 {
			options.Serve = &serve
		}
		if copies, _ := cmd.Flags().GetBool("copy"); cmd.Flags().Changed("copy") {
			options.Copy = &copies
		}
		return c.link(cmd.Context(), options)
	})
	cmd.Flags().Bool("serve", false, "give the clients one MCP server, agentpkg serve, in place of plugins")
	cmd.Flags().Bool("copy", false, "make copies, even where symbolic links work")
	return cmd
}

func clientNames() []string {
	var names []string
	for _, client := range link.Clients {
		names = append(names, client.Name)
	}
	return names
}

// clientsCommand gives link and unlink their arguments and flags.
func (c *cli) clientsCommand(cmd *cobra.Command, do func(*cobra.Command, app.LinkOptions) error) *cobra.Command {
	var flags writeFlags
	cmd.Flags().BoolVar(&flags.project, "project", false, "use this project's plugins and its clients' folders, not your own")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "say what would happen, and change nothing")
	cmd.ValidArgsFunction = cobra.FixedCompletions(clientNames(), cobra.ShellCompDirectiveNoFileComp)
	cmd.RunE = c.action(func(cmd *cobra.Command, args []string) error {
		options := app.LinkOptions{Scope: flags.scope(), DryRun: flags.dryRun}
		for _, name := range args {
			client := link.Find(name)
			if client == nil {
				return fault.WithHint(usagef("unknown client `%s`", name), "%s", text.DidYouMean(name, clientNames(), "the clients are "+text.Literals(clientNames(), "and")))
			}
			options.Clients = append(options.Clients, client)
		}
		return do(cmd, options)
	})
	return cmd
}

func (c *cli) link(ctx context.Context, options app.LinkOptions) error {
	linked, err := c.app.Link(ctx, options)
	if err != nil {
		return err
	}
	if !c.json {
		c.printLinked(linked, options.DryRun)
	}
	for _, report := range linked.Clients {
		for _, d := range report.Diagnostics {
			if d.Severity != schemas.Info {
				c.ui.Err.Diagnostic("", report.Alone(d))
			}
		}
	}
	if options.Scope == paths.Project {
		if snapshot, err := c.app.Registry(""); err == nil {
			c.noteHeldBack(snapshot)
		}
	}
	return finishLinks(c, linked, linked)
}

// finishLinks prints what had to be left alone and the JSON result, and fails if anything did.
func finishLinks[T any](c *cli, linked app.Linked, result T) error {
	for _, d := range linked.Diagnostics {
		c.ui.Err.Diagnostic("", d)
	}
	if c.json {
		if err := ui.JSON(c.ui, result); err != nil {
			return err
		}
	}
	if linked.Failed() {
		return errReported
	}
	return nil
}

func (c *cli) printLinked(linked app.Linked, dryRun bool) {
	count, mark := ui.Bold(text.Count(len(linked.Clients), "client")), ui.Green("+")
	switch {
	case linked.Changes == 0:
		c.ui.Out.Linef("Nothing to change for %s", count)
		mark = ui.Dim("=")
	case dryRun:
		c.ui.Out.Linef("Would link %s", count)
	default:
		c.ui.Out.Linef("Linked %s", count)
	}
	var hints []string
	for _, report := range linked.Clients {
		c.ui.Out.Linef(" %s %s %s: %s", mark, ui.Bold(report.Name), ui.Dim("("+report.Title+")"), gets(report))
		for _, d := range report.Diagnostics {
			if d.Severity != schemas.Info {
				continue
			}
			if c.ui.Out.Linef("     %s", ui.Dim(d.Message)); d.Hint != "" && !slices.Contains(hints, d.Hint) {
				hints = append(hints, d.Hint)
			}
		}
	}
	c.printEdited(linked, dryRun)
	for _, hint := range hints {
		c.ui.Hintf("%s", hint)
	}
}

func (c *cli) printEdited(linked app.Linked, dryRun bool) {
	verb := "Edited"
	if dryRun {
		verb = "Would edit"
	}
	for _, file := range linked.Edited {
		c.ui.Out.Linef("%s `%s`", verb, file)
	}
}

func gets(report link.Report) string {
	if report.Serve {
		return "everything, through `agentpkg serve`"
	}
	parts := []string{text.Count(len(report.Skills), "skill"), text.Count(len(report.Servers), "server")}
	for _, kind := range slices.Sorted(maps.Keys(report.Parts)) {
		parts = append(parts, text.Count(report.Parts[kind], kind.Noun()))
	}
	return strings.Join(parts, ", ")
}

// changesClients holds the commands after which a linked client may need something else.
var changesClients = []string{
	"install", "update", "remove", "repair", "enable", "disable", "approve", "trust",
	"mcp add", "mcp set", "mcp login", "mcp logout", "new skill", "new plugin", "skills import",
}

// keepLinksInStep runs even after a failure or an interrupt, since part of a batch
// may have been done. The command's own work stands whatever happens here.
func (c *cli) keepLinksInStep(cmd *cobra.Command) {
	dryRun, _ := cmd.Flags().GetBool("dry-run") // False where there is no such flag.
	listing, _ := cmd.Flags().GetBool("list")
	if dryRun || listing || !slices.Contains(changesClients, strings.TrimPrefix(cmd.CommandPath(), "agentpkg ")) {
		return
	}
	left, err := c.app.SyncLinks(context.WithoutCancel(cmd.Context()))
	if err != nil {
		c.ui.Warnf("linked clients were not updated: %s", err)
		c.ui.Hintf("correct that, and run `agentpkg link`")
	}
	for _, d := range left {
		d.Severity = schemas.Warning
		c.ui.Err.Diagnostic("", d)
	}
}

// offerToLink follows an install while no client is linked. It asks only once.
func (c *cli) offerToLink(cmd *cobra.Command, r report) error {
	project, flag := "", ""
	if r.scope == paths.Project {
		project, flag = c.app.Paths.Project, " --project"
	}
	if r.dryRun || len(withOutcome(r.results, install.Installed)) == 0 {
		return nil
	}
	s, err := c.app.State()
	if err != nil || len(s.LinksIn(project)) > 0 || slices.ContainsFunc(s.LinksIn(""), func(l state.Link) bool { return l.Serve }) {
		return nil
	}
	if !s.LinkOffered && c.ui.Interactive() && !c.json && !cmd.Flags().Changed("yes") {
		if linked, err := c.askToLink(cmd.Context(), r.scope); linked || err != nil {
			return err
		}
	}
	c.ui.Hintf("run `agentpkg link%s` to use your plugins in your agents", flag)
	return nil
}

func (c *cli) askToLink(ctx context.Context, scope paths.Scope) (agreed bool, err error) {
	var titles []string
	for _, client := range c.app.FoundClients() {
		titles = append(titles, client.Title)
	}
	if len(titles) == 0 {
		return false, nil
	}
	if agreed, err = c.ui.Confirm(ctx, "Link your plugins into %s?", strings.Join(titles, ", ")); err != nil {
		return false, err
	}
	if err := c.app.UpdateState(ctx, func(s *state.State) error { s.LinkOffered = true; return nil }); err != nil || !agreed {
		return false, err
	}
	return true, c.link(ctx, app.LinkOptions{Scope: scope})
}
