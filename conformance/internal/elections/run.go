package elections

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/conformance/internal/kit"
	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/faults"
	"github.com/quorate-go/quorate/recipes/election"
)

var errEnough = errors.New("enough")

// run campaigns in the background, and yields each term as lead starts on it.
func run(ctx context.Context, e *kit.Env, c *kit.Client, lead func(context.Context) error) (<-chan *election.Term, *kit.Pending[struct{}]) {
	terms := make(chan *election.Term, 8)
	return terms, kit.Start(e, func() (struct{}, error) {
		return struct{}{}, as(c, "runner").Run(ctx, func(ctx context.Context) error {
			terms <- election.TermOf(ctx)
			return lead(ctx)
		})
	})
}

func untilDone(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func cutOffLeaderIsToldFirst(e *kit.Env) {
	a, b := e.Client(kit.ShortLived()), e.Client()
	terms, _ := run(e.Context(), e, a, untilDone)
	first := kit.Await(e, terms, "a lone candidate leads")
	rival := join(e, b, "rival")
	a.Net.Cut()
	second := await(e, rival, "a rival leads once the leader's session has expired")
	e.WantError(context.Cause(first.Context()), coord.ErrSessionLost, "a leader that is cut off is told before its rival leads")
	wantLater(e, second, first)

	a.Net.Heal()
	e.WantError(guardedWrite(e.Context(), a, first, "/stale"), coord.ErrFenced, "the guard of a lost term fails")
	rival.Close()
	wantLater(e, kit.Await(e, terms, "Run campaigns again after its session is lost"), second)
}

func resignsOnlyOnceTheFunctionReturns(e *kit.Env) {
	a := e.Client()
	ctx, stop := context.WithCancel(e.Context())
	defer stop()
	woundUp, windUp := context.WithCancel(e.Context())
	defer windUp()
	terms, running := run(ctx, e, a, func(ctx context.Context) error {
		<-ctx.Done()
		<-woundUp.Done()
		return nil
	})
	first := kit.Await(e, terms, "a lone candidate leads")
	rivals, _ := run(e.Context(), e, e.Client(), untilDone)
	e.AwaitEntries(2, "a candidate has one entry")

	stop()
	kit.Quiet(e, rivals, "a leader resigns only once its function has returned")
	e.NoError(guardedWrite(e.Context(), a, first, "/handover"), "a term lasts until the function has returned")
	windUp()
	e.WantError(running.Err("Run ends with its context"), context.Canceled, "Run ends with its context")
	wantLater(e, kit.Await(e, rivals, "a resignation elects the next candidate"), first)
}

func runCampaignsAgain(e *kit.Env) {
	a, results := e.Client(), make(chan error, 1)
	terms, running := run(e.Context(), e, a, func(ctx context.Context) error {
		select {
		case err := <-results:
			return err
		case <-ctx.Done():
			return errors.New("interrupted")
		}
	})
	first := kit.Await(e, terms, "a lone candidate leads")
	a.Link.Expire()
	second := kit.Await(e, terms, "Run campaigns again after a loss, whatever the function returns")
	wantLater(e, second, first)

	rival := join(e, e.Client(), "rival")
	results <- nil
	await(e, rival, "a function that returns gives others their turn")
	rival.Close()
	wantLater(e, kit.Await(e, terms, "Run campaigns again after its function returns nil"), second)
	results <- errEnough
	e.WantError(running.Err("Run ends when its function fails"), errEnough, "Run returns its function's error")
	e.WantClean()
}

func termCostsTwoCommits(e *kit.Env) {
	c := e.Client()
	for range 2 {
		before := c.Link.Calls(faults.Commit)
		e.WantError(as(c, "a").Run(e.Context(), func(context.Context) error { return errEnough }), errEnough, "Run returns its function's error")
		e.WantClean()
		kit.Equal(e, c.Link.Calls(faults.Commit)-before, 2, "a term with no rival costs two commits")
	}
}

func sweepRun(e *kit.Env) {
	kit.Sweep(e, func(t *kit.Trial) {
		var last *election.Term
		err := as(t.Victim, "victim").Run(t.Ctx, func(ctx context.Context) error {
			last = election.TermOf(ctx)
			if _, err := t.Victim.Commit(ctx, last.Guard(), coord.CreateOp("/plans/*", nil, coord.Sequential)); err != nil {
				return err
			}
			return errEnough
		})
		t.Require(errors.Is(err, errEnough) || t.Ctx.Err() != nil, "no fault but cancellation ends a campaign: got %v", err)
		t.Settle()
		rival := join(t.Env, t.Client(), "rival")
		if next := await(t.Env, rival, "a campaign that has ended blocks nobody"); last != nil {
			wantLater(t.Env, next, last)
		}
		rival.Close()
	})
}
