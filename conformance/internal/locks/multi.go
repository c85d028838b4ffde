package locks

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/quorate-go/quorate/backends/memory"
	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

func mutex(c *kit.Client, path string) lock.Locker { return lock.NewMutex(c.Client, path) }

// elsewhere opens a client with the case's namespace on another backend.
func elsewhere(e *kit.Env, cluster *memory.Cluster) *coord.Client {
	c := kit.Must(coord.Open(e.Context(), "mem://elsewhere", coord.WithDriver(cluster.Open), coord.WithNamespace(e.Namespace())))
	e.Cleanup(func() { c.Close() })
	return c
}

func multiInOppositeOrders(e *kit.Env) {
	other := memory.NewCluster()
	var holders atomic.Int32
	e.Parallel(4, func(i int) {
		c := e.Client()
		locks := []lock.Locker{mutex(c, "/a"), lock.NewMutex(elsewhere(e, other), "/a"), mutex(c, "/b")}
		if i%2 == 1 {
			slices.Reverse(locks)
		}
		for range 3 {
			e.NoError(lock.NewMulti(locks...).Do(e.Timeout(kit.Patience), func(ctx context.Context, _ *lock.Hold) error {
				kit.Equal(e, holders.Add(1), 1, "multi-locks on the same locks exclude each other")
				defer holders.Add(-1)
				_, err := c.Exists(ctx, "/a") // to hold for a while
				return err
			}), "multi-locks do not deadlock on order, even across backends")
		}
	})
	e.WantClean()
}

func multiIsAllOrNothing(e *kit.Env) {
	c := e.Client()
	held := acquire(e, mutex(e.Client(), "/b"))
	both := lock.NewMulti(mutex(c, "/b"), mutex(c, "/a"))
	wantBusy(e, both, "a multi-lock is busy if any of its locks is")
	kit.Equal(e, len(e.Entries()), 1, "a multi-lock that is busy keeps none of its locks")

	ctx, giveUp := context.WithCancel(e.Context())
	defer giveUp()
	waiter := kit.Start(e, func() (*lock.Hold, error) { return both.Acquire(ctx) })
	e.AwaitEntries(3, "a multi-lock waits in line")
	giveUp()
	e.WantError(waiter.Err("a wait ends with its context"), context.Canceled, "a wait ends with its context")
	release(e, held)
	e.WantClean()
}

func multiTakesARepeatedLockOnce(e *kit.Env) {
	a, b := e.Client(), e.Client()
	nested := lock.NewMutex(kit.Must(a.Sub("/locks")), "/job")
	h := acquire(e, lock.NewMulti(mutex(a, path), mutex(a, path), nested, mutex(b, path)))
	kit.Equal(e, len(e.Entries()), 1, "a lock listed twice is taken once, through whichever clients")
	kit.Equal(e, len(h.Members()), 4, "a multi-lock's hold has a member for each lock listed")
	release(e, h)
	_, err := lock.NewMulti(reader(a), writer(b)).Acquire(e.Context())
	e.WantError(err, coord.ErrConfig, "a lock listed for reading and for writing is refused")
	e.WantClean()
}

func multiEndsWithAnyMember(e *kit.Env) {
	a, b, ctx := e.Client(), e.Client(), e.Context()
	h := acquire(e, lock.NewMulti(mutex(a, "/z"), permits(b, 1, 2)))
	e.NoError(guardedWrite(ctx, a, h, "/early"), "a multi-lock's guard passes while it is held")
	e.NoError(lock.Evict(ctx, a.Client, path, h.Members()[1].Token()), "members are in the order listed")
	kit.Await(e, h.Context().Done(), "a multi-lock's hold ends when any member is lost")
	e.WantError(context.Cause(h.Context()), coord.ErrEvicted, "a multi-lock's hold ends with its member's cause")
	e.WantError(guardedWrite(ctx, a, h, "/late"), coord.ErrFenced, "the guard of a lost hold fails")
	wantBusy(e, mutex(b, "/z"), "the other members stay held until the holder has stopped")
	release(e, h)
	e.WantClean()
}

func sweepMulti(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		steady := t.Client()
		all := lock.NewMulti(mutex(t.Victim, "/a"), mutex(steady, "/b"), mutex(t.Victim, "/c"))
		t.Succeeded(all.Do(t.Ctx, func(context.Context, *lock.Hold) error { return nil }), "a multi-lock outlasts a fault")
		t.Settle()
		release(t.Env, acquire(t.Env, all))
	})
}
