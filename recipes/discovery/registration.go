package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/group"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// A Registration is an instance that this process has registered. It is safe for
// concurrent use.
type Registration[P any] struct {
	registry *Registry[P]
	path     string
	node     *group.Node // nil unless the instance is dynamic

	turn     chan struct{} // held for each update, so that instance is the one written last
	instance atomic.Pointer[Instance[P]]
}

// Instance returns the instance as it was last registered or updated.
func (r *Registration[P]) Instance() Instance[P] { return *r.instance.Load() }

// Update replaces the instance, whose name, ID and kind cannot change. An empty
// name, ID or time of registration stands for the present one. If a dynamic
// instance is away, Update waits for it to come back.
func (r *Registration[P]) Update(ctx context.Context, instance Instance[P]) error {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
		return fault.Name("update instance", r.path, r.update(ctx, instance))
	case <-ctx.Done():
		return fault.Name("update instance", r.path, ctxs.Ended(ctx))
	}
}

func (r *Registration[P]) update(ctx context.Context, next Instance[P]) error {
	now := r.Instance()
	next.Name, next.ID = cmp.Or(next.Name, now.Name), cmp.Or(next.ID, now.ID)
	if next.Registered.IsZero() {
		next.Registered = now.Registered
	}
	if next.Name != now.Name || next.ID != now.ID || next.Kind != now.Kind {
		return fmt.Errorf("%w: an update cannot change the name, the ID or the kind", ErrInvalidInstance)
	}
	data, err := r.registry.encode(next)
	switch {
	case err != nil:
	case r.node != nil:
		err = r.node.Set(ctx, data)
	default:
		err = r.registry.replace(ctx, next, data)
	}
	if err == nil || errors.Is(err, coord.ErrOutcomeUnknown) {
		r.instance.Store(&next)
	}
	return err
}

// Err returns why a dynamic instance is not registered at the moment, or nil;
// see [group.Node.Err]. For other kinds it is always nil.
func (r *Registration[P]) Err() error {
	if r.node == nil {
		return nil
	}
	return r.node.Err()
}

// Unregister removes the instance, of whatever kind. It may be called again. The
// removal of a dynamic instance goes on in the background if ctx ends first.
func (r *Registration[P]) Unregister(ctx context.Context) error {
	if r.node != nil {
		return fault.Name("unregister", r.path, r.node.Release(ctx))
	}
	instance := r.Instance()
	if err := r.registry.Unregister(ctx, instance.Name, instance.ID); !errors.Is(err, coord.ErrNotFound) {
		return err
	}
	return nil
}

// Close unregisters a dynamic instance, with a timeout of a few seconds. It
// leaves a static or permanent one in place.
func (r *Registration[P]) Close() error {
	if r.node == nil {
		return nil
	}
	return fault.Name("unregister", r.path, r.node.Close())
}
