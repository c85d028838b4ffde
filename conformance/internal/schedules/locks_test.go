package schedules

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/election"
	"github.com/quorate-go/quorate/recipes/lock"
)

// withLock takes l in any of the three ways, and calls work if it is granted.
func withLock(ctx context.Context, a *actor, l lock.Locker, work func(*lock.Hold)) {
	if a.oneIn(4) {
		a.ok(ctx, "does", l.Do(ctx, func(_ context.Context, h *lock.Hold) error { work(h); return nil }), losses...)
		return
	}
	take, expected := l.Acquire, []error(nil)
	if a.oneIn(4) {
		take, expected = l.TryAcquire, []error{lock.ErrBusy}
	}
	if h, err := take(ctx); a.ok(ctx, "acquires", err, expected...) {
		if a.oneIn(6) {
			h.Revoked() // starts a watch, which must end with the hold
		}
		work(h)
		a.ok(ctx, "releases", h.Release(ctx))
	}
}

// revoke asks any contender to let go, which rewrites its entry under its guards.
func revoke(ctx context.Context, a *actor, path string) {
	contenders, err := lock.Contenders(ctx, a.client, path)
	if a.ok(ctx, "lists contenders", err) && len(contenders) > 0 {
		a.ok(ctx, "revokes", lock.Revoke(ctx, a.client, path, pick(a.dice, contenders...).Token), coord.ErrNotFound)
	}
}

func mutexes(*world) workload {
	paths := []string{"/mutex/a", "/mutex/b"}
	rooms := []*room{newRoom(paths[0], 1), newRoom(paths[1], 1)}
	both := func(ctx context.Context, a *actor) {
		i := a.below(2)
		withLock(ctx, a, lock.NewMulti(lock.NewMutex(a.client, paths[i]), lock.NewMutex(a.client, paths[1-i])), func(h *lock.Hold) {
			rooms[i].enter(a, h.Members()[0], 1)
			rooms[1-i].occupy(ctx, a, h.Members()[1], 1)
		})
	}
	twice := func(ctx context.Context, a *actor) {
		m := lock.NewReentrantMutex(a.client, paths[0])
		withLock(ctx, a, m, func(h *lock.Hold) {
			inner, err := m.Acquire(h.Context())
			if a.ok(h.Context(), "re-enters", err, losses...) {
				a.require(inner.Token() == h.Token(), "re-entry keeps the token")
				a.ok(ctx, "leaves once", inner.Release(ctx))
			}
			rooms[0].occupy(ctx, a, h, 1)
		})
	}
	one := func(ctx context.Context, a *actor) {
		i := pick(a.dice, 0, 0, 0, 1)
		withLock(ctx, a, lock.NewMutex(a.client, paths[i]), func(h *lock.Hold) { rooms[i].occupy(ctx, a, h, 1) })
	}
	return workload{
		act: func(ctx context.Context, a *actor) { pick(a.dice, one, one, one, twice, both)(ctx, a) },
		audit: func(ctx context.Context, a *actor) {
			rooms[0].audit(ctx, a)
			rooms[1].audit(ctx, a)
		},
	}
}

func rwMutex(*world) workload {
	const everyone = 1000
	r := newRoom("/rw", everyone)
	return workload{audit: r.audit, act: func(ctx context.Context, a *actor) {
		m := lock.NewRWMutex(a.client, "/rw")
		if a.oneIn(4) {
			revoke(ctx, a, "/rw")
		}
		if a.oneIn(2) {
			withLock(ctx, a, m.Reader(), func(h *lock.Hold) { r.occupy(ctx, a, h, 1) })
			return
		}
		withLock(ctx, a, m.Writer(), func(h *lock.Hold) {
			if r.occupy(ctx, a, h, everyone); a.oneIn(2) {
				return
			}
			if read, err := h.Downgrade(ctx); a.ok(ctx, "downgrades", err, losses...) {
				r.occupy(ctx, a, read, 1)
				a.ok(ctx, "stops reading", read.Release(ctx))
			}
		})
	}}
}

func semaphore(w *world) workload {
	limit := 2 + w.dice.below(2)
	r := newRoom("/semaphore/leases", limit)
	return workload{audit: r.audit, act: func(ctx context.Context, a *actor) {
		n := pick(a.dice, 1, 1, 2, limit)
		withLock(ctx, a, lock.NewSemaphore(a.client, "/semaphore", limit).Permits(n), func(h *lock.Hold) { r.occupy(ctx, a, h, n) })
	}}
}

func elections(*world) workload {
	r := newRoom("/election", 1)
	retire := errors.New("one term is enough")
	run := func(ctx context.Context, a *actor, e *election.Election) {
		err := e.Run(ctx, func(leading context.Context) error {
			r.occupy(ctx, a, election.TermOf(leading), 1)
			return retire
		})
		a.ok(ctx, "campaigns", err, retire)
	}
	latch := func(ctx context.Context, a *actor, e *election.Election) {
		l, err := e.Join(ctx)
		if !a.ok(ctx, "joins", err) {
			return
		}
		defer l.Close()
		if term, err := l.Await(ctx); a.ok(ctx, "awaits", err) {
			r.occupy(ctx, a, term, 1)
		}
	}
	return workload{
		act: func(ctx context.Context, a *actor) {
			pick(a.dice, run, latch)(ctx, a, election.New(a.client, "/election"))
		},
		audit: r.audit,
	}
}
