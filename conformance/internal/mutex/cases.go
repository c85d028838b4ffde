// Package mutex checks lock.Mutex, and through it the waiting line.
package mutex

import (
	"context"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/recipes/lock"
)

// Cases lists this package's cases, those that take longest first.
var Cases = []kit.Case{
	{Name: "CutOffHolderIsToldFirst", Run: cutOffHolderIsToldFirst},
	{Name: "HoldOutlastsShortOutages", Run: holdOutlastsShortOutages},
	{Name: "SweepAlone", Run: sweepAlone},
	{Name: "SweepBehindAHolder", Run: sweepBehindAHolder},
	{Name: "SweepGivingUp", Run: sweepGivingUp},

	{Name: "OneHolderAtATime", Run: oneHolderAtATime},
	{Name: "FirstComeFirstServed", Run: firstComeFirstServed},
	{Name: "TryAcquire", Run: tryAcquire},
	{Name: "Do", Run: do},
	{Name: "ContextBoundsTheWaitAlone", Run: contextBoundsTheWaitAlone},
	{Name: "ReleaseIsIdempotent", Run: releaseIsIdempotent},
	{Name: "Contenders", Run: contenders},
	{Name: "WaiterThatGivesUpLetsNobodyIn", Run: waiterThatGivesUpLetsNobodyIn},
	{Name: "ReleaseBeforeTheWatchStarts", Run: releaseBeforeTheWatchStarts},
	{Name: "UsedNamesLeaveNothing", Run: usedNamesLeaveNothing},

	{Name: "PausedHolderIsFenced", Run: pausedHolderIsFenced},
	{Name: "ConnectedHolderHearsOfExpiry", Run: connectedHolderHearsOfExpiry},
	{Name: "HolderHearsOfEviction", Run: holderHearsOfEviction},
	{Name: "WaiterRejoins", Run: waiterRejoins},
	{Name: "IdleClientRecovers", Run: idleClientRecovers},
	{Name: "FailedReleaseGoesOn", Run: failedReleaseGoesOn},
	{Name: "AbandonedAcquireLeavesNothing", Run: abandonedAcquireLeavesNothing},
	{Name: "CloseEndsHoldsAndWaits", Run: closeEndsHoldsAndWaits},

	{Name: "FailedListingGrantsNothing", Run: failedListingGrantsNothing},
	{Name: "UsedUpSequenceIsRefused", Run: usedUpSequenceIsRefused},
	{Name: "OldEntryIsNotAdopted", Run: oldEntryIsNotAdopted},
}

const path = "/locks/job"

func mutex(c *kit.Client, options ...lock.Option) *lock.Mutex {
	return lock.NewMutex(c.Client, path, options...)
}

// acquire takes a lock that is free, or soon will be.
func acquire(e *kit.Env, c *kit.Client, options ...lock.Option) *lock.Hold {
	h, err := mutex(c, options...).Acquire(e.Timeout(kit.Patience))
	e.NoError(err, "a free lock can be acquired")
	return h
}

// queue starts a waiter, and returns once the line has grown to the given length.
func queue(ctx context.Context, e *kit.Env, m *lock.Mutex, length int) *kit.Pending[*lock.Hold] {
	waiter := kit.Start(e, func() (*lock.Hold, error) { return m.Acquire(ctx) })
	e.AwaitEntries(length, "a waiter has one entry in the line")
	return waiter
}

func release(e *kit.Env, h *lock.Hold) { e.NoError(h.Release(e.Context()), "a hold can be released") }

// wantLoss waits for the hold to end with the given cause.
func wantLoss(e *kit.Env, h *lock.Hold, cause error, rule string) {
	kit.Await(e, h.Context().Done(), rule)
	e.WantError(context.Cause(h.Context()), cause, rule)
}
