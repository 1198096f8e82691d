package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/internal/builtins"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// Author returns what changes skills for an agent: new ones go to my-skills, and
// deleted ones to the backup folder. Make one for each change, from the last snapshot.
func (a *App) Author(ctx context.Context, agent string, last *registry.Snapshot) (registry.Author, error) {
	if err := a.prepareMySkills(ctx); err != nil {
		return registry.Author{}, err
	}
	config, err := a.RegistryConfig(agent)
	return registry.Author{Snapshot: last.Reload(config), Dir: a.mySkillsDir(), BackupDir: a.Paths.Backup()}, err
}

// preparing keeps this process's own writers from waiting for each other's lock file.
var preparing sync.Mutex

// prepareMySkills makes sure that a skill written to my-skills will load.
func (a *App) prepareMySkills(ctx context.Context) error {
	preparing.Lock()
	defer preparing.Unlock()
	if err := a.Seed(ctx); err != nil {
		return err
	}
	name := filepath.Join(a.userPackage(builtins.MySkills), manifest.File)
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return disk.WriteFile(name, builtins.MySkillsManifest(), 0o644) // The folder was made by hand.
	}
	if _, found := manifest.Parse(data); err == nil && schemas.HasErrors(found) {
		return fault.WithHint(fmt.Errorf("`%s` is not valid, so no skill beside it would load", name), "run `agentpkg doctor` for the fix")
	}
	return err
}

func (a *App) mySkillsDir() string {
	return filepath.Join(a.userPackage(builtins.MySkills), manifest.SkillsDir)
}

// A Starter is a new skill or plugin, for its author to fill in.
type Starter struct {
	Name string
	// Description may be "", for a placeholder.
	Description string
	// Replace allows a folder of that name to be moved to the backup folder.
	// Without it the error is registry.ErrExists.
	Replace bool
}

// Created is a folder that was written.
type Created struct {
	Name string `json:"name"`
	// ID is a skill's.
	ID   string `json:"id,omitempty"`
	Path string `json:"path"`
	// Backup is where the folder that it replaced went.
	Backup string `json:"backup,omitempty"`
}

const starterBody = `
# %s

Write for an agent that knows nothing of this task.

1. Give the steps in order, with exact commands.
2. Say how to tell that it worked.

Put long references and scripts in files beside this one, and name them here.
`

// skillFile returns the starter's SKILL.md.
func (s Starter) skillFile(name string) ([]byte, error) {
	if err := skill.CheckName(name); err != nil {
		return nil, fault.WithHint(fmt.Errorf("the name `%s` %w", name, err), "try `%s`", cmp.Or(skill.Slug(name), "my-skill"))
	}
	doc, err := skill.New(fmt.Sprintf(starterBody, name)).Set("name", name)
	if err == nil {
		doc, err = doc.Set("description", cmp.Or(s.Description, "Say what "+name+" does and when to use it."))
	}
	if err != nil {
		return nil, err
	}
	if found := doc.Check(skill.File, name); len(found) > 0 {
		return nil, fault.WithHint(errors.New(found[0].Message), "%s", found[0].Hint)
	}
	return doc.Bytes(), nil
}

// packageFiles returns a package of the starter's name, with one skill.
func (s Starter) packageFiles(skillName string) (map[string][]byte, error) {
	if !manifest.ValidName(s.Name) {
		return nil, fault.WithHint(fmt.Errorf("`%s` is not a valid plugin name", s.Name),
			"use lower-case Latin letters, digits, hyphens and dots, as in `%s`", cmp.Or(manifest.Slug(s.Name), "my-plugin"))
	}
	content, err := s.skillFile(skillName)
	if err != nil {
		return nil, err
	}
	description := cmp.Or(s.Description, "Say what "+s.Name+" gives an agent.")
	head, err := manifest.Manifest{Name: s.Name, Version: "0.1.0", Description: description}.Marshal()
	return map[string][]byte{manifest.File: head, path.Join(manifest.SkillsDir, skillName, skill.File): content}, err
}

