package election

import (
	"context"
	"errors"
	"sync"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// A Latch is a candidate that campaigns in the background. Once elected it leads
// until it is closed; if it loses leadership it joins again at the back. It is
// safe for concurrent use.
type Latch struct {
	path string
	stop context.CancelCauseFunc
	done chan struct{} // closed once the campaign is over
	err  error         // why it is over

	mu      sync.Mutex
	term    *Term         // the latest, which may have ended
	elected chan struct{} // closed and replaced at each new term
}

// Join makes this process a candidate, and returns once it is in line. The
// context bounds only that, and lends its values to those of the terms.
func (e *Election) Join(ctx context.Context) (*Latch, error) {
	if ctx.Err() != nil {
		return nil, fault.Name("campaign", e.path, ctxs.Ended(ctx))
	}
	campaign, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	l := &Latch{path: e.path, stop: stop, done: make(chan struct{}), elected: make(chan struct{})}
	joined := make(chan struct{})
	ticket := e.ticket(line.Latch)
	ticket.Joined = sync.OnceFunc(func() { close(joined) })

	started := e.client.Go(func(open context.Context) {
		defer close(l.done)
		defer context.AfterFunc(open, func() { stop(coord.ErrClosed) })()
		l.err = e.campaign(campaign, ticket, l.lead)
		if errors.Is(l.err, coord.ErrClosed) { // no context of the caller's was cancelled
			l.err = fault.Name("campaign", e.path, coord.ErrClosed)
		}
	})
	if !started {
		return nil, fault.Name("campaign", e.path, coord.ErrClosed)
	}
	select {
	case <-joined:
		return l, nil
	case <-l.done:
		return nil, l.err
	case <-ctx.Done():
		stop(coord.ErrClosed)
		return nil, fault.Name("campaign", e.path, ctxs.Ended(ctx))
	}
}

func (l *Latch) lead(ctx context.Context) error {
	l.mu.Lock()
	l.term = TermOf(ctx)
	close(l.elected)
	l.elected = make(chan struct{})
	l.mu.Unlock()
	<-ctx.Done()
	return nil
}

// Term returns the term under way, or nil if the latch does not lead.
func (l *Latch) Term() *Term {
	term, _ := l.current()
	return term
}

func (l *Latch) current() (_ *Term, elected <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.term == nil || l.term.Err() != nil {
		return nil, l.elected
	}
	return l.term, l.elected
}

// Await waits until the latch leads. It fails with [coord.ErrClosed] once the
// latch or its client is closed, and with the server's error if that has refused
// the campaign.
func (l *Latch) Await(ctx context.Context) (*Term, error) {
	for {
		term, elected := l.current()
		if term != nil {
			return term, nil
		}
		select {
		case <-elected:
		case <-l.done:
			return nil, l.err
		case <-ctx.Done():
			return nil, fault.Name("await", l.path, ctxs.Ended(ctx))
		}
	}
}

// Close resigns, or leaves the line. The next leader starts at once, so stop the
// leader's work first. If the server does not answer within a second, the entry
// is removed in the background. Close may be called again.
func (l *Latch) Close() error {
	l.stop(coord.ErrClosed)
	<-l.done
	return nil
}
