package election

import (
	"context"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// A Term is one unbroken stretch of leadership. It is safe for concurrent use.
type Term struct {
	place *line.Place
	ctx   context.Context
}

type termKey struct{}

// TermOf returns the term that ctx belongs to, or nil. The context that
// [Election.Run] gives to its function has one.
func TermOf(ctx context.Context) *Term {
	term, _ := ctx.Value(termKey{}).(*Term)
	return term
}

func newTerm(p *line.Place) *Term {
	t := &Term{place: p}
	t.ctx = context.WithValue(p.Context(), termKey{}, t)
	return t
}

// Context ends when the term does. [context.Cause] then gives
// [coord.ErrReleased], [coord.ErrSessionLost], [coord.ErrEvicted] or [coord.ErrClosed].
func (t *Term) Context() context.Context { return t.ctx }

// Err returns why the term has ended, or nil. It looks at the clock, so it is
// right even just after a pause that has kept the context from ending on time.
func (t *Term) Err() error { return t.place.Err() }

// Token returns a number that is higher than that of every earlier term.
func (t *Term) Token() int64 { return t.place.Token() }

// Guard returns an operation that makes a transaction fail with
// [coord.ErrFenced] once the term has ended; see [coord.Client.Commit].
func (t *Term) Guard() coord.Op { return t.place.Guard() }

// Session returns the session that the term depends on, which knows its deadline.
func (t *Term) Session() *coord.Session { return t.place.Session() }
