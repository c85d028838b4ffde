package schedules

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/recipes/barrier"
	"github.com/quorate-go/quorate/recipes/counter"
	"github.com/quorate-go/quorate/recipes/once"
	"github.com/quorate-go/quorate/recipes/queue"
)

func counters(*world) workload {
	sum := &tally{name: "/counter"}
	var ids sync.Map
	add := func(ctx context.Context, a *actor) {
		before := sum.acked.Load()
		n, err := counter.New(a.client, sum.name).Add(ctx, 1)
		a.require(!a.ok(ctx, "adds", err) || n > before, "an add sees all before it: got %d after %d", n, before)
		sum.count(a, n, err)
	}
	swap := func(ctx context.Context, a *actor) {
		c, before := counter.New(a.client, sum.name), sum.acked.Load()
		n, err := c.Get(ctx)
		if !a.ok(ctx, "gets", err) {
			return
		}
		a.require(n >= before, "reads are current: got %d after %d", n, before)
		if swapped, err := c.CompareAndSet(ctx, n, n+1); !a.ok(ctx, "swaps", err) || swapped {
			sum.count(a, n+1, err)
		}
	}
	draw := func(ctx context.Context, a *actor) {
		generator := counter.NewIDs(a.client, "/ids", counter.WithBlockSize(2))
		for range 3 {
			if id, err := generator.Next(ctx); a.ok(ctx, "draws an ID", err, coord.ErrSessionLost) {
				_, twice := ids.LoadOrStore(id, true)
				a.require(!twice, "IDs never repeat: got %d again", id)
			}
		}
	}
	return workload{
		act: func(ctx context.Context, a *actor) { pick(a.dice, add, add, add, swap, draw)(ctx, a) },
		audit: func(ctx context.Context, a *actor) {
			if n, err := counter.New(a.client, sum.name).Get(ctx); a.ok(ctx, "gets", err) {
				sum.check(a, n)
			}
		},
	}
}

// A desk knows who works on each key. Its holders have no token, so any forced
// ending in the schedule excuses an overlap.
type desk struct{ workers sync.Map }

func (d *desk) sit(held context.Context, a *actor, key any) {
	if held.Err() != nil {
		return
	}
	rival, _ := d.workers.Swap(key, held)
	a.require(rival == nil || rival.(context.Context).Err() != nil || a.forced.Load(), "%v has one owner at a time", key)
}

// A mill is the workload of a queue.
type mill struct {
	post
	desk
	mu             sync.Mutex
	acked, unknown map[int64]int
}

func queues(*world) workload {
	m := &mill{acked: map[int64]int{}, unknown: map[int64]int{}}
	return workload{
		act:   func(ctx context.Context, a *actor) { pick(a.dice, m.put, m.consume)(ctx, a) },
		audit: m.drain,
	}
}

func queueOf(a *actor) *queue.Queue[int64] { return queue.New[int64](a.client, "/queue") }

func (m *mill) put(ctx context.Context, a *actor) {
	delay := pick(a.dice, 0, 0, 10*a.latency)
	m.send(ctx, a, func(id int64) error {
		return queueOf(a).Put(ctx, id, queue.WithPriority(a.below(2)), queue.WithDelay(delay))
	})
}

func (m *mill) consume(ctx context.Context, a *actor) {
	c, err := queueOf(a).Consume(ctx)
	if !a.ok(ctx, "consumes", err) {
		return
	}
	defer c.Close()
	ctx, cancel := a.bounded(ctx)
	defer cancel()
	for range 1 + a.below(3) {
		item, err := c.Take(ctx)
		if !a.ok(ctx, "takes", err) {
			return
		}
		m.sit(item.Context(), a, item.ID())
		a.pause(item.Context(), 20*a.latency)
		switch a.below(4) {
		case 0:
			a.ok(ctx, "returns", item.Return(ctx))
		case 1:
			a.ok(ctx, "postpones", item.Postpone(ctx, a.latency), coord.ErrFenced)
		default:
			m.ack(ctx, a, item)
		}
	}
}

