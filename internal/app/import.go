package app

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/parallel"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// ImportState says what became of an Import.
type ImportState string

// The states.
const (
	Imported      ImportState = "imported"
	ImportSkipped ImportState = "skipped"
	ImportFailed  ImportState = "failed"
)

// An Import is one skill found in another tool's folder.
type Import struct {
	Created
	From string `json:"from"`
	// State is "" until Import has been called.
	State  ImportState `json:"state"`
	Reason string      `json:"reason,omitempty"`
	// Diagnostics say what was repaired or left out.
	Diagnostics []schemas.Diagnostic `json:"diagnostics"`

	// boundary is the folder that links must stay in, or "" when they are the user's own.
	boundary string
	// err says why the skill cannot be imported.
	err error
}

// FindImports lists the skills in the named folders, or else in the user's and
// the project's .claude/skills.
func (a *App) FindImports(dirs []string) ([]Import, error) {
	s, err := a.State()
	if err != nil {
		return nil, err
	}
	own := filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(a.Paths.UserHome, ".claude")), "skills")
	for _, dir := range dirs {
		if _, err := os.Stat(dir); err != nil {
			return nil, fault.WithHint(fmt.Errorf("`%s`: %w", dir, rootfs.Cause(err)), "name a skill's folder, or a folder of them")
		}
	}
	boundaries := map[string]string{own: ""}
	if len(dirs) == 0 {
		dirs = []string{own}
		if project := filepath.Join(a.Paths.Project, ".claude", "skills"); a.Paths.Project != "" && project != own {
			dirs = append(dirs, project)
			if !s.Trusts(a.Paths.ScopeKey(paths.Project)) {
				boundaries[project] = a.Paths.Project
			}
		}
	}
	var imports []Import
	for _, dir := range dirs {
		if dir, err = filepath.Abs(dir); err != nil {
			return nil, err
		}
		boundary, known := boundaries[dir]
		if !known {
			boundary = untrustedCheckout(s, dir)
		}
		for _, from := range skillFolders(dir) {
			imports = append(imports, Import{
				Created: Created{Name: skill.Slug(filepath.Base(from))}, From: from, Diagnostics: []schemas.Diagnostic{}, boundary: boundary,
			})
		}
	}
	return imports, a.sift(imports)
}

// untrustedCheckout returns the repository that dir is in, unless the user trusts
// it. A link there may be a stranger's, and must not bring in the user's files.
func untrustedCheckout(s *state.State, dir string) string {
	seen, err := paths.Discover(os.Getenv, dir, "")
	isCheckout := err == nil && seen.Project != "" && disk.Exists(filepath.Join(seen.Project, ".git"))
	if !isCheckout || s.Trusts(seen.ScopeKey(paths.Project)) {
		return ""
	}
	return seen.Project
}

func skillFolders(dir string) []string {
	if filepath.Base(dir) == skill.File {
		return []string{filepath.Dir(dir)}
	}
	if disk.Exists(filepath.Join(dir, skill.File)) {
		return []string{dir}
	}
	var folders []string
	for _, found := range registry.Load(registry.Config{Roots: []registry.Root{{Kind: registry.LooseSkills, Dir: dir}}}).Skills() {
		folders = append(folders, found.Dir)
	}
	return folders
}

// sift marks the imports that are not to be copied.
func (a *App) sift(imports []Import) error {
	snapshot, err := a.Registry("")
	inPlace := map[string]string{}
	for _, s := range slices.Concat(snapshot.Skills(), snapshot.HeldBack()) {
		if dir, err := rootfs.RealPath(s.Dir); err == nil {
			inPlace[dir] = "it is read in place, as `" + s.ID + "`"
		}
	}
	home, _ := rootfs.RealPath(a.Paths.Home)
	firstOfName := map[string]string{}
	for i := range imports {
		one := &imports[i]
		dir, _ := rootfs.RealPath(one.From) // Copying says what is wrong with it.
		switch first := firstOfName[one.Name]; {
		case inPlace[dir] != "":
			one.Reason = inPlace[dir]
		case home != "" && rootfs.Contains(home, dir) && !rootfs.Contains(filepath.Join(home, filepath.Base(a.Paths.Backup())), dir):
			one.Reason = "agentpkg keeps it already"
		case !disk.Exists(filepath.Join(dir, skill.File)):
			one.Reason = "it is switched off"
		case one.Name == "":
			one.err = fault.WithHint(errors.New("its folder's name has no letter or digit"), "rename the folder")
		case first != "":
			one.err = fault.WithHint(fmt.Errorf("`%s` has the same name", first), "rename one of the folders")
		default:
			firstOfName[one.Name], inPlace[dir] = one.From, "it is the same folder as `"+one.From+"`"
		}
	}
	return err
}

// ImportAll is Import for each, several at once since they mostly wait for the disk.
func (a *App) ImportAll(ctx context.Context, imports []Import, replace, dryRun bool) []error {
	const writers = 8
	errs := make([]error, len(imports))
	parallel.Limited(writers, len(imports), func(i int) {
		if errs[i] = context.Cause(ctx); errs[i] == nil {
			errs[i] = a.Import(ctx, &imports[i], replace, dryRun)
		}
	})
	return errs
}

// Import copies one skill into my-skills, with the repairs that a package needs,
// and records the outcome in it. The original is never changed. Without replace,
// a different skill of that name gives registry.ErrExists.
func (a *App) Import(ctx context.Context, one *Import, replace, dryRun bool) error {
	if one.State == "" && one.Reason != "" {
		one.State = ImportSkipped
		return nil
	}
	one.State, one.Reason = Imported, ""
	err := one.err
	if err == nil {
		err = a.copyImport(ctx, one, replace, dryRun)
	}
	if err != nil {
		one.State, one.Reason = ImportFailed, err.Error()
		return fmt.Errorf("importing `%s`: %w", one.From, err)
	}
	return nil
}

func (a *App) copyImport(ctx context.Context, one *Import, replace, dryRun bool) error {
	tree := importTree{boundary: one.boundary, files: map[string]string{}}
	if err := tree.add(one.From, ".", nil); err != nil {
		return err
	}
	source := tree.files[skill.File]
	if source == "" {
		return fault.WithHint(errors.New("its SKILL.md is not a file that can be copied"), "if it is a link out of a repository, run `agentpkg trust` there")
	}
	data, err := rootfs.ReadPath(source, limits.SkillFile)
	if err != nil {
		return rootfs.Cause(err)
	}
	repaired, notes, err := convert.RepairSkill(one.Name, data)
	if err != nil {
		return err
	}
	one.Diagnostics = append(append(one.Diagnostics[:0], notes...), tree.leftOut...)
	delete(tree.files, skill.File)

	target := filepath.Join(a.mySkillsDir(), one.Name)
	if present, err := os.ReadFile(filepath.Join(target, skill.File)); err == nil && bytes.Equal(present, repaired) && tree.isIn(target) {
		one.State, one.Reason, one.Diagnostics = ImportSkipped, "it is already imported", one.Diagnostics[:0]
		return nil
	}
	if dryRun {
		if disk.Exists(target) && !replace {
			return alreadyExists(target)
		}
		return nil
	}
	one.Created, err = a.placeSkill(ctx, one.Name, replace, func(dir string) error {
		return errors.Join(writeAll(map[string][]byte{skill.File: repaired})(dir), tree.copyTo(dir))
	})
	return err
}
