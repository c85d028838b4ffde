package queue

import (
	"context"
	"errors"
	"math/rand/v2"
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
	var rivals rivalry
	var settling sync.WaitGroup // one item is settled while the next is claimed
	defer settling.Wait()
	for {
		switch item, err := c.try(ctx, rivals.spread()); {
		case err == nil:
			rivals.won()
			c.process(ctx, item, work, &settling)
		case errors.Is(err, errBeaten):
			if rivals.lost(); c.feed.supply() < rivals.spread() {
				// There is too little to share out, so leave it to the winners for a moment.
				ctxs.Sleep(ctx, rand.N(time.Duration(rivals.spread())*time.Millisecond))
			}
		case errors.Is(err, coord.ErrUnavailable): // the retry policy bounds calls, and not a Run
			ctxs.Sleep(ctx, retryDelay)
		case !errors.Is(err, errSetAside):
			return c.queue.fail("consume", err)
		}
	}
}

// process works on an item once the one before is settled, so that a crash
// repeats the work of one item at most.
func (c *Consumer[T]) process(ctx context.Context, item *Item[T], work func(context.Context, T) error, settling *sync.WaitGroup) {
	stopLingering := item.held.claim.Session().Linger()
	settle := func() {} // unless work returns, the item is only given back
	defer func() {
		settling.Go(func() {
			settle()
			stopLingering()
			_ = item.Return(item.Context()) // it goes on in the background
		})
	}()
	if settling.Wait(); ctx.Err() != nil || c.feed.ctx.Err() != nil || item.held.claim.Err() != nil {
		return
	}
	bounded, cancel := ctxs.Either(ctx, item.Context())
	defer cancel()
	bounded, end := c.queue.client.Observe(bounded, "queue.work", string(c.queue.layout))
	err := work(bounded, item.Value)
	end(err)
	settle = func() { c.settle(ctx, item, err) }
}

// settle records how work has ended even if ctx has, while the claim lasts.
func (c *Consumer[T]) settle(ctx context.Context, item *Item[T], err error) {
	if err == nil {
		err = item.Ack(item.Context())
	} else if ctx.Err() == nil {
		err = errors.Join(err, item.Postpone(item.Context(), retryDelay))
	}
	if err != nil && ctx.Err() == nil {
		c.queue.client.Logger().Warn("an item will be delivered again", "path", c.queue.layout.item(item.ID()), "cause", err)
	}
}

const (
	maxSpread = 32
	// truce without a lost race says that the rivals are gone.
	truce = 250 * time.Millisecond
)

// A rivalry says among how many items a worker should choose to avoid the others.
type rivalry struct {
	extra    int
	lastLost time.Time
}

func (r *rivalry) spread() int {
	if time.Since(r.lastLost) > truce {
		r.extra = 0
	}
	return 1 + r.extra
}

func (r *rivalry) won()  { r.extra = max(r.extra-1, 0) }
func (r *rivalry) lost() { r.extra, r.lastLost = min(2*r.extra+2, maxSpread-1), time.Now() }
