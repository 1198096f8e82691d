package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentpkg/agentpkg/internal/cachefile"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/link"
	"github.com/agentpkg/agentpkg/internal/link/ledger"
	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/stamp"
	"github.com/agentpkg/agentpkg/internal/state"
	"github.com/agentpkg/agentpkg/registry"
	"github.com/agentpkg/agentpkg/schemas"
)

// linksName names a scope's ledger, and its folder beside that.
func linksName(project string) string {
	if project == "" {
		return string(paths.User)
	}
	return shortHash(project)
}

func (a *App) ledgerPath(project string) string {
	return filepath.Join(a.Paths.Links(), linksName(project)+".json")
}

func encodeKey[T any](value T) string {
	encoded, _ := json.Marshal(value) // These are plain values of ours.
	return string(encoded)
}

// program returns this program's path. Its name on PATH comes first, since a
// package manager keeps that one across upgrades.
func program() (string, error) {
	own, err := os.Executable()
	if onPath, lookErr := exec.LookPath("agentpkg"); lookErr == nil && filepath.IsAbs(onPath) && stamp.Of(onPath) == stamp.Of(own) {
		return onPath, nil
	}
	return own, err
}

// A linkSync is the difference between what a scope's clients have and should have.
type linkSync struct {
	project string
	plan    link.Plan
	made    *ledger.Ledger
	change  *ledger.Change
	// unread is why the plan lacks some value that the user has set.
	unread *error
}

func newLinked(project string, reports []link.Report) Linked {
	linked := Linked{Scope: paths.User, Clients: append([]link.Report{}, reports...), Edited: []string{}, Diagnostics: []schemas.Diagnostic{}}
	if project != "" {
		linked.Scope = paths.Project
	}
	return linked
}

func (s linkSync) outcome() Linked {
	linked := newLinked(s.project, s.plan.Reports)
	if s.change != nil {
		linked.Edited = append(linked.Edited, s.change.Edit()...)
		linked.Changes, linked.Diagnostics = len(s.change.Paths()), link.Diagnose(s.change.Problems)
	}
	if s.unread != nil {
		linked.Diagnostics = append(linked.Diagnostics, link.Unread(*s.unread))
	}
	return linked
}

func (a *App) linkMemoFile(project string) cachefile.File {
	return cachefile.File(filepath.Join(a.Paths.Cache("links"), linksName(project)))
}

// linkMemoKey holds what a plan depends on, other than the paths that it reads.
func (a *App) linkMemoKey(s *state.State) string {
	self, _ := program() // Planning reports its failure.
	return shortHash(fmt.Sprint(encodeKey(s), a.Paths.UserHome, a.Paths.Home, self, stamp.Of(a.Paths.State()), stamp.Of(a.Paths.Secrets())))
}

// syncScope makes the clients of a project, or of the user for "", as the state says.
func (a *App) syncScope(ctx context.Context, project string) (Linked, error) {
	s, err := a.State()
	if err != nil {
		return Linked{}, err
	}
	memo := link.ReadMemo(a.linkMemoFile(project))
	if reports, ok := memo.Recall(a.linkMemoKey(s)); ok || !slices.Contains(a.linkedProjects(s), project) {
		return newLinked(project, reports), nil
	}
	unlock, err := disk.Lock(ctx, a.Paths.Links()+".lock")
	if err != nil {
		return Linked{}, err
	}
	defer unlock()
	started := time.Now()
	if s, err = a.State(); err != nil {
		return Linked{}, err
	}
	key := a.linkMemoKey(s)
	sync, err := a.compareLinks(s, project, linkBasis{memo: &memo})
	if err != nil {
		return Linked{}, err
	}
	defer sync.made.Close()
	// This comes first, so that git never sees a link, and a ledger is left to undo it by.
	if project != "" {
		if err := sync.plan.HideFromGit(project, sync.change); err != nil {
			sync.change.Problems = append(sync.change.Problems, ledger.Problem{Path: filepath.Join(project, ".git", "info", "exclude"), Err: err})
		}
	}
	err = sync.change.Apply()
	for _, dir := range sync.plan.DataDirs {
		err = errors.Join(err, os.MkdirAll(dir, 0o700))
	}
	if err == nil && sync.unread == nil {
		sync.plan.Remember(a.linkMemoFile(project), key, sync.made, sync.change, started)
	}
	return sync.outcome(), err
}

// A linkBasis is what a comparison may start from.
type linkBasis struct {
	// memo is for a sync. Without one the comparison is thorough.
	memo *link.Memo
	// snapshot saves reading again what it holds.
	snapshot *registry.Snapshot
}

func (a *App) compareLinks(s *state.State, project string, basis linkBasis) (sync linkSync, err error) {
	sync.project = project
	if sync.made, err = ledger.Open(a.ledgerPath(project)); err != nil {
		return sync, err
	}
	self, err := program()
	if err != nil {
		return sync, err
	}
	maker := targetMaker{grants: a.grantsIn(s, ""), program: self, last: cmp.Or(basis.snapshot, &registry.Snapshot{})}
	var targets []link.Target
	for _, l := range s.LinksIn(project) {
		if link.Find(l.Client) == nil {
			return sync, fault.WithHint(fmt.Errorf("`%s` links the unknown client `%s`", a.Paths.State(), l.Client), "upgrade agentpkg, or run `agentpkg unlink`")
		}
		target, err := maker.target(*a, l)
		if err != nil {
			return sync, err
		}
		targets = append(targets, target)
	}
	sync.plan = link.Prepare(targets, sync.made, basis.memo)
	sync.plan.Read, sync.unread = append(sync.plan.Read, maker.read...), maker.grants.unread.Load()
	want := sync.plan.Want
	sync.plan.Want = ledger.Want{} // It is large, and the change lets go of it piece by piece.
	sync.change = sync.made.Compare(want, basis.memo == nil)
	if basis.memo == nil {
		sync.made.Close() // Only a sync applies the change.
	}
	return sync, nil
}
