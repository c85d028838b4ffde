// Package queues has the cases for recipes/queue.
package queues

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/queue"
)

// Cases are the rules of the work queue.
var Cases = []kit.Case{
	{Name: "order", Run: order},
	{Name: "order of a lone run", Run: loneRun},
	{Name: "delay", Run: delay},
	{Name: "return", Run: returned},
	{Name: "dead consumer", Run: deadConsumer},
	{Name: "evicted consumer", Run: evictedConsumer},
	{Name: "damaged items", Run: damagedItems},
	{Name: "bound", Run: bound},
	{Name: "each item once", Run: eachItemOnce},
	{Name: "calls", Run: calls},
	{Name: "put sweep", Run: putSweep},
	{Name: "consume sweep", Run: consumeSweep},
	{Name: "run sweep", Run: runSweep},
	{Name: "item deleted during work", Run: deletedDuringWork},
}

const path = "/q"

func at(c *kit.Client, options ...queue.Option) *queue.Queue[int] {
	return queue.New[int](c.Client, path, options...)
}

func put(e *kit.Env, c *kit.Client, value int, options ...queue.PutOption) {
	e.NoError(at(c).Put(e.Context(), value, options...), "a put succeeds")
}

func consume(e *kit.Env, c *kit.Client) *queue.Consumer[int] {
	consumer := kit.Must(at(c).Consume(e.Context()))
	e.Cleanup(func() { consumer.Close() })
	return consumer
}

func await(e *kit.Env, c *queue.Consumer[int]) *kit.Pending[*queue.Item[int]] {
	return kit.Start(e, func() (*queue.Item[int], error) { return c.Take(e.Context()) })
}

func take(e *kit.Env, c *queue.Consumer[int], want int, rule string) *queue.Item[int] {
	item := await(e, c).Value(rule)
	kit.Equal(e, item.Value, want, rule)
	return item
}

func ack(e *kit.Env, item *queue.Item[int]) {
	e.NoError(item.Ack(e.Context()), "a claimed item can be acknowledged")
}

func order(e *kit.Env) {
	clients := []*kit.Client{e.Client(), e.Client()}
	for i, priority := range []int{0, 10, 0, -1, 9, 0} {
		put(e, clients[i%2], i, queue.WithPriority(priority))
	}
	consumers := []*queue.Consumer[int]{consume(e, clients[0]), consume(e, clients[1])}
	for i, want := range []int{3, 0, 2, 5, 4, 1} {
		ack(e, take(e, consumers[i%2], want, "items go out by priority, and then first in first out"))
	}
	waiter := await(e, consumers[0])
	kit.Quiet(e, waiter.Done, "an empty queue gives nothing")
	consumers[0].Close()
	consumers[1].Close()
	e.WantError(waiter.Err("closing ends a wait"), coord.ErrClosed, "a closed consumer says so")
	e.WantClean()
}

// loneRun has enough items that the consumer works from a listing, which goes stale.
func loneRun(e *kit.Env) {
	const items, deleted = 80, 5
	operator := e.Client()
	for i := range items {
		put(e, operator, i)
	}
	nodes := kit.Must(operator.List(e.Context(), path+"/items", coord.Names))
	slices.SortFunc(nodes, func(a, b coord.Node) int { return cmp.Compare(a.Seq, b.Seq) })
	want := 0
	e.NoError(runUntil(e.Timeout(kit.Patience), e.Client(), items-1, func(item int) {
		kit.Equal(e, item, want, "with no rival, Run keeps to the order")
		if want++; item == 0 {
			e.Parallel(deleted, func(i int) {
				e.NoError(operator.Delete(e.Context(), nodes[1+i].Path, coord.AnyVersion), "an operator can delete an item")
			})
			want += deleted
		}
	}), "Run gets to the last item")
}

func delay(e *kit.Env) {
	const wait = 300 * time.Millisecond
	c := e.Client()
	consumer, began := consume(e, c), time.Now()
	put(e, c, 1, queue.WithDelay(time.Hour))
	put(e, c, 2, queue.WithDelay(wait))
	item := take(e, consumer, 2, "a delayed item blocks nobody")
	e.Require(time.Since(began) >= wait, "an item is held back for its delay")
	e.NoError(item.Postpone(e.Context(), wait), "an item can be postponed")
	ack(e, take(e, consumer, 2, "a postponed item comes back"))
	e.Require(time.Since(began) >= 2*wait, "a postponed item is held back for its delay")
	kit.Equal(e, kit.Must(at(c).Len(e.Context())), 1, "postponing does not copy an item")
}

