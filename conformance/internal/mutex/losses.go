package mutex

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
)

func guardedWrite(ctx context.Context, c *kit.Client, h *lock.Hold, path string) error {
	_, err := c.Commit(ctx, h.Guard(), coord.CreateOp(path, nil))
	return err
}

// isLoss allows for a holder that sees its entry go before it hears why.
func isLoss(err error) bool {
	return errors.Is(err, coord.ErrSessionLost) || errors.Is(err, coord.ErrEvicted)
}

func cutOffHolderIsToldFirst(e *kit.Env) {
	a, b, ctx := e.Client(kit.ShortLived()), e.Client(), e.Context()
	held := acquire(e, a)
	rival := kit.Start(e, func() (*lock.Hold, error) {
		h, err := mutex(b).Acquire(ctx)
		// Not held.Err, which would look at the clock and end the context itself.
		e.WantError(context.Cause(held.Context()), coord.ErrSessionLost, "a holder that is cut off is told before its rival acquires")
		return h, err
	})
	e.AwaitEntries(2, "a waiter has one entry in the line")
	a.Net.Cut()
	inFlight := kit.Start(e, func() (struct{}, error) { return struct{}{}, guardedWrite(ctx, a, held, "/sent-while-cut") })
	next := rival.Value("a rival acquires once the holder's session has expired")
	e.Require(next.Token() > held.Token(), "tokens rise with each holder: %d came after %d", next.Token(), held.Token())

	a.Net.Heal()
	e.Require(inFlight.Err("a write ends with its session") != nil, "a guarded write that arrives after the loss does not succeed")
	e.WantError(guardedWrite(ctx, a, held, "/sent-later"), coord.ErrFenced, "the guard of a lost hold fails")
	release(e, held)
	e.NoError(guardedWrite(ctx, b, next, "/rival"), "releasing a lost hold does not disturb the next")
	release(e, next)
	release(e, acquire(e, a))
	for _, path := range []string{"/sent-while-cut", "/sent-later"} {
		e.Require(!kit.Must(b.Exists(ctx, path)), "a former holder's guarded write is never applied: found %q", path)
	}
}

func holdOutlastsShortOutages(e *kit.Env) {
	a, b, ctx := e.Client(coord.WithSessionTTL(2*kit.ShortTTL)), e.Client(), e.Context()
	held := acquire(e, a)
	waiter := queue(ctx, e, mutex(b), 2)
	a.Link.On(faults.Is(faults.Renew), faults.LoseRequest)
	a.Link.On(faults.Is(faults.Renew), faults.LoseReply)
	a.Net.Cut()
	e.Sleep(kit.Moment)
	a.Net.Reset()
	a.Net.Heal()
	e.Sleep(5 * kit.ShortTTL / 2) // well past the first deadline

	e.NoError(held.Err(), "an outage that ends in time for a renewal disturbs no hold")
	e.NoError(guardedWrite(ctx, a, held, "/still-mine"), "an outage that ends in time for a renewal disturbs no hold")
	kit.Quiet(e, waiter.Done, "a waiter waits while the lock is held")
	release(e, held)
	release(e, waiter.Value("a release lets the next waiter in"))
	e.WantClean()
}

// pausedHolderIsFenced stops a write after the client's last look at the hold,
// so that only the server can refuse it.
func pausedHolderIsFenced(e *kit.Env) {
	a, b, operator, ctx := e.Client(), e.Client(), e.Client(), e.Context()
	for _, lose := range []func(){a.Link.Expire, func() { evict(e, operator, 0) }} {
		held := acquire(e, a)
		var next *lock.Hold
		resumed := a.Link.On(faults.Writes(driver.Create), func(_ context.Context, _ *faults.Link, send faults.Send) error {
			<-e.Go(func() {
				lose()
				next = acquire(e, b)
			})
			return send(ctx)
		})
		err := guardedWrite(ctx, a, held, "/stale")
		e.Require(errors.Is(err, coord.ErrFenced) || errors.Is(err, coord.ErrOutcomeUnknown), "a paused holder's guarded write fails: got %v", err)
		kit.Await(e, resumed, "a rival acquires once the holder's entry is gone")
		e.Require(next.Token() > held.Token(), "tokens rise with each holder: %d came after %d", next.Token(), held.Token())
		e.Require(!kit.Must(b.Exists(ctx, "/stale")), "a paused holder's guarded write is never applied")
		release(e, next)
	}
}

// evict deletes the entry at the given place in the line.
func evict(e *kit.Env, operator *kit.Client, place int) {
	line := kit.Must(lock.Contenders(e.Context(), operator.Client, path))
	e.NoError(operator.Delete(e.Context(), line[place].Path, coord.AnyVersion), "an operator can delete an entry")
}

