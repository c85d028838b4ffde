package lock

import (
	"context"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// A Hold is one acquisition of a lock. It is safe for concurrent use.
type Hold struct {
	place *line.Place
}

// Context ends when the hold does. [context.Cause] then gives
// [coord.ErrReleased], [coord.ErrSessionLost], [coord.ErrEvicted] or
// [coord.ErrClosed]. It has the values of the context given to Acquire.
func (h *Hold) Context() context.Context { return h.place.Context() }

// Err returns why the hold has ended, or nil. It looks at the clock, so it is
// right even just after a pause that has kept the context from ending on time.
func (h *Hold) Err() error { return h.place.Err() }

// Token returns a number that is higher than that of every earlier exclusive
// holder of the lock. A resource that refuses tokens lower than the highest that
// it has seen is safe from a holder that has not noticed its loss.
func (h *Hold) Token() int64 { return h.place.Token() }

// Guard returns an operation that makes a transaction fail with
// [coord.ErrFenced] once the hold has ended; see [coord.Client.Commit].
func (h *Hold) Guard() coord.Op { return h.place.Guard() }

// Session returns the session that the hold depends on, which knows its deadline.
func (h *Hold) Session() *coord.Session { return h.place.Session() }

// Release ends the hold and lets the next waiter in. If ctx ends before the
// server has confirmed that, it returns an error and the release goes on in the
// background. It may be called again, and on a hold that has been lost.
func (h *Hold) Release(ctx context.Context) error { return h.place.Release(ctx) }
