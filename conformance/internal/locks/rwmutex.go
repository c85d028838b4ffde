package locks

import (
	"context"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
)

func readersAndWritersTakeTurns(e *kit.Env) {
	a, b := e.Client(), e.Client()
	first := acquire(e, writer(a))
	r1, r2 := queue(e, reader(b), 2), queue(e, reader(a), 3)
	second, late := queue(e, writer(e.Client()), 4), queue(e, reader(b), 5)
	kit.Quiet(e, r1.Done, "a writer holds alone")

	release(e, first)
	h1, h2 := r1.Value("a reader waits only for earlier writers"), r2.Value("readers hold together")
	release(e, h1)
	kit.Quiet(e, second.Done, "a writer waits for every earlier reader")
	release(e, h2)
	w := second.Value("a writer waits only for earlier entries")
	e.Require(w.Token() > first.Token(), "tokens rise with each writer: %d came after %d", w.Token(), first.Token())
	kit.Quiet(e, late.Done, "a reader does not pass an earlier writer")
	release(e, w)
	release(e, late.Value("a release lets the next waiter in"))
	e.WantClean()
}

func downgradeAdmitsOnlyReaders(e *kit.Env) {
	a, b, ctx := e.Client(), e.Client(), e.Context()
	w := acquire(e, writer(a))
	next, rival := queue(e, reader(b), 2), queue(e, writer(e.Client()), 3)
	r, err := w.Downgrade(w.Context())
	e.NoError(err, "a writer can downgrade, even with its own context")
	e.WantError(context.Cause(w.Context()), coord.ErrReleased, "a downgrade ends the write hold")
	e.WantError(guardedWrite(ctx, a, w, "/as-writer"), coord.ErrFenced, "a downgrade ends the write hold's guard")
	other := next.Value("a downgrade lets the readers behind it in")
	who := kit.Must(lock.Contenders(ctx, b.Client, path))
	e.Require(len(who) == 3 && who[0].Kind == lock.Shared && who[1].Holds && !who[2].Holds, "a downgraded writer is listed as a reader: got %+v", who)

	release(e, w, other)
	kit.Quiet(e, rival.Done, "a writer waits until a downgraded holder stops reading")
	e.NoError(guardedWrite(ctx, a, r, "/as-reader"), "the read hold outlasts the write hold's release")
	_, err = r.Downgrade(ctx)
	e.WantError(err, lock.ErrNotWriter, "only a writer can downgrade")
	_, err = w.Downgrade(ctx)
	e.WantError(err, coord.ErrReleased, "a writer downgrades once")
	release(e, r)
	release(e, rival.Value("a release lets the next waiter in"))
	e.WantClean()
}

func downgradeFencesAWriteUnderWay(e *kit.Env) {
	c, ctx := e.Client(), e.Context()
	w := acquire(e, writer(c))
	var r *lock.Hold
	c.Link.On(faults.Writes(driver.Create), func(_ context.Context, _ *faults.Link, send faults.Send) error {
		<-e.Go(func() { r = kit.Must(w.Downgrade(ctx)) })
		return send(ctx)
	})
	e.WantError(guardedWrite(ctx, c, w, "/late"), coord.ErrFenced, "no guarded write lands once readers may be in")
	release(e, r)
	e.WantClean()
}

func evictedWriterCannotDowngrade(e *kit.Env) {
	c, operator, ctx := e.Client(), e.Client(), e.Context()
	w := acquire(e, writer(c))
	w.Guard()
	c.Link.On(faults.Is(faults.Read), faults.Before(func() {
		<-e.Go(func() { e.NoError(lock.Evict(ctx, operator.Client, path, w.Token()), "an operator can evict a writer") })
	}))
	_, err := w.Downgrade(ctx)
	e.WantError(err, coord.ErrEvicted, "a downgrade says that the entry has gone")
	e.WantClean()
}

func sweepDowngrade(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		rival := t.Client()
		w, err := writer(t.Victim).Acquire(t.Ctx)
		if !t.Succeeded(err, "a writer outlasts a fault") {
			return
		}
		guard := w.Guard()
		r, err := w.Downgrade(t.Ctx)
		if t.Succeeded(err, "a downgrade outlasts a fault") {
			release(t.Env, acquire(t.Env, reader(rival)))
			t.Succeeded(r.Release(t.Ctx), "a release outlasts a fault")
		}
		t.Settle()
		_, err = rival.Commit(t.Context(), guard, coord.CreateOp("/late", nil))
		t.WantError(err, coord.ErrFenced, "a downgrade ends the write hold, even if it fails")
		release(t.Env, acquire(t.Env, writer(rival)))
	})
}
