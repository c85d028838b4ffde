// Package elections checks package election.
package elections

import (
	"context"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/election"
)

// Cases lists this package's cases, those that take longest first.
var Cases = []kit.Case{
	{Name: "CutOffLeaderIsToldFirst", Run: cutOffLeaderIsToldFirst},
	{Name: "SweepRun", Run: sweepRun},
	{Name: "SweepLatch", Run: sweepLatch},

	{Name: "ResignsOnlyOnceTheFunctionReturns", Run: resignsOnlyOnceTheFunctionReturns},
	{Name: "RunCampaignsAgain", Run: runCampaignsAgain},
	{Name: "LatchRejoinsAfterEviction", Run: latchRejoinsAfterEviction},
	{Name: "OldSessionsEntryDoesNotElect", Run: oldSessionsEntryDoesNotElect},
	{Name: "OnlookersSeeTheLeader", Run: onlookersSeeTheLeader},
	{Name: "TermCostsTwoCommits", Run: termCostsTwoCommits},
}

const path = "/leaders/job"

func as(c *kit.Client, id string) *election.Election {
	return election.New(c.Client, path, election.WithID(id))
}

func join(e *kit.Env, c *kit.Client, id string) *election.Latch {
	l, err := as(c, id).Join(e.Context())
	e.NoError(err, "a candidate can join")
	return l
}

func await(e *kit.Env, l *election.Latch, rule string) *election.Term {
	term, err := l.Await(e.Timeout(kit.Patience))
	e.NoError(err, rule)
	return term
}

func wantLater(e *kit.Env, later, earlier *election.Term) {
	e.Require(later.Token() > earlier.Token(), "tokens rise with each term: %d came after %d", later.Token(), earlier.Token())
}

func guardedWrite(ctx context.Context, c *kit.Client, term *election.Term, path string) error {
	_, err := c.Commit(ctx, term.Guard(), coord.CreateOp(path, nil))
	return err
}
