package app

import (
	"errors"

	"github.com/agentpkg/agentpkg/install"
	"github.com/agentpkg/agentpkg/install/source"
	"github.com/agentpkg/agentpkg/internal/disk"
	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/paths"
)

// ErrNoProject is the answer to a project command in the home folder.
var ErrNoProject = errors.New("this folder cannot be a project, because it is or holds your home folder")

// Store returns a scope's plugins folder.
func (a *App) Store(scope paths.Scope) (*install.Store, error) {
	store := &install.Store{Dir: a.Paths.Plugins(scope), BackupDir: a.Paths.Backup(), Waiting: a.Waiting}
	if scope == paths.Project {
		if a.Paths.Project == "" {
			return nil, fault.WithHint(ErrNoProject, "change to the project's folder first")
		}
		store.Lockfile, store.VouchDir = a.Paths.Lockfile(), a.Paths.Vouchers()
	}
	return store, nil
}

// HasLockfile reports whether this is a project that pins plugins.
func (a *App) HasLockfile() bool {
	return a.Paths.Project != "" && disk.Exists(a.Paths.Lockfile())
}

// Fetcher returns a fetcher for one command. Close it afterwards.
func (a *App) Fetcher(offline bool) *source.Fetcher {
	return &source.Fetcher{CacheDir: a.Paths.Cache("sources"), Offline: offline}
}

// Recover clears up after a command that was killed, in either scope.
func (a *App) Recover() error {
	var errs []error
	for _, scope := range []paths.Scope{paths.User, paths.Project} {
		if store, err := a.Store(scope); err == nil {
			errs = append(errs, store.Recover())
		}
	}
	return errors.Join(errs...)
}
