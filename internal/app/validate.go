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
	"slices"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/mcpconfig"
	"github.com/agentpkg/agentpkg/schemas"
)

// Validate checks a package, a skill or a marketplace as it stands, with no
// repairs. The path is a folder, its main file, or an archive. Strict also
// refuses what clients tolerate: warnings, and unknown frontmatter.
func (a *App) Validate(ctx context.Context, name string, strict bool) (Plugin, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return Plugin{}, err
	}
	info, err := os.Stat(name)
	if err != nil {
		return Plugin{}, fault.WithHint(fmt.Errorf("`%s`: %w", name, rootfs.Cause(err)), "give the path of a plugin's folder")
	}
	fetcher := &source.Fetcher{Offline: true}
	defer fetcher.Close()
	var summary manifest.Summary
	switch base := filepath.Base(name); {
	case info.IsDir():
		summary = validateFolder(ctx, fetcher, source.Spec{Kind: source.Folder, Location: name}, rootfs.Dir(name), base, strict)
	case base == manifest.File || base == mcpconfig.File:
		summary = validatePackage(rootfs.Dir(filepath.Dir(name)), strict)
	case base == skill.File:
		summary = validateSkill(rootfs.Dir(filepath.Dir(name)), filepath.Base(filepath.Dir(name)), strict)
	case path.Ext(base) == ".json":
		summary = validateCatalogue(ctx, fetcher, source.Spec{Kind: source.File, Location: name})
	default:
		tree, err := fetcher.Open(ctx, source.Spec{Kind: source.File, Location: name})
		if err != nil {
			return Plugin{}, err
		}
		summary = validateFolder(ctx, fetcher, tree.Spec, tree.FS, tree.Name, strict)
	}
	for i, d := range summary.Diagnostics {
		if strict && d.Severity == schemas.Warning {
			summary.Diagnostics[i].Severity = schemas.Error
		}
	}
	if summary.Status == manifest.OK && schemas.HasErrors(summary.Diagnostics) {
		summary.Status = manifest.Partial
	}
	return NewPlugin(summary, "", name, nil), nil
}

func validateFolder(ctx context.Context, fetcher *source.Fetcher, spec source.Spec, fsys fs.FS, name string, strict bool) manifest.Summary {
	absent := func(file string) bool {
		_, err := fs.Lstat(fsys, file)
		return err != nil
	}
	if absent(manifest.File) {
		if !absent(skill.File) {
			return validateSkill(fsys, name, strict)
		}
		// A vendor's plugin that also lists itself is a plugin, and not a valid one.
		listing, err := convert.Detect(fsys, ".", name)
		if err != nil && !errors.Is(err, convert.ErrNoPlugin) ||
			err == nil && listing.Catalogue && (len(listing.Candidates) > 1 || listing.Candidates[0].Dir != ".") {
			return validateCatalogue(ctx, fetcher, spec)
		}
	}
	return validatePackage(fsys, strict)
}

func validatePackage(fsys fs.FS, strict bool) manifest.Summary {
	if strict {
		return manifest.LoadStrict(fsys).Summary()
	}
	return manifest.Load(fsys).Summary()
}

// verdict summarises something that is not a package, and so stands or falls whole.
func verdict(name string, found ...schemas.Diagnostic) manifest.Summary {
	p := manifest.Package{Manifest: manifest.Manifest{Name: name}, Status: manifest.OK, Diagnostics: found}
	if schemas.HasErrors(found) {
		p.Status = manifest.Failed
	}
	return p.Summary()
}

func validateSkill(fsys fs.FS, folder string, strict bool) manifest.Summary {
	data, err := rootfs.ReadFile(fsys, ".", skill.File, limits.SkillFile)
	if err != nil {
		return verdict(folder, skill.Diagnose(skill.File, rootfs.Cause(err)))
	}
	document, err := skill.Parse(data)
	if err != nil {
		return verdict(folder, skill.Diagnose(skill.File, err))
	}
	found := document.Check(skill.File, folder)
	if strict {
		found = append(found, document.UnknownFields(skill.File)...)
	}
	summary := verdict(folder, found...)
	if summary.Status == manifest.OK {
		summary.Skills = []string{folder}
	}
	return summary
}

// validateCatalogue checks that every entry can be offered, and every local one converted.
func validateCatalogue(ctx context.Context, fetcher *source.Fetcher, spec source.Spec) manifest.Summary {
	offer, err := install.Browse(ctx, fetcher, spec)
	if err != nil {
		return verdict(spec.Name(), schemas.Diagnostic{Severity: schemas.Error, Code: convert.CodeCatalogue, Message: err.Error(), Hint: fault.Hint(err)})
	}
	summary := verdict(cmp.Or(offer.Name, spec.Name()), offer.Diagnostics...)
	local := slices.DeleteFunc(slices.Clone(offer.Candidates), func(c convert.Candidate) bool { return c.Remote != nil })
	for _, plan := range offer.Plan(ctx, local, "") {
		if plan.Err != nil {
			summary.Diagnostics = append(summary.Diagnostics, schemas.Diagnostic{
				Severity: schemas.Error, Code: convert.CodeCatalogue, Message: fmt.Sprintf("entry `%s`: %v", plan.Name, plan.Err), Hint: fault.Hint(plan.Err),
			})
		}
	}
	return summary
}