func connectedHolderHearsOfExpiry(e *kit.Env) {
	a, b := e.Client(), e.Client()
	held := acquire(e, a)
	waiter := queue(e.Context(), e, mutex(b), 2)
	deadline := held.Session().Deadline()
	a.Link.Expire()
	soon, cancel := context.WithDeadline(e.Context(), deadline.Add(-held.Session().Margin()))
	defer cancel()
	kit.Await(e, held.Context().Done(), "a connected holder hears that its session has ended")
	e.Require(soon.Err() == nil && isLoss(held.Err()), "a connected holder hears of an expiry well before its deadline: got %v", held.Err())
	release(e, waiter.Value("an expiry lets the next waiter in"))
	e.WantClean()
}

func holderHearsOfEviction(e *kit.Env) {
	a, operator := e.Client(), e.Client()
	for _, watching := range []bool{false, true} {
		held := acquire(e, a)
		if watching {
			e.Eventually("a lasting hold watches its entry", func() bool { return a.Link.InFlight(faults.Watch) > 0 })
		}
		evict(e, operator, 0)
		wantLoss(e, held, coord.ErrEvicted, "a holder hears that its entry was deleted")
		e.WantError(guardedWrite(e.Context(), a, held, "/late"), coord.ErrFenced, "the guard of an evicted hold fails")
		e.WantClean()
	}
}

func waiterRejoins(e *kit.Env) {
	a, b, ctx := e.Client(), e.Client(), e.Context()
	for _, lose := range []func(){b.Link.Expire, func() { evict(e, a, 1) }} {
		held := acquire(e, a)
		waiter := queue(ctx, e, mutex(b), 2)
		lost := kit.Must(lock.Contenders(ctx, a.Client, path))[1]
		lose()
		kit.Quiet(e, waiter.Done, "a waiter that loses its entry neither acquires nor gives up")
		release(e, held)
		next := waiter.Value("a waiter that loses its entry joins the line again")
		e.Require(next.Token() > lost.Token, "a waiter never holds by an entry that it has lost")
		release(e, next)
		e.WantClean()
	}
}

func idleClientRecovers(e *kit.Env) {
	c := e.Client()
	first := acquire(e, c)
	release(e, first)
	c.Link.Expire()
	second := acquire(e, c)
	e.Require(second.Token() > first.Token(), "tokens rise across sessions: %d came after %d", second.Token(), first.Token())
	e.NoError(guardedWrite(e.Context(), c, second, "/mine"), "a hold in a new session is good")
	release(e, second)
	e.WantClean()
}

func failedReleaseGoesOn(e *kit.Env) {
	a, b := e.Client(), e.Client()
	held := acquire(e, a)
	waiter := queue(e.Context(), e, mutex(b), 2)
	a.Net.Cut()
	e.WantError(held.Release(e.Timeout(kit.Moment)), context.DeadlineExceeded, "a release that the server has not confirmed says so")
	wantLoss(e, held, coord.ErrReleased, "a release ends the hold's context at once")
	a.Net.Reset()
	a.Net.Heal()
	release(e, waiter.Value("a release that failed goes on in the background"))
	e.NoError(held.Session().Err(), "a failed release is made good within the session")
	release(e, acquire(e, a))
	e.WantClean()
}

func abandonedAcquireLeavesNothing(e *kit.Env) {
	a, b := e.Client(), e.Client()
	release(e, acquire(e, a)) // so that the next create is the first request to be broken
	for _, fault := range []func(){a.Net.DropReplies, a.Net.HoldRequests} {
		fault()
		_, err := mutex(a).Acquire(e.Timeout(kit.Moment))
		e.WantError(err, context.DeadlineExceeded, "a wait ends with its context")
		a.Net.Heal()
		e.WantClean()
		release(e, acquire(e, b))
		release(e, acquire(e, a))
	}
}

func closeEndsHoldsAndWaits(e *kit.Env) {
	a, b, ctx := e.Client(), e.Client(), e.Context()
	held := acquire(e, a)
	own := queue(ctx, e, mutex(a), 2)
	rival := kit.Start(e, func() (*lock.Hold, error) {
		h, err := mutex(b).Acquire(ctx)
		e.WantError(context.Cause(held.Context()), coord.ErrClosed, "Close tells a holder before its rival acquires")
		return h, err
	})
	e.AwaitEntries(3, "a waiter has one entry in the line")
	a.Close()
	e.WantError(own.Err("Close ends a wait"), coord.ErrClosed, "Close ends a wait")
	_, err := mutex(a).Acquire(ctx)
	e.WantError(err, coord.ErrClosed, "a closed client acquires nothing")
	release(e, held)
	release(e, rival.Value("Close lets the next waiter in"))
	e.WantClean()
}
