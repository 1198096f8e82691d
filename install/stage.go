package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/jsondoc"
	"github.com/agentpkg/agentpkg/internal/text"
	"github.com/agentpkg/agentpkg/manifest"
	"github.com/agentpkg/agentpkg/schemas"
)

func (t *transaction) stageOne(ctx context.Context, plan *Plan, c *change) {
	if err := t.stage(ctx, plan, c); err != nil {
		c.fail(Failed, err)
		// Give the space back now: the others may need it.
		_ = os.RemoveAll(filepath.Join(t.work, newDir, c.Name))
	}
}

func (t *transaction) stage(ctx context.Context, plan *Plan, c *change) error {
	plan.leaveOutDestination(t.realDir())
	plan.checkedOut = t.locked != nil && plan.isUnpinnedLocal()
	installed := t.Path(plan.Name)
	if !disk.Exists(installed) {
		c.Outcome = Installed
		_, err := t.write(ctx, plan, c)
		return err
	}
	if plan.IfAbsent {
		c.Outcome = Skipped
		return nil
	}
	old, err := readReceipt[receiptFile](installed)
	if old == nil && plan.isEmbedded() && !errors.Is(err, jsondoc.ErrNewer) && !isLink(installed) {
		// The program's own package can be mended without a receipt: whatever differs counts as an edit.
		old, err = &receiptFile{receiptHead: receiptHead{Receipt: *plan.receipt}}, nil
	}
	if err != nil {
		return err
	}
	if old != nil && plan.continues(&old.Receipt) {
		return t.stageUpdate(ctx, plan, old, c)
	}
	// What a lockfile put there, the lockfile may replace.
	lockfileOwns := plan.fromLockfile && old != nil && old.Locked
	if !t.Replace && !lockfileOwns {
		taken := &TakenError{}
		if old != nil {
			taken.By = &old.Receipt
		}
		return taken
	}
	c.seen, c.unseen = outlineOf(installed)
	c.Outcome, c.backUp = Replaced, c.holdsWork(installed, old)
	_, err = t.write(ctx, plan, c)
	return err
}

// holdsWork reports whether a package holds anything that its source cannot give
// back. When that cannot be told, it does.
func (c *change) holdsWork(dir string, receipt *receiptFile) bool {
	if receipt == nil || c.unseen != nil {
		return true
	}
	edits, err := c.seen.edits(dir, receipt.Files)
	return err != nil || len(edits.Changed)+len(edits.Added) > 0
}

func (t *transaction) stageUpdate(ctx context.Context, plan *Plan, old *receiptFile, c *change) error {
	installed := t.Path(plan.Name)
	next, err := plan.render(ctx, "")
	if err != nil {
		return err
	}
	if err := t.issueReceipt(plan, next, c); err != nil {
		return err
	}
	c.seen, c.unseen = outlineOf(installed)
	local, err := c.seen.scan(installed, old.Files, next.files)
	if err = cmp.Or(c.unseen, err); err != nil {
		return err
	}
	m := mergeFiles(old.Files, local, next.files, max(t.Edits, plan.edits))
	c.Skills = changesBetween(old.Files.bySkill(), next.files.bySkill())
	c.Conflicts = m.conflicts
	if len(m.conflicts) > 0 {
		c.Receipt = &old.Receipt
		c.fail(Conflict, fault.WithHint(fmt.Errorf("both you and upstream changed %s, so it was left as it is", text.Literals(m.conflicts, "and")),
			"pass `--force` to take upstream's; yours will be backed up"))
		return nil
	}
	c.Kept, c.Restored = m.kept, slices.Sorted(slices.Values(slices.Concat(m.restored, m.discarded)))
	if maps.Equal(old.Files, next.files) && len(c.Restored) == 0 {
		c.Outcome, c.seen = Current, nil // No file of it will be replaced.
		return t.stageRepin(old, c)
	}

	c.Outcome, c.backUp = Updated, len(m.discarded) > 0
	staged, err := t.write(ctx, plan, c)
	if err != nil {
		return err
	}
	if !maps.Equal(staged.files, next.files) {
		return fault.WithHint(errors.New("its source changed while it was being read"), "run the command again")
	}
	before := manifest.LoadDir(installed)
	c.OldVersion, c.Servers = before.Manifest.Version, changesBetween(serversByKey(before), serversByKey(staged.loaded))
	if t.DryRun {
		return nil
	}
	c.files += len(m.kept)
	if err := m.carry(installed, staged.dir, local, next.files); err != nil {
		return err
	}
	return carryFolders(c.seen, staged.dir, old.Files, next.files)
}

