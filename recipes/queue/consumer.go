package queue

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/coding"
)

// Why an attempt on an item gave nothing to deliver.
var (
	errNoDelivery = errors.New("the item is gone, or cannot be delivered")
	errBeaten     = fmt.Errorf("%w: another consumer has claimed it", errNoDelivery)
)

var errHasChildren = errors.New("it has children, which no item has")

// A Consumer takes items from a queue. It is safe for concurrent use, and
// goroutines that share one never compete for an item.
type Consumer[T any] struct {
	queue *Queue[T]
	feed  *feed
}

// Consume starts a consumer, which watches the queue until it is closed. The
// context bounds the start alone.
func (q *Queue[T]) Consume(ctx context.Context) (*Consumer[T], error) {
	if err := coding.Check(q.codec); err != nil {
		return nil, q.fail("consume", err)
	}
	f, err := startFeed(ctx, q.client, q.layout)
	if err != nil {
		return nil, q.fail("consume", err)
	}
	return &Consumer[T]{queue: q, feed: f}, nil
}

// Close stops the consumer, so that Take and Run fail with [coord.ErrClosed].
// Items that it has taken stay claimed, and can still be acknowledged. It may be
// called again.
func (c *Consumer[T]) Close() error {
	c.feed.close()
	return nil
}

// Take waits for an item and claims it: the first of those that the consumer
// has heard of. The context bounds the wait alone.
func (c *Consumer[T]) Take(ctx context.Context) (*Item[T], error) {
	for {
		item, err := c.try(ctx, 0)
		if !errors.Is(err, errNoDelivery) {
			return item, c.queue.fail("take", err)
		}
	}
}

// try makes one attempt, on the item at rank.
func (c *Consumer[T]) try(ctx context.Context, rank int) (*Item[T], error) {
	e, err := c.feed.next(ctx, rank)
	if err != nil {
		return nil, err
	}
	held, err := c.claim(ctx, e)
	if err != nil {
		return nil, err
	}
	return c.deliver(ctx, held)
}

// claim claims an item that the feed has handed out, in one transaction with others.
func (c *Consumer[T]) claim(ctx context.Context, e entry, others ...coord.Op) (*holding, error) {
	q := c.queue
	node, err := q.client.Relaxed().Get(ctx, q.layout.item(e.name)) // the claim checks that it is current
	if err != nil {
		return nil, c.miss(e, err)
	}
	if node.Dir {
		c.feed.finish(e.name, func(*board, string) { c.feed.skip(e.name, errHasChildren) })
		return nil, errNoDelivery
	}
	claim, _, err := q.client.ClaimIf(ctx, coord.CreateOp(q.layout.claim(e.name), nil), append(others, coord.CheckOp(node.Path, node.Version))...)
	if err != nil {
		return nil, c.miss(e, err)
	}
	return hold(c.feed, e, node, claim), nil
}

// miss tells the feed what a failed claim says about its item. Only another's
// claim shows a rival: a listing can be out of date without one.
func (c *Consumer[T]) miss(e entry, err error) error {
	// An item and its claim have one name. Other paths are of the item before.
	failed, ok := errors.AsType[*coord.Error](err)
	itsOwn := ok && path.Base(failed.Path) == e.name
	verdict := (*board).restore
	switch {
	case itsOwn && errors.Is(err, coord.ErrNotFound):
		verdict, err = (*board).remove, errNoDelivery
	case itsOwn && errors.Is(err, coord.ErrConflict):
		verdict, err = (*board).doubt, errNoDelivery
	case itsOwn && errors.Is(err, coord.ErrExists):
		verdict, err = (*board).doubt, errBeaten
	}
	c.feed.finish(e.name, verdict)
	return err
}

func (c *Consumer[T]) deliver(ctx context.Context, held *holding) (*Item[T], error) {
	value, err := coding.Decode[T](c.queue.codec, bytes.Clone(held.data))
	if err != nil {
		held.setAside(ctx, err)
		return nil, errNoDelivery
	}
	return &Item[T]{Value: value, held: held}, nil
}
