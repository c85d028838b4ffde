package queue

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
)

// retryDelay keeps an item that always fails from holding up the rest, and
// a worker from hammering a server that is down.
const retryDelay = time.Second

// Run calls work for one item after another, until ctx ends or the consumer is
// closed. The context of work also ends if the claim is lost. If work returns
// nil the item is acknowledged. Otherwise the error is logged and the item
// postponed for a second, or returned if ctx has ended. Run outlasts any outage,
// but fails if the server refuses it. It never returns nil.
//
// Unlike Take, Run does not insist on the first item while rivals are racing it
// for that: it picks among the first 32 of the same priority.
func (c *Consumer[T]) Run(ctx context.Context, work func(ctx context.Context, value T) error) error {
	w := &worker[T]{Consumer: c, work: work}
	defer w.settling.Wait()
	for {
		item, err := c.try(ctx, w.rivals.rank())
		for item != nil {
			w.rivals.won()
			item, err = w.process(ctx, item)
		}
		switch {
		case errors.Is(err, errBeaten):
			if pause := w.rivals.lost(); c.feed.supply() <= w.rivals.rank() {
				ctxs.Sleep(ctx, pause)
			}
		case errors.Is(err, coord.ErrUnavailable): // the retry policy bounds calls, and not a Run
			ctxs.Sleep(ctx, retryDelay)
		case err != nil && !errors.Is(err, errNoDelivery):
			return c.queue.fail("consume", err)
		}
	}
}

// A worker is one call to Run.
type worker[T any] struct {
	*Consumer[T]
	work     func(context.Context, T) error
	rivals   rivalry
	settling sync.WaitGroup // one item may be settled while the next is claimed
}

// process works on an item once the one before is settled, so that a crash
// repeats the work of one item at most. It returns the next, if it gets one.
func (w *worker[T]) process(ctx context.Context, item *Item[T]) (next *Item[T], _ error) {
	stopLingering := item.held.claim.Session().Linger()
	settle := func() {}
	defer func() { // also if work panics
		w.settling.Go(func() {
			settle()
			stopLingering()
			_ = item.Return(item.Context()) // if it is not settled; it goes on in the background
		})
	}()
	if w.settling.Wait(); w.stopping(ctx) || item.held.claim.Err() != nil {
		return nil, nil
	}
	failure := w.perform(ctx, item)

	var err error
	if failure == nil && !w.stopping(ctx) {
		var held *holding
		if held, err = w.trade(ctx, item.held); held != nil {
			return w.deliver(ctx, held)
		}
	}
	// Without a trade, the item is settled by a commit of its own.
	settle = func() { w.settle(ctx, item, failure) }
	if errors.Is(err, errBeaten) {
		return nil, err
	}
	return nil, nil // any other error will come again, and then with its own item
}

func (w *worker[T]) perform(ctx context.Context, item *Item[T]) error {
	ctx, cancel := ctxs.Either(ctx, item.Context())
	defer cancel()
	ctx, end := w.queue.client.Observe(ctx, "queue.work", string(w.queue.layout))
	err := w.work(ctx, item.Value)
	end(err)
	return err
}

func (w *worker[T]) stopping(ctx context.Context) bool {
	return ctx.Err() != nil || w.feed.ctx.Err() != nil
}

// trade acknowledges an item and claims the next in one commit, if one is ready.
func (w *worker[T]) trade(ctx context.Context, done *holding) (*holding, error) {
	e, ready, _ := w.feed.poll(w.rivals.rank())
	if !ready {
		return nil, nil
	}
	// Like any acknowledgement, it outlasts ctx but not the claim.
	ctx, cancel := ctxs.Either(context.WithoutCancel(ctx), done.claim.Context())
	defer cancel()
	done.unhook()
	next, err := w.claim(ctx, e, done.removal()...)
	if err == nil {
		done.end((*board).remove)
	}
	return next, err
}

// settle records how work has ended even if ctx has, while the claim lasts.
func (w *worker[T]) settle(ctx context.Context, item *Item[T], err error) {
	if err == nil {
		err = item.Ack(item.Context())
	} else if ctx.Err() == nil {
		err = errors.Join(err, item.Postpone(item.Context(), retryDelay))
	}
	if err != nil && ctx.Err() == nil {
		w.queue.client.Logger().Warn("an item will be delivered again, if it is still in the queue", "path", w.queue.layout.item(item.ID()), "cause", err)
	}
}
