package convert

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/limits"
	"github.com/agentpkg/agentpkg/internal/rootfs"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/schemas"
)

// A planner works out one package. Its first failure is kept in err, after which
// its steps may do anything harmless.
type planner struct {
	*tree
	Candidate
	vendor
	// root is the plugin's link-free folder in the source.
	root   string
	chosen choice

	// moves maps paths from the root to their place in the package, or to "" for
	// those that are left out. The longest match counts.
	moves map[string]string
	// mounts are copied after the root: what moves, and what lies outside it.
	mounts []mount
	// files holds the package by path. What is there before the copying starts
	// takes the place of the source's file.
	files map[string]*File
	// sources maps each file and folder of the package to the one it was made from.
	sources map[string]string
	// skillNames holds the folded names of the package's skills.
	skillNames map[string]bool
	// reachesOut marks each SKILL.md of the package that has a "../" in it.
	reachesOut map[string]bool
	// onlyMounts leaves the rest of the root behind.
	onlyMounts bool
	// summary is the description of a plugin that is one skill.
	summary string
	// inSkillsDir holds the names in the source's skills/, by their folded form.
	inSkillsDir map[string][]string
	// globSteps counts the names that patterns have been tried on.
	globSteps int64
	// bytesRead bounds what links to one large file can cost.
	bytesRead int64
	// serverBytes and serverValues add up the MCP files, which become one.
	serverBytes, serverValues int64
	// held counts the bytes of repaired files.
	held int
	// remaking guards the planner once Plan has returned.
	remaking sync.Mutex

	inputs      map[string]bool
	origin      Origin
	diagnostics []schemas.Diagnostic
}

// Plan lists the files of the package for a local or fetched candidate. It is
// safe to call concurrently.
//
// The package is named as, if that is given. Otherwise a native package keeps the
// name in its manifest, and any other takes the candidate's: that is the name that
// the user typed, and several entries may share one manifest.
func Plan(fsys fs.FS, c Candidate, as string) (*Package, error) {
	if as != "" && !manifest.ValidName(as) {
		return nil, fault.WithHint(fmt.Errorf("`%s` is not a valid plugin name", as), "use lower-case letters, digits, `-` and `.`, as in `%s`", pluginName(as))
	}
	p, err := newPlanner(fsys, c)
	if err != nil {
		return nil, err
	}
	var m manifest.Manifest
	if p.layout == Native {
		m = p.planNative(as)
	} else {
		m = p.planConverted(as)
	}
	files := p.finishFiles()
	if p.err != nil {
		return nil, p.err
	}
	return &Package{
		Name: m.Name, Version: m.Version, Layout: p.layout, Files: files, Inputs: slices.Sorted(maps.Keys(p.inputs)),
		Diagnostics: schemas.Abridge(p.diagnostics), Holds: p.origin.Holds(),
	}, nil
}

// newPlanner finds the candidate's root and manifest.
func newPlanner(fsys fs.FS, c Candidate) (*planner, error) {
	switch {
	case c.Unavailable != "":
		return nil, fmt.Errorf("`%s` cannot be installed: %s", c.Name, c.Unavailable)
	case c.Remote != nil:
		return nil, fmt.Errorf("`%s` lies in another source, which must be fetched first", c.Name)
	}
	t := newTree(fsys)
	c, err := t.settle(c)
	if err != nil {
		return nil, err
	}
	t.eager = true
	p := plannerAt(t, c)
	p.chosen = t.chooseManifest(p.root)
	if p.chosen.file == "" {
		p.chosen.layout = t.impliedLayout(p.root, c.entry)
	}
	p.vendor = vendorOf(p.chosen.layout)
	p.origin = Origin{Version: originVersion, Layout: p.layout}
	if p.chosen.err != nil {
		p.fail(&ManifestError{[]schemas.Diagnostic{unreadable(schemas.CodeJSONSyntax, p.chosen.file, p.chosen.err)}})
	}
	return p, p.err
}

func plannerAt(t *tree, c Candidate) *planner {
	return &planner{
		tree: t, Candidate: c, root: c.Dir, moves: map[string]string{}, files: map[string]*File{},
		sources: map[string]string{}, skillNames: map[string]bool{}, reachesOut: map[string]bool{}, inputs: map[string]bool{},
	}
}

