package locks

import (
	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/lock"
)

const curatorRevoke = "__REVOKE__"

func holder(e *kit.Env, c *kit.Client) lock.Contender {
	who := kit.Must(lock.Contenders(e.Context(), c.Client, path))
	e.Require(len(who) > 0, "a holder is listed")
	return who[0]
}

func revokeOnlyAsks(e *kit.Env) {
	a, b, ctx := e.Client(), e.Client(), e.Context()
	h := acquire(e, lock.NewRWMutex(a.Client, path, lock.WithLabel("mine")).Writer())
	kit.Quiet(e, h.Revoked(), "a holder that nobody has asked is not revoked")
	e.NoError(lock.Revoke(ctx, b.Client, path, h.Token()), "a holder can be asked to let go")
	kit.Await(e, h.Revoked(), "a holder that listens hears the request")
	who := holder(e, b)
	e.Require(who.Revoked && who.Label == "mine" && who.PID != 0, "a request keeps who the holder is: got %+v", who)
	e.NoError(guardedWrite(ctx, a, h, "/finishing"), "a request ends neither the hold nor its guard")
	release(e, h)
	e.WantError(lock.Revoke(ctx, b.Client, path, h.Token()), coord.ErrNotFound, "a request names one holder")
	e.WantClean()
}

func revokeAsCuratorDoes(e *kit.Env) {
	a, java, ctx := e.Client(), e.Client(), e.Context()
	h := acquire(e, lock.NewMutex(a.Client, path, lock.WithLabel("mine")))
	kit.Must(java.Set(ctx, holder(e, java).Path, []byte(curatorRevoke), coord.AnyVersion))
	kit.Await(e, h.Revoked(), "a holder hears Curator's request, even one from before it listened")
	e.Eventually("a holder that listens restores who it is", func() bool { return holder(e, java).Label == "mine" })
	release(e, h)

	// A revocable Curator lock stores nothing, and any other its address.
	for _, tc := range []struct {
		before, after string
		err           error
	}{{"", curatorRevoke, nil}, {"192.0.2.1", "192.0.2.1", lock.ErrNotRevocable}} {
		entry, _, err := java.Claim(ctx, path+"/*-lock-", []byte(tc.before), coord.Sequential)
		e.NoError(err, "a foreign entry can be made")
		e.WantError(lock.Revoke(ctx, a.Client, path, entry.Token()), tc.err, "only a revocable Curator lock is asked")
		kit.Equal(e, string(kit.Must(java.Get(ctx, entry.Path())).Data), tc.after, "a request is in Curator's form, and destroys no data")
		e.NoError(entry.Release(ctx), "a claim can be released")
	}
	e.WantClean()
}

func evictRemovesOneHolder(e *kit.Env) {
	a, b, ctx := e.Client(), e.Client(), e.Context()
	stuck, sound := acquire(e, permits(a, 1, 2)), acquire(e, permits(a, 1, 2))
	waiter := queue(e, permits(b, 1, 2), 3)
	e.NoError(lock.Evict(ctx, b.Client, path, stuck.Token()), "a holder can be evicted")
	kit.Await(e, stuck.Context().Done(), "an evicted holder is told")
	next := waiter.Value("an eviction lets the next waiter in")
	e.WantError(lock.Evict(ctx, b.Client, path, stuck.Token()), coord.ErrNotFound, "an eviction never hits a successor")
	e.NoError(guardedWrite(ctx, a, sound, "/sound"), "an eviction disturbs no other holder")
	release(e, stuck, sound, next)
	e.WantClean()
}

func sweepRevoke(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		h := acquire(t.Env, mutex(t.Client(), path))
		err := lock.Revoke(t.Ctx, t.Victim.Client, path, h.Token())
		if t.Succeeded(err, "a request outlasts a fault") {
			kit.Await(t.Env, h.Revoked(), "a request that succeeds is heard")
		}
		t.Settle()
		t.NoError(h.Err(), "a request never ends the hold")
		release(t.Env, h)
	})
}