// stageRepin records a new pin for the same files, so that the next check is quick.
func (t *transaction) stageRepin(old *receiptFile, c *change) error {
	if r := c.Receipt; r.equal(old.Origin) && r.Digest == old.Digest && r.Locked == old.Locked && r.Root == old.Root {
		return nil
	}
	name, err := t.place(pinsDir, c.Name)
	if err != nil {
		return err
	}
	c.action, c.files = repin, 1
	return c.Receipt.write(name, old.Files)
}

// A staging is a package in the work folder.
type staging struct {
	*rendering
	dir    string
	loaded *manifest.Package
}

// write stages the plan's package with its receipt, and proves that it loads.
func (t *transaction) write(ctx context.Context, plan *Plan, c *change) (*staging, error) {
	dir, err := t.place(newDir, plan.Name)
	if err != nil {
		return nil, err
	}
	staged, err := plan.stage(ctx, dir)
	if err != nil {
		return nil, err
	}
	reached("written")
	if !t.DryRun {
		t.ahead.Wrote(t.work, len(staged.files))
	}
	summary := staged.loaded.Summary()
	c.Summary, c.action, c.files = &summary, swapIn, len(staged.files)
	if err := t.issueReceipt(plan, staged.rendering, c); err != nil || c.Receipt == nil {
		return staged, err
	}
	name := filepath.Join(dir, ReceiptFile)
	if isLink(filepath.Dir(name)) {
		return nil, fmt.Errorf("`%s` is a link, but must be a folder", manifest.Namespace)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return nil, err
	}
	return staged, c.Receipt.write(name, staged.files)
}

// stage writes the package into a new folder, and loads it from there.
func (p *Plan) stage(ctx context.Context, dir string) (*staging, error) {
	rendered, err := p.render(ctx, dir)
	if err != nil {
		return nil, err
	}
	loaded := manifest.LoadDir(dir)
	if loaded.Status == manifest.Failed {
		first, _ := schemas.FirstError(loaded.Diagnostics)
		return nil, fault.WithHint(errors.New(first.String()), "%s", first.Hint)
	}
	return &staging{rendered, dir, loaded}, nil
}

// issueReceipt completes the plan's receipt, and says what the lockfile is to hold.
func (t *transaction) issueReceipt(plan *Plan, rendered *rendering, c *change) error {
	if plan.digest != "" && plan.digest != rendered.digest {
		return fault.WithHint(fmt.Errorf("its source files have the digest %s, but the lockfile says %s", rendered.digest, plan.digest),
			"the source or the lockfile has been altered; if you trust the source as it is now, run `agentpkg update --project %s`", plan.Name)
	}
	c.Receipt, c.checked = plan.receiptFor(rendered), true
	if t.locked == nil {
		return nil
	}
	if c.Receipt != nil {
		c.entry = newLockEntry(c.Receipt, t.project())
		c.Receipt.Locked = c.entry != nil
	}
	current, listed := t.locked.Plugins[plan.Name]
	switch {
	case plan.digest != "": // A restore never changes a pin, nor even how one is spelt.
	case c.entry == nil:
		c.relock = listed
	default:
		c.relock = !c.entry.equal(current)
	}
	return nil
}

func (p *Plan) receiptFor(rendered *rendering) *Receipt {
	if p.receipt == nil {
		return nil
	}
	receipt := *p.receipt
	receipt.Digest, receipt.Notes = rendered.digest, rendered.notes
	return &receipt
}
