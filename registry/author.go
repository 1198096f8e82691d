package registry

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/manifest/skill"
	"github.com/agentpkg/agentpkg/schemas"
)

// The reasons for which an Author refuses.
var (
	ErrExists  = errors.New("already exists")
	ErrChanged = errors.New("has changed since it was loaded")
	ErrBuiltIn = errors.New("is built in")
)

// An Author changes skills on an agent's behalf. No change can give a skill more
// power than it had: a new skill attaches only read-only tools, and of an existing
// one's frontmatter only the description can change. Each change is atomic, and
// shows in the next snapshot.
type Author struct {
	// Snapshot resolves names.
	Snapshot *Snapshot
	// Dir is where new skills go: a package's skills folder, or a loose root.
	Dir string
	// ReadOnlyTools is what a new skill may attach. Nil means DefaultReadOnlyTools.
	ReadOnlyTools []string
	// BackupDir receives deleted skills. When it is "", they are gone for good.
	BackupDir string
}

// DefaultReadOnlyTools returns the common names of tools that change nothing.
func DefaultReadOnlyTools() []string {
	return []string{
		"Read", "Glob", "Grep", "LS", "WebSearch", "WebFetch",
		"read_file", "web_search", "web_fetch", "find_skills", "load_skill", "read_skill_file",
	}
}

// A Draft is a new skill. The Body has no frontmatter.
type Draft struct {
	Name, Description, Body string
	Tools, Triggers         []string
}

// A Change is what an Author did.
type Change struct {
	// Dir is the skill's folder, and Revision the hash for its next change.
	Dir, Revision string
	// DroppedTools holds what a Draft asked for that is not read-only.
	DroppedTools []string
	// Backup is where a deleted skill went.
	Backup string
}

// Create writes a new skill, stamped with "author: agent" in its metadata.
func (a Author) Create(ctx context.Context, draft Draft) (Change, error) {
	if err := skill.CheckName(draft.Name); err != nil {
		return Change{}, fault.WithHint(fmt.Errorf("the name `%s` %w", draft.Name, err), "use lower-case letters, digits and hyphens")
	}
	if a.Dir == "" {
		return Change{}, errors.New("there is no folder for new skills")
	}
	change, allowed := Change{Dir: filepath.Join(a.Dir, draft.Name)}, a.ReadOnlyTools
	if allowed == nil {
		allowed = DefaultReadOnlyTools()
	}
	var tools []string
	for _, tool := range draft.Tools {
		if slices.Contains(allowed, tool) {
			tools = append(tools, tool)
		} else {
			change.DroppedTools = append(change.DroppedTools, tool)
		}
	}
	data, err := draft.render(tools)
	if err != nil {
		return Change{}, err
	}
	unlock, err := lockSkill(ctx, change.Dir)
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	if err := os.Mkdir(change.Dir, 0o777); errors.Is(err, fs.ErrExist) {
		return Change{}, fault.WithHint(fmt.Errorf("the skill `%s` %w", draft.Name, ErrExists), "load it and patch it, or choose another name")
	} else if err != nil {
		return Change{}, err
	}
	if err := disk.WriteFile(filepath.Join(change.Dir, skill.File), data, 0o644); err != nil {
		_ = os.Remove(change.Dir) // It is empty, and would block a second try.
		return Change{}, err
	}
	change.Revision = revisionOf(data)
	return change, nil
}

func (d Draft) render(tools []string) ([]byte, error) {
	if err := checkBody(d.Body); err != nil {
		return nil, err
	}
	doc, err := skill.New("\n"+strings.Trim(d.Body, "\r\n")+"\n").Set("name", d.Name)
	if err == nil {
		doc, err = doc.Set("description", strings.TrimSpace(d.Description))
	}
	if err == nil && len(tools) > 0 {
		doc, err = doc.Set("allowed-tools", strings.Join(tools, " "))
	}
	if err == nil {
		doc, err = doc.SetMetadata("author", "agent")
	}
	if err == nil && len(d.Triggers) > 0 {
		doc, err = doc.SetMetadata("triggers", strings.Join(d.Triggers, "; "))
	}
	if err != nil {
		return nil, err
	}
	return doc.Bytes(), refusal(checkStrictly(d.Name, doc.Bytes()))
}

