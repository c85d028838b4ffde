package locks

import (
	"context"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
)

func reentrantIsFreeAfterTheLastRelease(e *kit.Env) {
	c := e.Client()
	m := lock.NewReentrantMutex(c.Client, path)
	outer := acquire(e, m)
	before := c.Link.Calls(faults.Commit)
	inner, err := lock.NewReentrantMutex(c.Client, path).Acquire(outer.Context())
	e.NoError(err, "a hold's context re-enters the lock")
	kit.Equal(e, inner.Token(), outer.Token(), "re-entering keeps the token")
	release(e, outer, outer)
	kit.Equal(e, c.Link.Calls(faults.Commit), before, "re-entering, and all releases but the last, write nothing")

	wantBusy(e, m, "the lock is held until every hold is released, and only its context re-enters")
	e.WantError(guardedWrite(e.Context(), c, outer, "/outer"), coord.ErrFenced, "the guard of a released hold fails")
	e.NoError(guardedWrite(e.Context(), c, inner, "/inner"), "an inner hold can outlast the outer")
	release(e, inner)
	e.WantClean()
}

func lostHoldCannotBeReentered(e *kit.Env) {
	c := e.Client()
	m := lock.NewReentrantMutex(c.Client, path)
	outer := acquire(e, m)
	inner := kit.Must(m.Acquire(outer.Context()))
	e.NoError(lock.Evict(e.Context(), e.Client().Client, path, outer.Token()), "a holder can be evicted")
	kit.Await(e, inner.Context().Done(), "an inner hold is lost with the lock")
	_, err := m.Acquire(context.WithoutCancel(outer.Context()))
	e.WantError(err, coord.ErrEvicted, "a lost hold cannot be re-entered")
	release(e, inner, outer)
	e.WantClean()
}

func sweepReentrant(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		m := lock.NewReentrantMutex(t.Victim.Client, path)
		t.Succeeded(m.Do(t.Ctx, func(ctx context.Context, _ *lock.Hold) error {
			return m.Do(ctx, func(context.Context, *lock.Hold) error { return nil })
		}), "nested calls of Do outlast a fault")
		t.Settle()
		release(t.Env, acquire(t.Env, m))
	})
}
