package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/internal/ui"
)

func (c *cli) skillsImportCommand() *cobra.Command {
	var yes, dryRun bool
	command := &cobra.Command{
		Use:   "import [DIR...]",
		Short: "Copy skills from another tool's folder into my-skills",
		Long: `Copy skills into my-skills, from the named folders or else from ~/.claude/skills and
the project's .claude/skills. The originals are not changed. Skills that agentpkg
reads where they are, such as those in ~/.agents/skills, are skipped.`,
		RunE: c.action(func(cmd *cobra.Command, dirs []string) error {
			imports, err := c.app.FindImports(dirs)
			if err != nil {
				return err
			}
			failures := c.app.ImportAll(cmd.Context(), imports, yes, dryRun)
			for i, failure := range failures {
				if err := cmd.Context().Err(); err != nil {
					return err
				}
				write := func(replace bool) error { return c.app.Import(cmd.Context(), &imports[i], replace, dryRun) }
				failures[i] = c.replaceAfter(cmd, failure, yes, write)
			}
			if c.json {
				failures = append(failures, printList(c, "skills", imports))
			} else {
				c.printImports(imports, dryRun)
			}
			return errors.Join(failures...)
		}),
	}
	replaceFlags(command, &yes)
	command.Flags().BoolVar(&dryRun, "dry-run", false, "say what would happen, and change nothing")
	return command
}

func (c *cli) printImports(imports []app.Import, dryRun bool) {
	if len(imports) == 0 {
		c.ui.Out.Linef("Found no skills to import")
		return
	}
	verb, count := "Imported", 0
	if dryRun {
		verb = "Would import"
	}
	for _, one := range imports {
		if one.State == app.Imported {
			count++
		}
	}
	c.ui.Out.Linef("%s %s into `my-skills`", verb, text.Count(count, "skill"))
	for _, one := range imports {
		switch one.State {
		case app.Imported:
			c.ui.Out.Linef(" %s %s %s", ui.Green("+"), ui.Bold(one.Name), ui.Dim("from "+one.From))
			c.printBackup(one.Created)
			for _, d := range one.Diagnostics {
				c.ui.Err.Diagnostic("   ", d)
			}
		case app.ImportSkipped:
			c.ui.Out.Linef("   skipped %s: %s", one.From, one.Reason)
		case app.ImportFailed:
		}
	}
}
