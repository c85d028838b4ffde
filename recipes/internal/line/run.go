package line

import (
	"context"
	"errors"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/recipes/internal/fault"
)

// A Holder is a place, or something made of places.
type Holder interface {
	Context() context.Context
	Err() error
	Release(ctx context.Context) error
}

// Run calls work with a context that ends when h is lost or ctx ends, and then
// releases h, even after a panic. If h was lost before work returned, the error
// says so whatever work returned: the work may have overlapped with a rival's.
func Run(ctx context.Context, path string, h Holder, work func(context.Context) error) (err error) {
	defer func() {
		if lost := h.Err(); lost != nil && !errors.Is(lost, coord.ErrReleased) {
			err = errors.Join(err, fault.Name("hold", path, lost))
		}
		// The work is done, so a release that fails is no reason to do it again.
		// It goes on in the background.
		_ = h.Release(ctx)
	}()
	held, cancel := Within(ctx, h.Context())
	defer cancel()
	return work(held)
}

// Within returns a child of held that also ends when ctx does, and has its deadline.
func Within(ctx, held context.Context) (context.Context, context.CancelFunc) {
	held, cancel := context.WithCancelCause(held)
	release := func() {}
	if deadline, ok := ctx.Deadline(); ok {
		held, release = context.WithDeadline(held, deadline)
	}
	stop := context.AfterFunc(ctx, func() {
		if !errors.Is(ctx.Err(), context.DeadlineExceeded) { // held has the deadline itself
			cancel(context.Cause(ctx))
		}
	})
	return held, func() {
		stop()
		release()
		cancel(nil)
	}
}
