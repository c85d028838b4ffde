// Package mirror keeps a typed copy of watched nodes in memory. Caches, groups,
// service providers and configuration values are all mirrors.
package mirror

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// A Convert returns what a mirror is to hold at a path after a change, given
// what it held before. Nil stands for nothing. It is called once for each change.
type Convert[V any] func(change coord.Change, held *V) *V

// A Mirror follows the nodes that a scope selects.
type Mirror[V any] struct {
	client  *coord.Client
	path    string
	current atomic.Pointer[Snapshot[V]]

	stop   context.CancelCauseFunc
	loaded chan struct{}
	done   chan struct{}
	err    error // why it is done

	mu        sync.Mutex // keeps listeners in step with current
	listeners map[*listener[V]]struct{}
}

// Open returns a mirror once it has loaded. The context bounds only that.
func Open[V any](ctx context.Context, c *coord.Client, path string, scope coord.Scope, convert Convert[V]) (*Mirror[V], error) {
	life, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	m := &Mirror[V]{
		client: c, path: path, stop: stop,
		loaded: make(chan struct{}), done: make(chan struct{}),
		listeners: map[*listener[V]]struct{}{},
	}
	// Not Client.Go: convert runs the user's codecs, filters and validators.
	go func() {
		defer close(m.done)
		m.err = m.follow(life, scope, convert)
	}()
	select {
	case <-m.loaded:
		return m, nil
	case <-m.done:
		return nil, m.err
	case <-ctx.Done():
		m.Close()
		return nil, ctxs.Ended(ctx)
	}
}

// Snapshot returns what the mirror holds now. It takes no lock.
func (m *Mirror[V]) Snapshot() *Snapshot[V] { return m.current.Load() }

// Stale reports whether the mirror is out of touch with the server, or closed.
func (m *Mirror[V]) Stale() bool {
	// The client knows first, and looks at the clock in case of a pause.
	return m.Snapshot().Stale || m.Err() != nil || m.client.State() != coord.Connected
}

// Err returns why the mirror has stopped for good, or nil.
func (m *Mirror[V]) Err() error {
	select {
	case <-m.done:
		return m.err
	default:
		return nil
	}
}

// Close stops the mirror, which keeps its last snapshot.
func (m *Mirror[V]) Close() {
	m.stop(fault.ErrClosed)
	<-m.done
}

func (m *Mirror[V]) follow(ctx context.Context, scope coord.Scope, convert Convert[V]) (err error) {
	var endStale func(error)
	defer func() {
		if endStale != nil {
			endStale(err)
		}
	}()
	draft := newSnapshot[V]()
	for update, broken := range m.client.Watch(ctx, m.path, scope) {
		if broken != nil {
			err = broken
			break
		}
		switch {
		case update.Stale && endStale == nil:
			_, endStale = m.client.Observe(ctx, "cache.stale", m.path)
		case !update.Stale && endStale != nil:
			endStale(nil)
			endStale = nil
		}
		var changes []Change[V]
		if m.Snapshot() == nil { // nobody listens yet
			draft.load(update, convert)
		} else {
			changes = draft.apply(update, convert)
		}
		m.publish(draft.clone(), changes)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (m *Mirror[V]) publish(next *Snapshot[V], changes []Change[V]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.current.Swap(next) == nil {
		close(m.loaded)
	}
	for l := range m.listeners {
		l.note(changes)
	}
}
