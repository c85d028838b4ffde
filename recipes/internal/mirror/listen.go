package mirror

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/internal/wake"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// A Change is a value that was added (Old is nil), removed (New is nil) or replaced.
type Change[V any] struct {
	key
	Old, New *V
}

// A Step is a snapshot, and the changes that lead to it from the step before.
type Step[V any] struct {
	*Snapshot[V]
	Changes []Change[V]
}

// A listener holds what one reader has yet to hear: at most one change a path.
type listener[V any] struct {
	pending map[key]Change[V] // guarded by the mirror's mutex
	wake    chan struct{}
}

// Steps yields the current snapshot, without changes, and then a step whenever
// its values or its staleness change. It ends with an error.
func (m *Mirror[V]) Steps(ctx context.Context) iter.Seq2[Step[V], error] {
	return func(yield func(Step[V], error) bool) {
		l, first := m.listen()
		defer m.forget(l)
		for step := (Step[V]{Snapshot: first}); m.ended(ctx) == nil; step = m.next(ctx, l, step.Stale) {
			if !yield(step, nil) {
				return
			}
		}
		yield(Step[V]{}, fault.Name("watch", m.path, m.ended(ctx)))
	}
}

// Lists yields all of the values, now and whenever they change.
func (m *Mirror[V]) Lists(ctx context.Context) iter.Seq2[[]V, error] {
	return func(yield func([]V, error) bool) {
		first := true
		for step, err := range m.Steps(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			if (first || len(step.Changes) > 0) && !yield(step.List(), nil) {
				return
			}
			first = false
		}
	}
}

func (m *Mirror[V]) listen() (*listener[V], *Snapshot[V]) {
	l := &listener[V]{pending: map[key]Change[V]{}, wake: make(chan struct{}, 1)}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listeners[l] = struct{}{}
	return l, m.Snapshot()
}

func (m *Mirror[V]) forget(l *listener[V]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.listeners, l)
}

// ended returns why a reader with the given context is to stop, or nil.
func (m *Mirror[V]) ended(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctxs.Ended(ctx)
	}
	return m.Err()
}

// next waits for news. Its result means nothing once the reader is to stop.
func (m *Mirror[V]) next(ctx context.Context, l *listener[V], wasStale bool) Step[V] {
	for {
		select {
		case <-l.wake:
		case <-m.done:
			return Step[V]{}
		case <-ctx.Done():
			return Step[V]{}
		}
		m.mu.Lock()
		now, pending := m.Snapshot(), l.pending
		l.pending = map[key]Change[V]{}
		m.mu.Unlock()
		if len(pending) > 0 || now.Stale != wasStale {
			return Step[V]{now, slices.SortedFunc(maps.Values(pending), func(a, b Change[V]) int { return a.compare(b.key) })}
		}
	}
}

func (l *listener[V]) note(changes []Change[V]) {
	for _, change := range changes {
		if unheard, ok := l.pending[change.key]; ok {
			change.Old = unheard.Old
		}
		l.pending[change.key] = change
		if change.Old == change.New {
			delete(l.pending, change.key)
		}
	}
	wake.Up(l.wake)
}
