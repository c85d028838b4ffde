package queue

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/shared"
)

// countLife bounds how long a count is built on, as Seq may start again once a
// queue has been empty.
const countLife = 10 * time.Second

var gauges shared.Table[gauge]

// A gauge bounds a queue's length without a read for each put. Every put, by
// anyone, raises Seq, so the queue has grown since it was counted by no more
// than Seq has. It is counted again only when that may have filled it.
type gauge struct {
	door   *semaphore.Weighted // held by one admit at a time
	flying *semaphore.Weighted // held by puts under way, or wholly by a count
	counts atomic.Int64        // begun

	mu       sync.Mutex
	length   int // when counted
	expires  time.Time
	admitted int   // since then
	base     int64 // a Seq from before then, or negative
	latest   int64 // of this client's puts
}

func newGauge() *gauge {
	return &gauge{door: semaphore.NewWeighted(1), flying: semaphore.NewWeighted(math.MaxInt64), base: -1, latest: -1}
}

// admit lets one put begin if there is room. Call record when it has ended.
func (g *gauge) admit(ctx context.Context, limit int, list func(context.Context) ([]entry, error)) error {
	before := g.counts.Load()
	if g.door.Acquire(ctx, 1) != nil {
		return ctxs.Ended(ctx)
	}
	defer g.door.Release(1)
	for {
		room, full := g.reserve(limit)
		if room {
			g.flying.TryAcquire(1) // only a count could be in the way, and that holds the door
			return nil
		}
		if full && g.counts.Load() > before {
			return fmt.Errorf("%w: the limit is %d items", ErrFull, limit)
		}
		if err := g.count(ctx, list); err != nil {
			return err
		}
	}
}

// reserve reports whether there is sure to be room, and whether the count found none.
func (g *gauge) reserve(limit int) (room, full bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !time.Now().Before(g.expires) {
		return false, false
	}
	if room = max(int64(g.admitted), g.latest-g.base) < int64(limit-g.length); room {
		g.admitted++
	}
	return room, g.length >= limit
}

// count waits for the puts under way, which it would otherwise count twice.
func (g *gauge) count(ctx context.Context, list func(context.Context) ([]entry, error)) error {
	if g.flying.Acquire(ctx, math.MaxInt64) != nil {
		return ctxs.Ended(ctx)
	}
	defer g.flying.Release(math.MaxInt64)
	g.counts.Add(1)
	entries, err := list(ctx)

	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil {
		g.expires = time.Time{}
		return err
	}
	for _, e := range entries {
		g.latest = max(g.latest, e.seq)
	}
	g.length, g.admitted, g.base, g.expires = len(entries), 0, g.latest, time.Now().Add(countLife)
	return nil
}

func (g *gauge) record(seq int64, err error) {
	defer g.flying.Release(1)
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case err != nil:
	case seq <= g.base: // it has started again, or run out
		g.latest, g.expires = seq, time.Time{}
	case g.base < 0:
		g.base, g.latest = seq-1, seq
	default:
		g.latest = max(g.latest, seq)
	}
}
