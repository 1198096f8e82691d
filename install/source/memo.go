package source

import (
	"context"
	"sync"
)

// A memo computes the result for each key once, however many ask at a time.
type memo[K comparable, V any] struct{ slots sync.Map }

type memoSlot[V any] struct {
	sync.Mutex
	done  bool
	value V
	err   error
}

func (m *memo[K, V]) get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	stored, _ := m.slots.LoadOrStore(key, &memoSlot[V]{})
	slot := stored.(*memoSlot[V])
	slot.Lock()
	defer slot.Unlock()
	if !slot.done {
		slot.value, slot.err = compute()
		slot.done = slot.err == nil || ctx.Err() == nil // One caller's cancellation is not the next one's answer.
	}
	return slot.value, slot.err
}
