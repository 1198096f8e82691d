package main

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agentpkg/agentpkg/internal/app"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/ui"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
)

func (c *cli) newCommand() *cobra.Command {
	return group(&cobra.Command{Use: "new", Short: "Start a skill or a plugin"}, c.newSkillCommand(), c.newPluginCommand())
}

func (c *cli) newSkillCommand() *cobra.Command {
	var ownPackage bool
	command := c.starterCommand(&cobra.Command{Use: "skill NAME", Short: "Start a skill in my-skills"},
		func(ctx context.Context, starter app.Starter) (app.Created, error) {
			if ownPackage {
				return c.app.NewSkillPackage(ctx, starter)
			}
			return c.app.NewSkill(ctx, starter)
		})
	command.Flags().BoolVar(&ownPackage, "package", false, "give it a package of its own in the plugins folder")
	return command
}

func (c *cli) newPluginCommand() *cobra.Command {
	var dir string
	command := c.starterCommand(&cobra.Command{Use: "plugin NAME", Short: "Start a plugin in a new folder"},
		func(ctx context.Context, starter app.Starter) (app.Created, error) {
			if dir == "" && c.pluginsDir != "" {
				dir = c.app.Paths.Plugins(paths.User)
			}
			parent, err := filepath.Abs(cmp.Or(dir, "."))
			if err != nil {
				return app.Created{}, err
			}
			return c.app.NewPlugin(ctx, starter, parent)
		})
	command.Flags().StringVar(&dir, "dir", "", "make the folder in `DIR` (default: that of --plugins-dir, or here)")
	return command
}

func (c *cli) starterCommand(command *cobra.Command, create func(context.Context, app.Starter) (app.Created, error)) *cobra.Command {
	var description string
	var yes bool
	command.Flags().StringVar(&description, "description", "", "say what it does and when to use it")
	replaceFlags(command, &yes)
	command.Args = arguments(1, 1)
	command.RunE = c.action(func(cmd *cobra.Command, args []string) error {
		var created app.Created
		write := func(replace bool) (err error) {
			created, err = create(cmd.Context(), app.Starter{Name: args[0], Description: description, Replace: replace})
			return err
		}
		if err := c.replaceAfter(cmd, write(yes), yes, write); err != nil {
			return err
		}
		if c.json {
			return ui.JSON(c.ui, created)
		}
		c.ui.Out.Linef("Created `%s` in %s", ui.Bold(cmp.Or(created.ID, created.Name)), created.Path)
		c.printBackup(created)
		if created.ID != "" {
			c.ui.Hintf("write its instructions in `%s`", filepath.Join(created.Path, skill.File))
		} else if filepath.Dir(created.Path) != c.app.Paths.Plugins(paths.User) {
			c.ui.Hintf("fill it in, then run `agentpkg validate` and `agentpkg install` on that folder")
		}
		return nil
	})
	return command
}

func replaceFlags(command *cobra.Command, yes *bool) {
	command.Flags().BoolVarP(yes, "yes", "y", false, "replace what has the name, after a backup")
	command.Flags().BoolVar(yes, "force", false, "the same as --yes")
}

// replaceAfter tries a write that gave err again, with leave to replace once that is given.
func (c *cli) replaceAfter(cmd *cobra.Command, err error, yes bool, write func(replace bool) error) error {
	if yes || !errors.Is(err, registry.ErrExists) {
		return err
	}
	if err := c.confirm(cmd, err, "Replace it, after a backup?"); err != nil {
		return err
	}
	return write(true)
}

func (c *cli) printBackup(created app.Created) {
	if created.Backup != "" {
		c.ui.Out.Linef("   what it replaced is in %s", created.Backup)
	}
}
