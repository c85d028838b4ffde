package line

import (
	"context"
	"errors"
)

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
