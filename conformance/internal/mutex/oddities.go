package mutex

import (
	"context"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
)

// A rewriter is a session whose results are changed, to ones that the contract
// allows but that a healthy server does not give on demand.
type rewriter struct {
	driver.Session
	change func(*driver.Result)
}

func (s rewriter) Commit(ctx context.Context, ops []driver.Op) ([]driver.Result, error) {
	results, err := s.Session.Commit(ctx, ops)
	for i := range results {
		s.change(&results[i])
	}
	return results, err
}

func clientWithResults(e *kit.Env, change func(*driver.Result)) *kit.Client {
	conn := e.Conn()
	return kit.Must(e.Open(conn, coord.WithDriver(func(ctx context.Context, cfg driver.Config) (driver.Session, error) {
		s, err := conn.Link.Open(ctx, cfg)
		return rewriter{s, change}, err
	})))
}

func failedListingGrantsNothing(e *kit.Env) {
	held := acquire(e, e.Client())
	c := clientWithResults(e, func(r *driver.Result) { r.Siblings = nil })
	c.Link.On(faults.Is(faults.Read), faults.LoseReply)
	_, err := mutex(c).TryAcquire(e.Context())
	e.WantError(err, lock.ErrBusy, "a listing that failed is not an empty line")
	waiter := queue(e.Context(), e, mutex(c), 2)
	release(e, held)
	release(e, waiter.Value("a waiter whose listing failed gets its turn"))
	e.WantClean()
}

func usedUpSequenceIsRefused(e *kit.Env) {
	a := e.Client()
	held := acquire(e, a)
	c := clientWithResults(e, func(r *driver.Result) { r.Seq = driver.NoSeq })
	_, err := mutex(c).Acquire(e.Timeout(kit.Patience))
	e.WantError(err, coord.ErrRejected, "an entry with no place in the order fails clearly")
	e.AwaitEntries(1, "an acquire that fails leaves no entry")
	e.NoError(guardedWrite(e.Context(), a, held, "/mine"), "an entry with no place in the order displaces no holder")
}

// oldEntryIsNotAdopted has a client give up a session that the server still has.
func oldEntryIsNotAdopted(e *kit.Env) {
	c, operator, ctx := e.Client(), e.Client(), e.Context()
	old := acquire(e, c)
	c.Link.On(faults.Is(faults.Close), faults.LoseRequest)
	c.Link.On(faults.Is(faults.Read), func(context.Context, *faults.Link, faults.Send) error { return driver.ErrExpired })
	kit.Must(c.Exists(ctx, path))
	wantLoss(e, old, coord.ErrSessionLost, "a hold ends with its session")

	waiter := queue(ctx, e, mutex(c), 2)
	kit.Quiet(e, waiter.Done, "a client waits behind the entry of its old session like anyone else")
	e.WantError(guardedWrite(ctx, c, old, "/late"), coord.ErrFenced, "a lost hold stays lost while its entry stands")
	evict(e, operator, 0)
	release(e, waiter.Value("a waiter notices that its old session's entry has gone"))
	e.WantClean()
}
