// Package app holds the steps that join the library packages to the user's
// folders and state. Like them, it returns data and errors and never prints.
package app

import (
	"context"
	"os"

	"github.com/agentpkg/agentpkg/internal/paths"
	"github.com/agentpkg/agentpkg/internal/state"
)

// An App is one user's agentpkg, seen from one working folder.
type App struct {
	Paths paths.Paths
	// Waiting, if set, is called when a write has to wait for another process.
	Waiting func()
}

// New finds the roots from the process's environment. PluginsDir may be empty.
func New(pluginsDir string) (*App, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	roots, err := paths.Discover(os.Getenv, workDir, pluginsDir)
	return &App{Paths: roots}, err
}

// State reads the user's state. With an error it also returns an empty state,
// for the commands that must work in spite of a damaged file.
func (a *App) State() (*state.State, error) { return state.Read(a.Paths.State()) }

// UpdateState changes the user's state under its lock.
func (a *App) UpdateState(ctx context.Context, change func(*state.State) error) error {
	return state.Update(ctx, a.Paths.State(), change)
}
