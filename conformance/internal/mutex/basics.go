package mutex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
)

func oneHolderAtATime(e *kit.Env) {
	a, b := e.Client(), e.Client()
	shared := mutex(a)
	// Contenders that share a Mutex, only a client, and nothing.
	mutexes := []*lock.Mutex{shared, shared, mutex(a), mutex(b), mutex(b), mutex(e.Client())}
	var holders, token atomic.Int64
	e.Parallel(len(mutexes), func(i int) {
		for range 8 {
			h := kit.Must(mutexes[i].Acquire(e.Context()))
			kit.Equal(e, holders.Add(1), 1, "a lock has one holder at a time")
			last := token.Swap(h.Token())
			e.Require(h.Token() > last, "tokens rise with each holder: %d came after %d", h.Token(), last)
			time.Sleep(time.Millisecond) // time for another to get in, if it can
			holders.Add(-1)
			release(e, h)
		}
	})
	e.WantClean()
}

func firstComeFirstServed(e *kit.Env) {
	clients := []*kit.Client{e.Client(), e.Client(), e.Client(), e.Client()}
	held := acquire(e, clients[0])
	var waiters []*kit.Pending[*lock.Hold]
	for i, c := range []int{1, 0, 2, 1, 3, 0} {
		waiters = append(waiters, queue(e.Context(), e, mutex(clients[c]), i+2))
	}
	kit.Quiet(e, waiters[0].Done, "a waiter waits while the lock is held")
	for i, waiter := range waiters {
		release(e, held)
		held = waiter.Value("a release lets in the waiter that came first")
		for _, later := range waiters[i+1:] {
			select {
			case <-later.Done:
				e.Fatalf("a release lets in only one waiter")
			default:
			}
		}
	}
	release(e, held)
	e.WantClean()
}

func tryAcquire(e *kit.Env) {
	clients, ctx := []*kit.Client{e.Client(), e.Client(), e.Client()}, e.Context()
	held, err := mutex(clients[0]).TryAcquire(ctx)
	e.NoError(err, "TryAcquire takes a free lock")
	for _, c := range clients {
		_, err := mutex(c).TryAcquire(ctx)
		e.WantError(err, lock.ErrBusy, "TryAcquire does not take a held lock, even from its own client")
	}
	kit.Equal(e, len(e.Entries()), 1, "a try that fails leaves no entry")
	release(e, held)

	for range 5 {
		holds := make(chan *lock.Hold, len(clients))
		e.Parallel(len(clients), func(i int) {
			if h, err := mutex(clients[i]).TryAcquire(ctx); !errors.Is(err, lock.ErrBusy) {
				holds <- kit.Must(h, err)
			}
		})
		kit.Equal(e, len(holds), 1, "of several tries at a free lock exactly one succeeds")
		release(e, <-holds)
	}
	e.WantClean()
}

func do(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	failure := errors.New("the work failed")
	err := mutex(c).Do(ctx, func(ctx context.Context, _ *lock.Hold) error {
		_, err := mutex(c).TryAcquire(ctx)
		e.WantError(err, lock.ErrBusy, "Do holds the lock while its work runs")
		return failure
	})
	e.WantError(err, failure, "Do returns the error of its work")
	kit.Equal(e, len(e.Entries()), 0, "Do has released the lock when it returns")

	cancelled, cancel := context.WithCancel(ctx)
	defer cancel()
	err = mutex(c).Do(cancelled, func(ctx context.Context, h *lock.Hold) error {
		cancel()
		kit.Await(e, ctx.Done(), "the work's context ends with the caller's")
		return h.Err()
	})
	e.NoError(err, "Do keeps the lock until its work has returned")
	e.WantClean()

	err = mutex(c).Do(ctx, func(ctx context.Context, _ *lock.Hold) error {
		c.Link.Expire()
		kit.Await(e, ctx.Done(), "the work's context ends when the lock is lost")
		return nil
	})
	e.Require(isLoss(err), "Do reports that the lock was lost, whatever its work returns: got %v", err)

	func() {
		defer func() { kit.Equal(e, recover(), "in the work", "Do lets a panic through") }()
		_ = mutex(c).Do(ctx, func(context.Context, *lock.Hold) error { panic("in the work") })
	}()
	e.WantClean()
}

