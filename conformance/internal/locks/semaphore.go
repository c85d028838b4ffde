package locks

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
)

func semaphoreKeepsItsLimit(e *kit.Env) {
	const limit = 4
	clients := []*kit.Client{e.Client(), e.Client()}
	var taken atomic.Int64
	e.Parallel(6, func(i int) {
		c, n := clients[i%2], 1+i%3
		for range 4 {
			e.NoError(permits(c, n, limit).Do(e.Context(), func(ctx context.Context, _ *lock.Hold) error {
				now := taken.Add(int64(n))
				defer taken.Add(int64(-n))
				e.Require(now <= limit, "a semaphore of %d has no more permits out: got %d", limit, now)
				_, err := c.Exists(ctx, path) // to hold for a while
				return err
			}), "requests for several permits do not deadlock")
		}
	})
	e.WantClean()
}

func semaphoreIsFair(e *kit.Env) {
	a, b := e.Client(), e.Client()
	one, another := acquire(e, permits(a, 1, 3)), acquire(e, permits(b, 1, 3))
	large, small := queue(e, permits(b, 2, 3), 3), queue(e, permits(a, 1, 3), 4)
	kit.Quiet(e, small.Done, "a small request does not pass an earlier large one")
	who := kit.Must(lock.Contenders(e.Context(), a.Client, path))
	e.Require(len(who) == 4 && who[1].Holds && !who[2].Holds && who[2].Kind == lock.Counted && who[2].Permits == 2 && who[2].Limit == 3,
		"contenders show their permits: got %+v", who)

	release(e, another)
	two := large.Value("any holder's release frees its permits")
	kit.Quiet(e, small.Done, "a semaphore has no more permits than its limit")
	release(e, one)
	release(e, two, small.Value("a release lets the next waiter in"))
	e.WantClean()
}

func semaphoreTriesAtOnce(e *kit.Env) {
	clients := []*kit.Client{e.Client(), e.Client(), e.Client()}
	won := make(chan *lock.Hold, len(clients))
	e.Parallel(len(clients), func(i int) {
		h, err := permits(clients[i], 1, 1).TryAcquire(e.Context())
		if !errors.Is(err, lock.ErrBusy) {
			e.NoError(err, "TryAcquire takes a permit or finds none")
			won <- h
		}
	})
	kit.Equal(e, len(won), 1, "of those that try at once for a single permit, one gets it")
	kit.Equal(e, len(e.Entries()), 1, "a failed try leaves no entry")
	release(e, <-won)
}

func semaphoreLimitsMustAgree(e *kit.Env) {
	a, b := e.Client(), e.Client()
	held := acquire(e, permits(a, 1, 2))
	for _, l := range []lock.Locker{permits(b, 1, 3), permits(b, 1, 1), permits(a, 1, 3)} {
		_, err := l.Acquire(e.Context())
		e.WantError(err, lock.ErrLimitMismatch, "a contender with another limit is refused")
		_, err = l.TryAcquire(e.Context())
		e.WantError(err, lock.ErrLimitMismatch, "a try with another limit is refused")
	}
	e.NoError(held.Err(), "a contender with another limit does not disturb the holder")
	release(e, held)
	e.WantClean()
	release(e, acquire(e, permits(b, 3, 3)))
}

func sweepSemaphore(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		rival := t.Client()
		held := acquire(t.Env, permits(rival, 2, 3))
		var released atomic.Bool
		done := t.Go(func() {
			t.Succeeded(permits(t.Victim, 2, 3).Do(t.Ctx, func(context.Context, *lock.Hold) error {
				t.Require(released.Load(), "no fault lets a waiter past the limit")
				return nil
			}), "a wait for permits outlasts a fault")
		})
		t.Eventually("a waiter watches the line", func() bool { return t.Victim.Link.Calls(faults.Update) > 0 || t.Ctx.Err() != nil })
		released.Store(true)
		release(t.Env, held)
		kit.Await(t.Env, done, "a release reaches the waiter despite a fault")
		t.Settle()
		release(t.Env, acquire(t.Env, permits(rival, 3, 3)))
	})
}
