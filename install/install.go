package install

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentpkg/agentpkg/internal/fault"
	"github.com/agentpkg/agentpkg/internal/parallel"
)

// Options say how a batch is carried out.
type Options struct {
	// DryRun reports what would happen, and changes nothing.
	DryRun bool
	// Edits says what becomes of local edits.
	Edits Policy
	// Replace lets a plugin take the place of one with its name that came from
	// another source or was made by hand. Without it, that is a *TakenError.
	Replace bool
}

// A TakenError says that a plugin's name belongs to another plugin.
type TakenError struct {
	// By is the other's receipt, or nil if it was made by hand.
	By *Receipt
}

func (e *TakenError) Error() string {
	if e.By == nil {
		return "a package of this name is already there, and was not installed by agentpkg"
	}
	return fmt.Sprintf("a plugin of this name is already installed from `%s`", e.By.Origin)
}

// Hint is the way out.
func (e *TakenError) Hint() string { return "pass `--yes` to replace it, or `--as NAME` to keep both" }

// Install puts the plans' packages in the store, and returns a result for each,
// in order. Installing again from the same source is an update. The error is for
// a failure of the whole batch.
func (s *Store) Install(ctx context.Context, plans []*Plan, options Options) ([]Result, error) {
	return s.run(ctx, options, func(t *transaction) ([]change, error) {
		changes := make([]change, len(plans))
		names := map[string]bool{}
		for i, plan := range plans {
			changes[i].Name = plan.Name
			switch {
			case plan.Err != nil:
				changes[i].fail(Failed, plan.Err)
			case names[plan.Name]:
				changes[i].fail(Failed, fault.WithHint(errors.New("two of the plugins have this name"), "install the second one by itself, with `--as NAME`"))
			default:
				names[plan.Name] = true
			}
		}
		parallel.Each(len(plans), func(i int) {
			if changes[i].Outcome == "" {
				t.stageOne(ctx, plans[i], &changes[i])
			}
		})
		return changes, nil
	})
}