func (m *mill) ack(ctx context.Context, a *actor, item *queue.Item[int64]) {
	err := item.Ack(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	if a.ok(ctx, fmt.Sprint("acknowledges ", item.Value), err, coord.ErrFenced) {
		m.acked[item.Value]++
	} else if unknown(err) {
		m.unknown[item.Value]++
	}
}

// drain takes what is left, after which every item must have been done once.
func (m *mill) drain(ctx context.Context, a *actor) {
	c, err := queueOf(a).Consume(ctx)
	if !a.ok(ctx, "consumes", err) {
		return
	}
	defer c.Close()
	for len(a.stored("/queue/items")) > 0 && ctx.Err() == nil {
		brief, cancel := context.WithTimeout(ctx, ttl)
		if item, err := c.Take(brief); a.ok(brief, "drains", err) {
			m.ack(ctx, a, item)
		}
		cancel()
	}
	m.check(a, func(id int64) (int, int) { return m.acked[id], m.acked[id] + m.unknown[id] })
}

func onces(*world) workload {
	var d desk
	var starts, successes [4]atomic.Int64
	due, failure := time.Now(), errors.New("the job failed")
	return workload{act: func(ctx context.Context, a *actor) {
		key := a.below(len(starts))
		policy := []once.Policy{once.AtMostOnce, once.AtLeastOnce}[key%2]
		_, err := once.New(a.client, fmt.Sprint("/once/", policy), policy).Do(ctx, fmt.Sprint(key), due, func(ctx context.Context) error {
			a.require(starts[key].Add(1) == 1 || policy == once.AtLeastOnce, "key %d runs at most once", key)
			d.sit(ctx, a, key)
			if a.pause(ctx, 20*a.latency); a.oneIn(2) {
				return failure
			}
			successes[key].Add(1)
			return nil
		})
		// The record of a job that has succeeded is given up after a TTL.
		done := a.ok(ctx, "runs once", err, append(losses, failure, context.DeadlineExceeded)...)
		a.require(!done || policy == once.AtMostOnce || successes[key].Load() > 0, "key %d runs at least once", key)
	}}
}

func barriers(w *world) workload {
	size := 2 + w.dice.below(2)
	var came, gone atomic.Int64
	attend := func(ctx context.Context, a *actor) bool {
		goneBefore := gone.Load()
		came.Add(1)
		m, err := barrier.NewDouble(a.client, "/barrier", size).Enter(ctx)
		if !a.ok(ctx, "enters", err) {
			return false
		}
		a.require(came.Load()-goneBefore >= int64(size), "a round needs %d members", size)
		a.pause(m.Context(), 20*a.latency)
		left := a.ok(ctx, "leaves", m.Leave(ctx), coord.ErrSessionLost, coord.ErrEvicted)
		if left && m.Context().Err() != nil && !a.closed.Load() {
			gone.Add(1)
		}
		return left
	}
	return workload{
		act: func(ctx context.Context, a *actor) {
			ctx, cancel := a.bounded(ctx)
			defer cancel()
			attend(ctx, a)
		},
		audit: func(ctx context.Context, a *actor) {
			// A member that has given up but is not yet removed could begin a round without all of these.
			a.eventually("members that give up are removed", func() error { return a.noEntries("/barrier") })
			var round sync.WaitGroup
			for range size {
				member := a.newActor()
				round.Go(func() { a.require(attend(ctx, member), "a barrier works after faults") })
			}
			round.Wait()
		},
	}
}

// gates has an operator shut a gate, and open it again in the storm or after it.
func gates(w *world) workload {
	var opened atomic.Bool
	must(w.operator.Commit(context.Background(), []driver.Op{{Kind: driver.Create, Path: "/gate", Data: []byte("shut")}}))
	shutFor := w.dice.between(w.latency, 2*ttl)
	w.pending.Go(func() {
		time.Sleep(shutFor)
		opened.Store(true)
		must(w.operator.Commit(context.Background(), []driver.Op{{Kind: driver.Delete, Path: "/gate"}}))
	})
	return workload{act: func(ctx context.Context, a *actor) {
		passed := a.ok(ctx, "passes the gate", barrier.NewGate(a.client, "/gate").Wait(ctx))
		a.require(!passed || opened.Load(), "nobody passes a shut gate")
	}}
}