// settle makes the candidate's Dir the link-free root of its plugin. A fetched
// entry may have named a file, or a repository in which the plugin lies deeper.
func (t *tree) settle(c Candidate) (Candidate, error) {
	dir, info, err := rootfs.Resolve(t.FS, ".", c.Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return c, fmt.Errorf("%w: `%s` is not in the source", ErrNoPlugin, c.Dir)
	case err != nil:
		return c, fmt.Errorf("`%s`: %w", c.Dir, rootfs.Cause(err))
	case !info.IsDir():
		dir = path.Dir(dir)
	}
	if _, err := t.list(dir); err != nil {
		return c, err
	}
	c.Dir = dir
	if !c.fetched {
		return c, nil
	}
	if c.entry != nil {
		c.entry = &entry{fields: c.entry.fields, layout: c.entry.layout}
	}
	c.Dir = t.rootOf(dir)
	if t.guessLayout(c.Dir) != "" || c.entry != nil && declaresParts(c.entry.fields) {
		return c, nil
	}
	listing, err := t.detectFolder(c.Dir, c.Name)
	if err != nil {
		return c, cmp.Or(t.err, err)
	}
	local := slices.DeleteFunc(listing.Candidates, func(inner Candidate) bool { return inner.Dir == "" })
	i := slices.IndexFunc(local, func(inner Candidate) bool { return inner.Name == c.Name })
	if i < 0 && len(local) != 1 {
		// As its client would, take what the folder itself holds.
		if len(t.looseSkills(c.Dir)) == 0 && !t.hasClaudeParts(c.Dir) {
			return c, fault.WithHint(fmt.Errorf("%w: its source holds no plugin named `%s`", ErrNoPlugin, c.Name), "install from that source itself, and pick there")
		}
		return c, nil
	}
	inner := local[max(i, 0)]
	c.Dir = inner.Dir
	if inner.entry != nil {
		c.entry, c.fetched = inner.entry, false
	}
	return c, nil
}

func (p *planner) planNative(as string) manifest.Manifest {
	data, _ := p.readFrom(p.root, manifest.File, limits.JSONFile)
	m, found := manifest.Parse(data)
	if schemas.HasErrors(found) {
		p.fail(&ManifestError{found})
		return m
	}
	if as != "" && as != m.Name {
		m.Name = as
		p.files[manifest.File] = &File{data: renamed(data, as)}
	} else if p.entry != nil && as == "" && p.Name != m.Name {
		p.info(CodeManifestIgnored, manifest.File, "the marketplace lists this plugin as `%s`, and it keeps its own name, `%s`", p.Name, m.Name)
	}
	p.refuseEmptySubmodule(manifest.SkillsDir)
	p.origin = p.nativeOrigin(m)
	if _, converted := ReadOrigin(m); !converted {
		p.reportOtherManifests()
	}
	p.copyTree()
	return m
}

func (p *planner) planConverted(as string) manifest.Manifest {
	p.refuseEmptySubmodule(".")
	p.setAsideReserved()
	p.origin.Manifest = p.placeOf(p.chosen.file)
	skills := p.selectSkills()
	p.placeSkills(skills)
	if !p.onlyMounts {
		p.convertCommands()
		p.findComponents()
		p.reportOtherManifests()
	}
	p.copyTree()
	p.repairReferences()
	if !p.onlyMounts {
		p.convertServers()
	}
	return p.writeManifest(as)
}

// readSource is readFrom for a file in a link-free folder.
func (p *planner) readSource(file string, limit limits.Limit) ([]byte, error) {
	return p.readFrom(path.Dir(file), path.Base(file), limit)
}

// readFrom returns a file, and notes that the output depends on it.
func (p *planner) readFrom(dir, name string, limit limits.Limit) ([]byte, error) {
	if p.err != nil {
		return nil, p.err
	}
	src, _, err := rootfs.Resolve(p.tree, dir, name)
	if err != nil {
		p.note(err)
		return nil, rootfs.Cause(err)
	}
	data, err := rootfs.ReadFile(p.tree, path.Dir(src), path.Base(src), limit)
	switch {
	case err == nil:
		p.inputs[src], p.bytesRead = true, p.bytesRead+int64(len(data))
		if err := limits.PluginBytes.Check(p.bytesRead); err != nil {
			p.fail(fmt.Errorf("the plugin is %w", err))
		}
	case !errors.Is(err, limits.ErrExceeded) && !errors.Is(err, rootfs.ErrNotRegular):
		p.fail(err)
	}
	return data, rootfs.Cause(err)
}

func (p *planner) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *planner) report(severity schemas.Severity, code schemas.Code, file string, line int, message string) {
	p.diagnostics = append(p.diagnostics, schemas.Diagnostic{Severity: severity, Code: code, Path: file, Line: line, Message: schemas.Excerpt(message)})
}

func (p *planner) warn(code schemas.Code, file, format string, args ...any) {
	p.report(schemas.Warning, code, file, 0, fmt.Sprintf(format, args...))
}

func (p *planner) info(code schemas.Code, file, format string, args ...any) {
	p.report(schemas.Info, code, file, 0, fmt.Sprintf(format, args...))
}