func contextBoundsTheWaitAlone(e *kit.Env) {
	a, b := e.Client(), e.Client()
	ctx, cancel := context.WithCancel(e.Context())
	held := kit.Must(mutex(a).Acquire(ctx))
	cancel()
	_, err := mutex(b).Acquire(e.Timeout(kit.Moment))
	e.WantError(err, context.DeadlineExceeded, "a wait ends with its context")
	e.AwaitEntries(1, "a waiter that gives up leaves the line")
	e.NoError(held.Context().Err(), "a hold outlasts the context that acquired it")
	release(e, held)

	_, err = mutex(b).Acquire(ctx)
	e.WantError(err, context.Canceled, "a context that has ended acquires nothing")
	e.WantClean()
}

func releaseIsIdempotent(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	m := mutex(c)
	first := kit.Must(m.Acquire(ctx))
	waiter := queue(ctx, e, m, 2)
	e.Parallel(3, func(int) { release(e, first) })
	wantLoss(e, first, coord.ErrReleased, "a release ends the hold's context")
	second := waiter.Value("a release lets the next waiter in")

	release(e, first)
	e.NoError(guardedWrite(ctx, c, second, "/second"), "one hold cannot release another")
	e.WantError(guardedWrite(ctx, c, first, "/first"), coord.ErrFenced, "the guard of a released hold fails")
	release(e, second)
	e.WantClean()
}

func contenders(e *kit.Env) {
	a, b, onlooker, ctx := e.Client(), e.Client(), e.Client(), e.Context()
	list := func() []lock.Contender { return kit.Must(lock.Contenders(ctx, onlooker.Client, path)) }
	kit.Equal(e, len(list()), 0, "a lock that was never used has no contenders")

	start := time.Now()
	held := acquire(e, a, lock.WithLabel("first"))
	waiter := queue(ctx, e, mutex(b, lock.WithLabel("second")), 2)
	line := list()
	kit.Equal(e, len(line), 2, "Contenders lists the holder and the waiters")
	for i, label := range []string{"first", "second"} {
		c := line[i]
		e.Require(c.Label == label && c.Holds == (i == 0), "Contenders lists the holder and then the waiters: got %+v", line)
		e.Require(c.Host == kit.Must(os.Hostname()) && c.PID == os.Getpid() && c.Since.Sub(start).Abs() < time.Minute,
			"a contender has its host, process and time: got %+v", c)
	}
	release(e, held)
	next := waiter.Value("a release lets the next waiter in")
	e.Require(line[0].Token == held.Token() && line[1].Token == next.Token(), "Contenders gives the holds' tokens: got %+v", line)
	kit.Equal(e, onlooker.Link.Calls(faults.Commit), 0, "listing contenders writes nothing")
}

func waiterThatGivesUpLetsNobodyIn(e *kit.Env) {
	held := acquire(e, e.Client())
	impatient, giveUp := context.WithCancel(e.Context())
	defer giveUp()
	quitters := []*kit.Pending[*lock.Hold]{queue(impatient, e, mutex(e.Client()), 2), queue(impatient, e, mutex(e.Client()), 3)}
	last := queue(e.Context(), e, mutex(e.Client()), 4)
	giveUp()
	for _, quitter := range quitters {
		e.WantError(quitter.Err("a wait ends with its context"), context.Canceled, "a wait ends with its context")
	}
	e.AwaitEntries(2, "a waiter that gives up leaves the line")
	kit.Quiet(e, last.Done, "that the entries just ahead have gone does not make a waiter the holder")
	release(e, held)
	release(e, last.Value("a release reaches a waiter whose predecessors gave up"))
	e.WantClean()
}

func releaseBeforeTheWatchStarts(e *kit.Env) {
	a, b := e.Client(), e.Client()
	held := acquire(e, a)
	sprung := b.Link.On(faults.Is(faults.Watch), faults.Before(func() { <-e.Go(func() { release(e, held) }) }))
	release(e, acquire(e, b))
	kit.Await(e, sprung, "a waiter watches the line")
	e.WantClean()
}

func usedNamesLeaveNothing(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	tokens := make([]int64, 100)
	for range 2 {
		e.Parallel(len(tokens), func(i int) {
			h := kit.Must(lock.NewMutex(c.Client, fmt.Sprint("/locks/", i)).Acquire(ctx))
			e.Require(h.Token() > tokens[i], "tokens rise even after a lock's path has gone: %d came after %d", h.Token(), tokens[i])
			tokens[i] = h.Token()
			release(e, h)
		})
		e.WantClean()
	}
	for _, n := range kit.Must(c.List(ctx, "/", coord.Subtree)) {
		e.Require(n.Dir, "a lock that is not in use has no written node: found %q", n.Path)
	}
}