// NewSkill writes a starter into my-skills.
func (a *App) NewSkill(ctx context.Context, starter Starter) (Created, error) {
	content, err := starter.skillFile(starter.Name)
	if err != nil {
		return Created{}, err
	}
	return a.placeSkill(ctx, starter.Name, starter.Replace, writeAll(map[string][]byte{skill.File: content}))
}

// NewSkillPackage writes a starter into a package of its own in the plugins folder.
func (a *App) NewSkillPackage(ctx context.Context, starter Starter) (Created, error) {
	files, err := starter.packageFiles(starter.Name)
	if err != nil {
		return Created{}, err
	}
	created, err := a.installStarter(ctx, starter, files)
	created.ID, created.Path = starter.Name+":"+starter.Name, filepath.Join(created.Path, manifest.SkillsDir, starter.Name)
	return created, err
}

// NewPlugin writes a starter package into a folder of its name in dir, which may
// be the plugins folder.
func (a *App) NewPlugin(ctx context.Context, starter Starter, dir string) (Created, error) {
	files, err := starter.packageFiles(skill.Slug(starter.Name))
	if err != nil {
		return Created{}, err
	}
	if dir == a.Paths.Plugins(paths.User) {
		return a.installStarter(ctx, starter, files)
	}
	return a.place(filepath.Join(dir, starter.Name), dir, starter.Replace, writeAll(files))
}

func (a *App) installStarter(ctx context.Context, starter Starter, files map[string][]byte) (Created, error) {
	dir := a.userPackage(starter.Name)
	if builtins.Reserved(starter.Name) {
		return Created{}, reservedName(starter.Name)
	}
	result, err := a.InstallFiles(ctx, paths.User, starter.Name, files, starter.Replace)
	if _, taken := errors.AsType[*install.TakenError](err); taken {
		err = alreadyExists(dir)
	}
	return Created{Name: starter.Name, Path: dir, Backup: result.Backup}, err
}

func alreadyExists(dir string) error {
	return fault.WithHint(fmt.Errorf("`%s` %w", dir, registry.ErrExists), "pass `--yes` to replace it, after a backup")
}

// placeSkill puts a skill in my-skills. It is staged outside the skills folder,
// where no reader looks.
func (a *App) placeSkill(ctx context.Context, name string, replace bool, fill func(dir string) error) (Created, error) {
	if err := a.prepareMySkills(ctx); err != nil {
		return Created{}, err
	}
	created, err := a.place(filepath.Join(a.mySkillsDir(), name), a.userPackage(builtins.MySkills), replace, fill)
	created.ID = builtins.MySkills + ":" + name
	return created, err
}

// place has fill write a folder inside workDir, and moves it to dir whole.
func (a *App) place(dir, workDir string, replace bool, fill func(dir string) error) (Created, error) {
	created := Created{Name: filepath.Base(dir), Path: dir}
	taken := disk.Exists(dir)
	if taken && !replace {
		return created, alreadyExists(dir)
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return created, err
	}
	work, err := os.MkdirTemp(workDir, ".agentpkg-new-")
	if err != nil {
		return created, err
	}
	defer os.RemoveAll(work)
	staged := filepath.Join(work, created.Name)
	if err := fill(staged); err != nil {
		return created, err
	}
	if err := disk.SyncTree(staged, 0); err != nil {
		return created, err
	}
	if taken {
		if created.Backup, err = disk.MoveAside(dir, a.Paths.Backup()); err != nil {
			return created, err
		}
	}
	// This fails, and replaces nothing, if another process has just made the folder.
	if err := disk.Rename(staged, dir); err != nil {
		return created, err
	}
	return created, disk.SyncDir(filepath.Dir(dir))
}

func writeAll(files map[string][]byte) func(dir string) error {
	return func(dir string) error { return os.CopyFS(dir, filesFS(files)) }
}
