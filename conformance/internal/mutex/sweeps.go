package mutex

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
)

func sweepAlone(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		var token int64
		err := mutex(t.Victim).Do(t.Ctx, func(ctx context.Context, h *lock.Hold) error {
			token = h.Token()
			return guardedWrite(ctx, t.Victim, h, "/result")
		})
		worked := t.Succeeded(err, "Do outlasts a fault")

		rival := t.Client()
		next := acquire(t.Env, rival)
		t.Require(next.Token() > token, "tokens rise with each holder: %d came after %d", next.Token(), token)
		written := kit.Must(rival.Exists(t.Context(), "/result"))
		t.Require(written || !worked, "a guarded write that succeeds is applied")
		t.Settle()
		kit.Equal(t.Env, kit.Must(rival.Exists(t.Context(), "/result")), written, "no guarded write lands once the next holder has the lock")
		t.NoError(guardedWrite(t.Context(), rival, next, "/rival"), "a late request does not disturb the next holder")
		release(t.Env, next)
	})
}

// waitAsVictim starts the victim waiting, and returns once it has a watch on the
// line or has given up.
func waitAsVictim(ctx context.Context, t *kit.Trial) *kit.Pending[*lock.Hold] {
	waiter := kit.Start(t.Env, func() (*lock.Hold, error) { return mutex(t.Victim).Acquire(ctx) })
	t.Eventually("a waiter watches the line", func() bool { return t.Victim.Link.Calls(faults.Update) > 0 || ended(waiter) })
	return waiter
}

func ended(waiter *kit.Pending[*lock.Hold]) bool {
	select {
	case <-waiter.Done:
		return true
	default:
		return false
	}
}

func sweepBehindAHolder(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		rival := t.Client()
		held := acquire(t.Env, rival)
		waiter := waitAsVictim(t.Ctx, t)
		t.Require(!ended(waiter) || waiter.Err("") != nil, "no fault lets a waiter in while the lock is held")
		release(t.Env, held)

		h, err := waiter.Result("a release reaches the waiter despite a fault")
		if t.Succeeded(err, "a wait outlasts a fault") {
			t.Require(h.Token() > held.Token(), "tokens rise with each holder: %d came after %d", h.Token(), held.Token())
			if second, err := mutex(rival).TryAcquire(t.Context()); !errors.Is(err, lock.ErrBusy) {
				t.NoError(err, "TryAcquire takes the lock or finds it busy")
				t.WantError(guardedWrite(t.Context(), t.Victim, h, "/both"), coord.ErrFenced, "a lock has one holder whose guard passes")
				release(t.Env, second)
			}
			t.Succeeded(h.Release(t.Ctx), "a release outlasts a fault")
		}
		t.Settle()
		release(t.Env, acquire(t.Env, rival))
	})
}

func sweepGivingUp(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		rival := t.Client()
		held := acquire(t.Env, rival)
		ctx, giveUp := context.WithCancel(t.Ctx)
		waiter := waitAsVictim(ctx, t)
		giveUp()
		t.WantError(waiter.Err("a wait ends with its context"), context.Canceled, "no fault lets a waiter in while the lock is held")
		t.AwaitEntries(1, "a waiter that gives up leaves the line despite a fault")
		t.Settle()
		t.NoError(guardedWrite(t.Context(), rival, held, "/rival"), "a waiter's clean-up does not disturb the holder")
		release(t.Env, held)
	})
}
