// Package config keeps a typed value in step with a node.
//
// A [Value] only ever holds what has been decoded and validated. If the node is
// given bad data, emptied or deleted, or the server is out of reach, it keeps
// the last good value and says what is wrong.
package config

import (
	"context"
	"iter"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/mirror"
)

// A Value follows one node. It is safe for concurrent use. Readers share what it
// holds, so do not modify what that points to.
type Value[T any] struct {
	client *coord.Client
	path   string
	format format[T]
	mirror *mirror.Mirror[reading[T]]
}

// A State is a value, with how it stands to the node.
type State[T any] struct {
	// Value is the last good value, or the default if there has been none.
	Value T
	// Version is that of the write that Value came from, for
	// [Value.CompareAndSet]. It is zero while the node is missing.
	Version coord.Version
	// Err says why the node does not hold Value: it has data that matches
	// codec.ErrMalformed or [ErrInvalid], or was deleted ([coord.ErrNotFound]).
	Err error
	// Stale says that the node may have changed unseen, as the server is out of reach.
	Stale bool
}

// A reading is what became of one change to the node.
type reading[T any] struct {
	State[T]
	latest coord.Version // of the last write seen, good or bad
}

// Open returns the value at path once it has read it. The context bounds that
// alone. It fails if the node's data is bad, default or no default, and with
// [coord.ErrNotFound] if the node is missing and there is no default.
func Open[T any](ctx context.Context, c *coord.Client, path string, options ...Option[T]) (*Value[T], error) {
	v := &Value[T]{client: c, path: path}
	if err := v.open(ctx, options); err != nil {
		return nil, fault.Name("open config", path, err)
	}
	return v, nil
}

func (v *Value[T]) open(ctx context.Context, options []Option[T]) (err error) {
	if v.format, err = newFormat(options); err != nil {
		return err
	}
	if v.mirror, err = mirror.Open(ctx, v.client, v.path, coord.Self, v.reload); err != nil {
		return err
	}
	switch first := v.mirror.Snapshot().Get(v.path); {
	case first != nil:
		err = first.Err
	case v.format.fallback == nil:
		err = coord.ErrNotFound
	}
	if err != nil {
		v.mirror.Close()
	}
	return err
}

// reload runs for each change to the node.
func (v *Value[T]) reload(change coord.Change, last *reading[T]) *reading[T] {
	_, end := v.client.Observe(context.Background(), "config.reload", v.path)
	next := v.orDefault(last)
	var err error
	if node := change.New; node == nil {
		next.Version, err = 0, coord.ErrNotFound
	} else {
		var value T
		if value, err = v.format.read(node.Data); err == nil {
			next.Value, next.Version = value, node.Version
		}
		next.latest = node.Version
	}
	if next.Err = fault.Name("reload config", v.path, err); err != nil {
		v.client.Logger().Error("config not reloaded", "path", v.path, "cause", err)
	}
	end(next.Err)
	return &next
}

func (v *Value[T]) orDefault(r *reading[T]) (or reading[T]) {
	if r != nil {
		return *r
	}
	if v.format.fallback != nil {
		or.Value = *v.format.fallback
	}
	return or
}

func (v *Value[T]) in(s *mirror.Snapshot[reading[T]]) reading[T] {
	r := v.orDefault(s.Get(v.path))
	r.Stale = s.Stale
	return r
}

// Load returns the last good value. It takes no lock and allocates nothing.
func (v *Value[T]) Load() T { return v.in(v.mirror.Snapshot()).Value }

// State returns the last good value, with its version and what is amiss, if anything.
func (v *Value[T]) State() State[T] {
	stale := v.mirror.Stale()
	state := v.in(v.mirror.Snapshot()).State
	state.Stale = state.Stale || stale
	return state
}

// Watch yields the state, and again after each update, good or bad, and each
// change in staleness. A slow reader holds up nobody and gets the latest. It
// ends with an error only when ctx ends or the value or its client is closed.
func (v *Value[T]) Watch(ctx context.Context) iter.Seq2[State[T], error] {
	return func(yield func(State[T], error) bool) {
		for step, err := range v.mirror.Steps(ctx) {
			if err != nil {
				yield(State[T]{}, err)
				return
			}
			if !yield(v.in(step.Snapshot).State, nil) {
				return
			}
		}
	}
}

// Close stops following the node. Load goes on returning the last good value,
// and writes fail with [coord.ErrClosed]. It may be called again.
func (v *Value[T]) Close() error {
	v.mirror.Close()
	return nil
}