func checkBody(body string) error {
	if strings.TrimSpace(body) == "" {
		return fault.WithHint(errors.New("the body is empty"), "give the skill's instructions")
	}
	if doc, _, err := skill.ParseLenient([]byte(strings.TrimSpace(body))); err == nil && (doc.Has("name") || doc.Has("description")) {
		return fault.WithHint(errors.New("the body starts with frontmatter"), "give only the instructions, and the description apart from them")
	}
	return nil
}

// refusal returns the first error among the diagnostics of a text about to be written.
func refusal(diagnostics []schemas.Diagnostic) error {
	if d, failed := schemas.FirstError(diagnostics); failed {
		return fault.WithHint(errors.New("the skill would be invalid: "+d.Message), "%s", d.Hint)
	}
	return nil
}

// lockSkill keeps out other processes' changes to a skill, and to its neighbours.
func lockSkill(ctx context.Context, dir string) (unlock func(), err error) {
	return disk.Lock(ctx, filepath.Join(filepath.Dir(disk.Resolved(dir)), ".agentpkg-author.lock"))
}

// Patch replaces one passage, which must occur in the body exactly once. Every
// other byte of the file is kept.
func (a Author) Patch(ctx context.Context, ref, revision, passage, replacement string) (Change, error) {
	return a.revise(ctx, ref, revision, func(f *skillText) error { return f.patch(passage, replacement) })
}

// Rewrite replaces the description, the body or both; "" keeps what is there.
func (a Author) Rewrite(ctx context.Context, ref, revision, description, body string) (Change, error) {
	return a.revise(ctx, ref, revision, func(f *skillText) error { return f.rewrite(strings.TrimSpace(description), body) })
}

func (a Author) revise(ctx context.Context, ref, revision string, edit func(*skillText) error) (Change, error) {
	target, err := a.Snapshot.Use(ref, Reader)
	switch {
	case err != nil:
		return Change{}, err
	case target.Plugin != nil && target.Plugin.Embedded:
		return Change{}, fault.WithHint(fmt.Errorf("`%s` %w, and not on disk", target.ID, ErrBuiltIn), "create a skill of the same name, which shadows it")
	case target.source.Off:
		return Change{}, target.unavailable(target.Reason, "ask the user to switch it on")
	case revision == "":
		return Change{}, fault.WithHint(errors.New("a change needs the skill's revision"), "load the skill, and pass the revision that comes with it")
	}
	data, unlock, err := hold(ctx, target, revision)
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	file, err := splitText(data)
	if err == nil {
		err = edit(file)
	}
	if err == nil {
		data, err = file.bytes()
	}
	if err == nil {
		err = refusal(target.reread(data, a.Snapshot.config.Platform).Diagnostics)
	}
	if err == nil {
		err = disk.WriteFile(child(target.Dir, skill.File), data, 0o644)
	}
	if err != nil {
		return Change{}, err
	}
	return Change{Dir: target.Dir, Revision: revisionOf(data)}, nil
}

// hold locks a skill and returns its text, which must have the revision if one is given.
func hold(ctx context.Context, target *Skill, revision string) (data []byte, unlock func(), err error) {
	changed := fault.WithHint(fmt.Errorf("`%s` %w", target.ID, ErrChanged), "load it again, and make the change to what it says now")
	if _, err := os.Stat(target.Dir); err != nil {
		return nil, nil, changed
	}
	if unlock, err = lockSkill(ctx, target.Dir); err != nil {
		return nil, nil, err
	}
	data, err = target.read()
	if revision != "" && (err != nil || revision != revisionOf(data)) {
		unlock()
		return nil, nil, changed
	}
	return data, unlock, nil
}

// Delete removes a skill's folder, or the link that stands for it. A revision is
// checked if it is given.
func (a Author) Delete(ctx context.Context, ref, revision string) (Change, error) {
	target, err := a.Snapshot.Resolve(ref)
	if err != nil {
		return Change{}, err
	}
	if target.Root.BuiltIn || target.Plugin != nil && target.Plugin.Embedded {
		return Change{}, fault.WithHint(fmt.Errorf("`%s` %w, and cannot be deleted", target.ID, ErrBuiltIn), "the user can run `agentpkg disable %s`", target.ID)
	}
	_, unlock, err := hold(ctx, target, revision)
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	change := Change{Dir: target.Dir}
	if a.BackupDir == "" {
		return change, disk.RemoveTree(target.Dir)
	}
	change.Backup, err = disk.MoveAside(target.Dir, a.BackupDir)
	return change, err
}
