package lock

import (
	"context"
	"slices"
	"sync"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// A tenure is a place in a line, or something made of places.
type tenure interface {
	Context() context.Context
	Err() error
	Release(ctx context.Context) error
}

// A Hold is one acquisition of a lock. It is safe for concurrent use.
type Hold struct {
	path    string
	place   *line.Place // for a Multi, that of its first member
	life    tenure      // the place itself, unless the hold can end before it
	members []*Hold     // of a Multi

	listen  sync.Once
	revoked chan struct{}
}

// Context ends when the hold does. [context.Cause] then matches
// [coord.ErrReleased], [coord.ErrSessionLost], [coord.ErrEvicted] or
// [coord.ErrClosed], or [coord.ErrDenied] if the entry may no longer be watched.
// It has the values of the context given to Acquire.
func (h *Hold) Context() context.Context { return h.life.Context() }

// Err returns why the hold has ended, or nil. It looks at the clock, so it is
// right even just after a pause that has kept the context from ending on time.
func (h *Hold) Err() error { return h.life.Err() }

// lost returns why the hold did not last until it was released, or nil.
func (h *Hold) lost() error {
	for _, member := range h.Members() {
		if err := member.place.Lost(); err != nil {
			return err
		}
	}
	return nil
}

// Token returns a number that is higher than that of every earlier exclusive
// holder of the lock. A resource that refuses tokens lower than the highest that
// it has seen is safe from a holder that has not noticed its loss.
func (h *Hold) Token() int64 { return h.place.Token() }

// Guard returns an operation that makes a transaction fail with
// [coord.ErrFenced] once the hold has ended; see [coord.Client.Commit].
func (h *Hold) Guard() coord.Op {
	if h.life == h.place {
		return h.place.Guard()
	}
	return h.place.GuardWhile(h.Err)
}

// Session returns the session that the hold depends on, which knows its deadline.
func (h *Hold) Session() *coord.Session { return h.place.Session() }

// Release ends the hold and lets the next waiter in. If ctx ends before the
// server has confirmed that, it returns an error and the release goes on in the
// background. It may be called again, and on a hold that has been lost.
func (h *Hold) Release(ctx context.Context) error { return h.life.Release(ctx) }

// Members returns a hold for each lock of a [Multi], in the order given to
// [NewMulti], for their tokens and guards. For any other lock it returns h alone.
func (h *Hold) Members() []*Hold {
	if h.members == nil {
		return []*Hold{h}
	}
	return slices.Clone(h.members)
}

// Revoked returns a channel that is closed once someone has asked the holder to
// let go, with [Revoke] or from Curator, even before this call. The hold goes on
// until it is released. The first call starts a watch; other holders need none.
func (h *Hold) Revoked() <-chan struct{} {
	h.listen.Do(func() {
		h.revoked = make(chan struct{})
		asked := sync.OnceFunc(func() { close(h.revoked) })
		for _, member := range h.Members() {
			member.place.OnRevoke(h.Context(), asked)
		}
	})
	return h.revoked
}

// A loan is the use of a place for a time that may end before the place does.
type loan struct {
	place *line.Place
	ctx   context.Context
	end   context.CancelCauseFunc
}

// borrow starts a loan. Its context has the given values, before the place's.
func borrow(values context.Context, p *line.Place) loan {
	ctx, end := context.WithCancelCause(p.Context())
	return loan{place: p, ctx: ctxs.WithValues(ctx, values), end: end}
}

func (l *loan) Context() context.Context { return l.ctx }

func (l *loan) Err() error {
	if err := l.place.Err(); err != nil {
		l.end(err)
	}
	return context.Cause(l.ctx)
}
