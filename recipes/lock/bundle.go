package lock

import (
	"context"
	"errors"
	"sync"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
)

// A bundle is the holds of a multi-lock. It ends when any of them does.
type bundle struct {
	holds  map[*single]*Hold
	ended  context.Context
	end    context.CancelCauseFunc
	values context.Context // those of every member, so that each can be re-entered
	ctx    context.Context
}

func newBundle(values context.Context) *bundle {
	b := &bundle{holds: map[*single]*Hold{}, values: values}
	b.ended, b.end = context.WithCancelCause(context.Background())
	return b
}

func (b *bundle) add(s *single, h *Hold) {
	b.holds[s] = h
	if s.reentrant {
		b.values = context.WithValue(b.values, s.visitKey(), h.life)
	}
	context.AfterFunc(h.Context(), func() { b.end(context.Cause(h.Context())) })
}

// hold completes the bundle, with its members in the given order.
func (b *bundle) hold(singles []*single) *Hold {
	b.ctx = ctxs.WithValues(b.ended, b.values)
	members := make([]*Hold, len(singles))
	for i, s := range singles {
		members[i] = b.holds[s]
	}
	return &Hold{path: members[0].path, place: members[0].place, life: b, members: members}
}

func (b *bundle) Context() context.Context { return b.ctx }

func (b *bundle) Err() error {
	for _, h := range b.holds {
		if err := h.Err(); err != nil {
			b.end(err)
		}
	}
	return context.Cause(b.ended)
}

// Release releases all at once, so that a backend that is down holds up no other.
func (b *bundle) Release(ctx context.Context) error {
	b.end(coord.ErrReleased)
	var (
		releases sync.WaitGroup
		mu       sync.Mutex
		all      error
	)
	for _, h := range b.holds {
		releases.Go(func() {
			err := h.Release(ctx)
			mu.Lock()
			defer mu.Unlock()
			all = errors.Join(all, err)
		})
	}
	releases.Wait()
	return all
}