func returned(e *kit.Env) {
	a := e.Client()
	put(e, a, 1)
	put(e, a, 2)
	mine := consume(e, a)
	first := take(e, mine, 1, "the first item goes out first")
	e.NoError(first.Return(e.Context()), "an item can be returned")
	again := take(e, mine, 1, "a returned item keeps its place")
	e.WantError(first.Ack(e.Context()), coord.ErrFenced, "an earlier delivery cannot be acknowledged")
	theirs := consume(e, e.Client())
	ack(e, take(e, theirs, 2, "a claimed item goes to nobody else"))
	waiter := await(e, theirs)
	kit.Quiet(e, waiter.Done, "a claimed item goes to nobody else")
	e.NoError(again.Return(e.Context()), "an item can be returned")
	ack(e, waiter.Value("a returned item goes to another consumer"))
}

func deadConsumer(e *kit.Env) {
	a, b := e.Client(), e.Client()
	put(e, a, 1)
	stale := take(e, consume(e, a), 1, "an item goes out")
	waiter := await(e, consume(e, b))
	a.Link.Cut()
	a.Link.Expire()
	item := waiter.Value("a dead consumer's item goes to another")
	kit.Equal(e, item.ID(), stale.ID(), "an item keeps its ID")
	a.Link.Heal()
	// If the client learns of its loss while this is on its way, it cannot hear the refusal.
	err := stale.Ack(e.Context())
	e.Require(errors.Is(err, coord.ErrFenced) || errors.Is(err, coord.ErrSessionLost), "a stale acknowledgement fails: got %v", err)
	kit.Equal(e, kit.Must(at(b).Len(e.Context())), 1, "a stale acknowledgement removes nothing")
	ack(e, item)
}

func evictedConsumer(e *kit.Env) {
	a, b := e.Client(), e.Client()
	put(e, a, 1)
	stale := take(e, consume(e, a), 1, "an item goes out")
	e.NoError(b.Delete(e.Context(), path+"/claims/"+stale.ID(), coord.AnyVersion), "an operator can delete a claim")
	item := take(e, consume(e, b), 1, "an item without a claim goes out again")
	e.WantError(stale.Ack(e.Context()), coord.ErrFenced, "the server refuses a stale acknowledgement")
	ack(e, item)
}

func damagedItems(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	kit.Must(c.Create(ctx, path+"/items/stray", []byte("7")))
	e.NoError(queue.New[string](c.Client, path, queue.WithCodec(codec.Raw())).Put(ctx, "{oops"), "a put succeeds")
	put(e, c, 1)
	ack(e, take(e, consume(e, c), 1, "damaged items block nobody"))
	aside := kit.Must(c.List(ctx, path+"/rejected", coord.Children))
	e.Require(len(aside) == 1 && string(aside[0].Data) == "{oops", "an item that cannot be decoded is kept aside: got %v", aside)
	e.Require(kit.Must(c.Exists(ctx, path+"/items/stray")), "a stray node is left alone")
	kit.Equal(e, kit.Must(at(c).Len(ctx)), 0, "neither counts as an item")

	kit.Must(c.Create(ctx, coord.Join(path+"/items", aside[0].Name()), []byte("2")))
	ack(e, take(e, consume(e, c), 2, "an item that is put back under its name goes out"))
}

