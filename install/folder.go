package install

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/convert"
	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/schemas"
)

// tidyFolder deals with what only a working folder holds. It says what was left
// out because git ignores it, and drops droppings and a project's own files.
func (p *Plan) tidyFolder(tree *source.Tree, dir string) {
	p.leaveOut(func(name string) bool {
		name = strings.TrimPrefix(name, dir+"/")
		return isDropping(name) || name == "agentpkg.lock" || strings.HasPrefix(name, ".agentpkg/")
	})
	for _, name := range tree.Omitted(dir) {
		p.converted.Diagnostics = append(p.converted.Diagnostics, schemas.Diagnostic{
			Severity: schemas.Warning, Code: CodeGitIgnored, Path: strings.TrimPrefix(name, dir+"/"),
			Message: "was left out, because git ignores it",
		})
	}
}

func (p *Plan) leaveOut(unwanted func(sourcePath string) bool) {
	p.converted.Files = slices.DeleteFunc(p.converted.Files, func(f convert.File) bool { return f.From != "" && unwanted(f.From) })
	p.converted.Inputs = slices.DeleteFunc(p.converted.Inputs, unwanted)
}

// leaveOutDestination keeps a plugin that is written to somewhere inside its own
// folder from containing itself, and so changing every time. It takes a realPath.
func (p *Plan) leaveOutDestination(destination string) {
	if p.folder == "" || !rootfs.Contains(p.folder, destination) {
		return
	}
	if inside, err := filepath.Rel(p.folder, destination); err == nil && !rootfs.Contains(inside, p.receipt.Root) {
		p.leaveOut(func(name string) bool { return rootfs.Contains(inside, name) })
	}
}

// realPath returns a path without links, or "" when nothing is there.
func realPath(name string) string {
	resolved, _ := rootfs.RealPath(name)
	return resolved
}
