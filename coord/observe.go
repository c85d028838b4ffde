package coord

import "context"

// An Observer is told when an activity begins, and returns the context for it
// and a function to call when it ends. Neither may block or call the client.
//
// Activities have a few fixed names. The client's are "get", "list", "create",
// "set", "delete", "commit" and "claim" for calls, "session" for the life of
// one, and "session.suspended". Recipes add their own, such as "lock.wait".
type Observer func(ctx context.Context, activity, path string) (context.Context, func(error))

// Observe reports the start of a recipe's activity to the client's [Observer].
// Call end once, with the activity's error.
func (c *Client) Observe(ctx context.Context, activity, path string) (_ context.Context, end func(error)) {
	return c.conn.observe(ctx, activity, path)
}

func (s *settings) observe(ctx context.Context, activity, path string) (context.Context, func(error)) {
	if s.observer == nil {
		return ctx, func(error) {}
	}
	return s.observer(ctx, activity, path)
}

// call runs one operation of the public API, so that it is observed and its
// error is named.
func call[T any](ctx context.Context, c *Client, op, path string, run func(context.Context) (T, error)) (T, error) {
	ctx, end := c.conn.observe(ctx, op, path)
	result, err := run(ctx)
	err = failure(op, path, err)
	end(err)
	return result, err
}
