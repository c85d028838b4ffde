package queue

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// An Item is one delivery of a value. Nobody else gets the value until Ack,
// Return or Postpone is called, or the session ends.
type Item[T any] struct {
	Value T
	held  *holding
}

// ID returns a name that is the same each time the item is delivered, unless it is postponed.
func (i *Item[T]) ID() string { return i.held.name }

// Context ends when the claim on the item does, and [context.Cause] says why.
func (i *Item[T]) Context() context.Context { return i.held.claim.Context() }

// Ack removes the item from the queue. It fails with [coord.ErrFenced] if the
// claim has ended, as the item may be another's by now, and with
// [coord.ErrOutcomeUnknown] if ctx or the session ends meanwhile. Whatever it
// returns, the claim is over, and an item that has not been removed goes out again.
func (i *Item[T]) Ack(ctx context.Context) error {
	return i.held.fail("acknowledge", i.held.replace(ctx))
}

// Return gives the item back, in its old place. If ctx ends first, that goes on
// in the background. It does nothing once the claim has ended, so it can be deferred.
func (i *Item[T]) Return(ctx context.Context) error {
	h := i.held
	h.unhook()
	defer h.end((*board).restore)
	return h.fail("return", h.claim.Release(ctx))
}

// Postpone moves the item to the back of the queue, with its priority and the
// given delay. It fails as Ack does.
func (i *Item[T]) Postpone(ctx context.Context, delay time.Duration) error {
	h, next := i.held, i.held.terms
	WithDelay(delay)(&next)
	return h.fail("postpone", h.replace(ctx, coord.CreateOp(h.feed.layout.item(next.pattern()), h.data, coord.Sequential)))
}

// A holding is a claim on an item, whatever its type.
type holding struct {
	entry
	feed    *feed
	data    []byte
	version coord.Version
	claim   *coord.Claim
	unhook  func() bool
	ended   sync.Once
}

func hold(f *feed, e entry, node coord.Node, claim *coord.Claim) *holding {
	h := &holding{entry: e, feed: f, data: node.Data, version: node.Version, claim: claim}
	h.unhook = context.AfterFunc(claim.Context(), func() { h.end((*board).doubt) })
	return h
}

func (h *holding) end(verdict func(*board, string)) {
	h.ended.Do(func() { h.feed.finish(h.name, verdict) })
}

// removal returns the operations that delete the item and its claim.
func (h *holding) removal() []coord.Op {
	return []coord.Op{h.claim.ReleaseOp(), coord.DeleteOp(h.feed.layout.item(h.name), h.version)}
}

// replace deletes the item and its claim, in one transaction with ops.
func (h *holding) replace(ctx context.Context, ops ...coord.Op) error {
	h.unhook()
	_, err := h.feed.client.Commit(ctx, append(h.removal(), ops...)...)
	if err == nil {
		h.end((*board).remove)
		return nil
	}
	h.claim.Drop()
	if errors.Is(err, coord.ErrNotEmpty) { // it cannot be removed, and would go out for ever
		h.end(func(*board, string) { h.feed.skip(h.name, errHasChildren) })
	} else {
		h.end((*board).doubt)
	}
	return err
}

// setAside moves an item that cannot be decoded out of the way, unchanged.
func (h *holding) setAside(ctx context.Context, cause error) {
	f, aside := h.feed, h.feed.layout.rejected(h.name)
	switch err := h.replace(ctx, coord.CreateOp(aside, h.data)); {
	case err == nil:
		f.client.Logger().Warn("set aside an item that cannot be decoded", "path", aside, "cause", cause)
	case ctx.Err() == nil && !interrupted(err):
		f.change(func(*board) { f.skip(h.name, errors.Join(cause, err)) })
	}
}

// interrupted reports whether a write failed for a reason that will pass.
func interrupted(err error) bool {
	return errors.Is(err, coord.ErrFenced) || errors.Is(err, coord.ErrSessionLost) || errors.Is(err, coord.ErrUnavailable)
}

func (h *holding) fail(op string, err error) error {
	return fault.Name(op, h.feed.layout.item(h.name), err)
}
