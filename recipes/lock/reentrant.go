package lock

import (
	"context"
	"errors"
	"sync"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/internal/line"
)

// A ReentrantMutex is a [Mutex] that its holder can acquire again. Go has no
// thread identity, so the holder is whoever has the hold's context: acquiring
// with that context, or one derived from it, succeeds at once and without the
// server. Goroutines that share the context do not exclude each other.
//
// Each acquisition has its own [Hold], with the same token, and the lock is free
// once all are released. A context whose hold was lost fails with the cause of
// that loss. One whose hold was released waits its turn like any other.
type ReentrantMutex struct{ locker }

// NewReentrantMutex returns the mutex at path. Those with the same client and
// path re-enter each other, and exclude a plain [Mutex] at that path.
func NewReentrantMutex(c *coord.Client, path string, options ...Option) *ReentrantMutex {
	s := newSingle(c, path, line.Lock, options)
	s.reentrant = true
	return &ReentrantMutex{locker{s}}
}

// visitKey finds, in a context, the innermost visit to one lock.
type visitKey struct{ client, path string }

func (s *single) visitKey() visitKey { return visitKey{s.ticket.Client.ID(), s.serverPath()} }

// A visit is one of the holds that share a place.
type visit struct {
	loan
	all *visits
}

// visits are those that have not been released.
type visits struct {
	mu   sync.Mutex
	open map[*visit]bool
}

func (s *single) firstVisit(ctx context.Context, p *line.Place) *visit {
	return s.newVisit(ctx, p, &visits{open: map[*visit]bool{}})
}

func (s *single) newVisit(ctx context.Context, p *line.Place, all *visits) *visit {
	v := &visit{all: all}
	v.loan = borrow(context.WithValue(ctx, s.visitKey(), v), p)
	all.open[v] = true
	return v
}

// reenter returns neither a hold nor an error if ctx does not hold the lock.
func (s *single) reenter(ctx context.Context) (*Hold, error) {
	outer, ok := ctx.Value(s.visitKey()).(*visit)
	if !ok {
		return nil, nil
	}
	outer.all.mu.Lock()
	defer outer.all.mu.Unlock()
	err := outer.Err()
	if errors.Is(err, coord.ErrReleased) {
		return nil, nil
	}
	if err == nil && ctx.Err() != nil {
		err = ctxs.Ended(ctx)
	}
	if err != nil {
		return nil, fault.Name("acquire", s.path, err)
	}
	return &Hold{path: s.path, place: outer.place, life: s.newVisit(ctx, outer.place, outer.all)}, nil
}

func (v *visit) Release(ctx context.Context) error {
	v.all.mu.Lock()
	v.end(coord.ErrReleased)
	delete(v.all.open, v)
	last := len(v.all.open) == 0
	v.all.mu.Unlock()
	if !last {
		return nil
	}
	return v.place.Release(ctx)
}
