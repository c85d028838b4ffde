// Package ctxs has the few operations on contexts that the standard library lacks.
package ctxs

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Ended returns an error that matches both the error and the cause of ctx.
func Ended(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// Either returns a child of ctx that also ends, with the same cause, a moment
// after other does.
func Either(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if other.Err() != nil {
		cancel(context.Cause(other))
	}
	stop := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// WithValues returns a context that ends with ctx, and also has the values of
// another, which come first.
func WithValues(ctx, values context.Context) context.Context {
	return withValues{ctx, context.WithoutCancel(values)}
}

type withValues struct {
	context.Context
	values context.Context
}

func (c withValues) Value(key any) any {
	if value := c.values.Value(key); value != nil {
		return value
	}
	return c.Context.Value(key)
}
