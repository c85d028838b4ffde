package election

import (
	"context"
	"errors"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

const (
	// briefTerm is the length under which a term is followed by a growing pause.
	briefTerm = time.Second
	// resignTimeout bounds the wait for the server to confirm a resignation.
	resignTimeout = time.Second
)

var pacing = coord.ExponentialBackoff(20*time.Millisecond, briefTerm)

// Run campaigns, calls lead for each term that it wins, and resigns only once
// lead has returned. The context of lead ends when ctx does or leadership is
// lost, and [TermOf] gives its token and guard. What follows depends on why lead
// returned:
//
//   - Leadership was lost: Run campaigns again, whatever lead returned.
//   - It returned nil: Run campaigns again, behind the other candidates.
//   - It returned an error: Run returns that error.
//   - ctx ended: Run returns the error of lead, or else that of ctx.
//
// After terms of under a second it pauses first, for longer each time and at
// most a second. It outlasts any outage, but fails if the client is closed or
// the server refuses it. It never returns nil.
func (e *Election) Run(ctx context.Context, lead func(ctx context.Context) error) error {
	return e.campaign(ctx, e.ticket(line.Lock), lead)
}

func (e *Election) campaign(ctx context.Context, ticket line.Ticket, lead func(context.Context) error) error {
	for setbacks := 0; ctx.Err() == nil; {
		var lasted time.Duration
		ticket.Data = e.describe()
		p, err := ticket.Wait(ctx)
		switch {
		case err == nil:
			start := time.Now()
			if err := e.serve(ctx, newTerm(p), lead); err != nil {
				return err
			}
			lasted = time.Since(start)
		case !errors.Is(err, coord.ErrUnavailable): // the retry policy bounds calls, and not a campaign
			return fault.Name("campaign", e.path, err)
		}
		if setbacks++; lasted >= briefTerm {
			setbacks = 0
		} else {
			pause, _ := pacing(setbacks)
			ctxs.Sleep(ctx, pause)
		}
	}
	return fault.Name("campaign", e.path, ctxs.Ended(ctx))
}

// serve runs lead for one term, and returns an error if the campaign is to stop.
func (e *Election) serve(ctx context.Context, term *Term, lead func(context.Context) error) error {
	defer resign(ctx, term)
	defer term.place.Session().Linger()()
	leading, cancel := line.Within(ctx, term.Context())
	defer cancel()
	err := lead(leading)
	switch lost := e.loss(leading, term, err); {
	case lost == nil:
		return err
	case errors.Is(lost, coord.ErrClosed):
		return fault.Name("campaign", e.path, lost)
	default:
		e.client.Logger().Warn("leadership lost", "path", e.path, "cause", lost, "result", err)
		return nil
	}
}

// loss returns why term has been lost, or nil. A guard can tell the leader of
// its eviction before the watch does, and that must not pass for its own failure.
func (e *Election) loss(ctx context.Context, term *Term, result error) error {
	if term.Err() == nil && errors.Is(result, coord.ErrFenced) {
		if exists, err := e.client.Exists(ctx, term.place.Path()); err == nil && !exists {
			return coord.ErrEvicted
		}
	}
	return term.Err()
}

// resign waits even if ctx has ended, as the process may be about to exit.
func resign(ctx context.Context, term *Term) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), resignTimeout)
	defer cancel()
	_ = term.place.Release(ctx) // it goes on in the background
}