func bound(e *kit.Env) {
	const limit = 10
	a, b, ctx := e.Client(), e.Client(), e.Context()
	var accepted atomic.Int64
	e.Parallel(2*limit, func(i int) {
		if err := at(a, queue.WithMaxLength(limit)).Put(ctx, i); err == nil {
			accepted.Add(1)
		} else {
			e.WantError(err, queue.ErrFull, "a full queue says so")
		}
	})
	kit.Equal(e, accepted.Load(), limit, "one client fills a queue exactly")
	e.WantError(at(b, queue.WithMaxLength(limit)).Put(ctx, 0), queue.ErrFull, "a queue is full for everyone")
	ack(e, await(e, consume(e, b)).Value("an item goes out"))
	e.NoError(at(a, queue.WithMaxLength(limit)).Put(ctx, 0), "an acknowledgement makes room")

	const larger = 2 * limit
	for i := 0; i < 2*limit && at([]*kit.Client{a, b}[i%2], queue.WithMaxLength(larger)).Put(ctx, i) == nil; {
		i++
	}
	n := kit.Must(at(a).Len(ctx))
	e.Require(n >= larger && n <= larger+2, "two clients pass a bound of %d by at most one item each: got %d", larger, n)
}

func eachItemOnce(e *kit.Env) {
	const items, workers = 120, 4
	var deliveries [items]atomic.Int64
	var clients []*kit.Client
	var consumers []*queue.Consumer[int]
	var runs []<-chan struct{}
	for range workers {
		c := e.Client()
		consumer := consume(e, c)
		clients, consumers = append(clients, c), append(consumers, consumer)
		runs = append(runs, e.Go(func() {
			e.WantError(consumer.Run(e.Context(), func(_ context.Context, i int) error {
				if deliveries[i].Add(1) == 1 && i == 0 {
					return errors.New("not yet")
				}
				return nil
			}), coord.ErrClosed, "a worker runs until it is closed")
		}))
	}
	e.Parallel(workers, func(w int) {
		for i := w; i < items; i += workers {
			put(e, clients[w], i)
		}
	})
	e.Eventually("workers drain a queue", func() bool { return kit.Must(at(clients[0]).Len(e.Context())) == 0 })
	for w, consumer := range consumers {
		consumer.Close()
		kit.Await(e, runs[w], "closing ends a worker")
	}
	kit.Equal(e, deliveries[0].Load(), 2, "an item whose work fails goes out again")
	for i := 1; i < items; i++ {
		kit.Equal(e, deliveries[i].Load(), 1, "with no fault an item goes out once")
	}
	e.WantClean()
}

func calls(e *kit.Env) {
	const items = 5
	a, b := e.Client(), e.Client()
	q := at(a)
	for i := range items {
		e.NoError(q.Put(e.Context(), i), "a put succeeds")
	}
	kit.Equal(e, a.Link.Calls(faults.Commit), items, "a put is one commit")
	kit.Equal(e, a.Link.Calls(faults.Read), 1, "a producer counts the queue once")
	consumer := consume(e, b)
	for i := range items {
		ack(e, take(e, consumer, i, "items go out in order"))
	}
	kit.Equal(e, b.Link.Calls(faults.Commit), 2*items, "consuming an item is two commits")
	kit.Equal(e, b.Link.Calls(faults.Read), items, "consuming an item is one read")
	kit.Equal(e, b.Link.Calls(faults.Watch), 2, "a consumer has two watches")
	consumer.Close()

	for i := range items {
		put(e, a, i)
	}
	runner := e.Client()
	e.NoError(runUntil(e.Context(), runner, items-1, func(int) {}), "a worker reaches the last item")
	kit.Equal(e, runner.Link.Calls(faults.Commit), items+1, "a worker acknowledges an item and claims the next in one commit")
}

// runUntil runs a worker until it has seen the item last.
func runUntil(ctx context.Context, c *kit.Client, last int, work func(int)) error {
	consumer, err := at(c).Consume(ctx)
	if err != nil {
		return err
	}
	defer consumer.Close()
	err = consumer.Run(ctx, func(_ context.Context, item int) error {
		if work(item); item == last {
			return consumer.Close()
		}
		return nil
	})
	if errors.Is(err, coord.ErrClosed) {
		return nil
	}
	return err
}

func deletedDuringWork(e *kit.Env) {
	operator := e.Client()
	put(e, operator, 0)
	first := coord.Join(path+"/items", kit.Must(operator.Children(e.Context(), path+"/items"))[0])
	put(e, operator, 1)
	e.NoError(runUntil(e.Timeout(kit.Patience), e.Client(), 1, func(item int) {
		if item == 0 {
			e.NoError(operator.Delete(e.Context(), first, coord.AnyVersion), "an operator can delete an item")
		}
	}), "an acknowledgement that fails does not cost a worker the next item")
}
