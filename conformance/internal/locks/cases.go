// Package locks checks the kinds of lock other than the mutex, and revocation.
package locks

import (
	"context"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/lock"
)

// Cases lists this package's cases, those that take longest first.
var Cases = []kit.Case{
	{Name: "SweepDowngrade", Run: sweepDowngrade},
	{Name: "SweepMulti", Run: sweepMulti},
	{Name: "SweepSemaphore", Run: sweepSemaphore},
	{Name: "SweepReentrant", Run: sweepReentrant},
	{Name: "SweepRevoke", Run: sweepRevoke},

	{Name: "ReentrantIsFreeAfterTheLastRelease", Run: reentrantIsFreeAfterTheLastRelease},
	{Name: "LostHoldCannotBeReentered", Run: lostHoldCannotBeReentered},
	{Name: "ReadersAndWritersTakeTurns", Run: readersAndWritersTakeTurns},
	{Name: "DowngradeAdmitsOnlyReaders", Run: downgradeAdmitsOnlyReaders},
	{Name: "DowngradeFencesAWriteUnderWay", Run: downgradeFencesAWriteUnderWay},
	{Name: "EvictedWriterCannotDowngrade", Run: evictedWriterCannotDowngrade},
	{Name: "SemaphoreKeepsItsLimit", Run: semaphoreKeepsItsLimit},
	{Name: "SemaphoreIsFair", Run: semaphoreIsFair},
	{Name: "SemaphoreTriesAtOnce", Run: semaphoreTriesAtOnce},
	{Name: "SemaphoreLimitsMustAgree", Run: semaphoreLimitsMustAgree},
	{Name: "MultiInOppositeOrders", Run: multiInOppositeOrders},
	{Name: "MultiIsAllOrNothing", Run: multiIsAllOrNothing},
	{Name: "MultiTakesARepeatedLockOnce", Run: multiTakesARepeatedLockOnce},
	{Name: "MultiEndsWithAnyMember", Run: multiEndsWithAnyMember},
	{Name: "RevokeOnlyAsks", Run: revokeOnlyAsks},
	{Name: "RevokeAsCuratorDoes", Run: revokeAsCuratorDoes},
	{Name: "EvictRemovesOneHolder", Run: evictRemovesOneHolder},
	{Name: "EachKindCostsTwoCommits", Run: eachKindCostsTwoCommits},
}

const path = "/locks/job"

func reader(c *kit.Client) lock.Locker { return lock.NewRWMutex(c.Client, path).Reader() }
func writer(c *kit.Client) lock.Locker { return lock.NewRWMutex(c.Client, path).Writer() }

func permits(c *kit.Client, n, limit int) lock.Locker {
	return lock.NewSemaphore(c.Client, path, limit).Permits(n)
}

// acquire takes a lock that is free, or soon will be.
func acquire(e *kit.Env, l lock.Locker) *lock.Hold {
	h, err := l.Acquire(e.Timeout(kit.Patience))
	e.NoError(err, "a free lock can be acquired")
	return h
}

// queue starts a waiter, and returns once there are so many entries.
func queue(e *kit.Env, l lock.Locker, entries int) *kit.Pending[*lock.Hold] {
	waiter := kit.Start(e, func() (*lock.Hold, error) { return l.Acquire(e.Context()) })
	e.AwaitEntries(entries, "a waiter has one entry in the line")
	return waiter
}

func release(e *kit.Env, holds ...*lock.Hold) {
	for _, h := range holds {
		e.NoError(h.Release(e.Context()), "a hold can be released")
	}
}

func wantBusy(e *kit.Env, l lock.Locker, rule string) {
	_, err := l.TryAcquire(e.Context())
	e.WantError(err, lock.ErrBusy, rule)
}

func guardedWrite(ctx context.Context, c *kit.Client, h *lock.Hold, path string) error {
	_, err := c.Commit(ctx, h.Guard(), coord.CreateOp(path, nil))
	return err
}

func eachKindCostsTwoCommits(e *kit.Env) {
	c := e.Client()
	release(e, acquire(e, writer(c))) // the session's first write costs more
	for name, l := range map[string]lock.Locker{
		"a re-entrant mutex":  lock.NewReentrantMutex(c.Client, path),
		"a reader":            reader(c),
		"a writer":            writer(c),
		"three permits":       permits(c, 3, 4),
		"a multi-lock of one": lock.NewMulti(writer(c)),
	} {
		before := c.Link.Calls(faults.Commit)
		release(e, acquire(e, l))
		kit.Equal(e, c.Link.Calls(faults.Commit)-before, 2, name+" with no rival costs two commits")
	}
}
