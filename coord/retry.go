package coord

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/quorate-go/quorate/internal/ctxs"
)

// A RetryPolicy says whether to try a call again after its nth failure,
// counting from 1, and how long to wait first.
//
// It applies to attempts that are known to have had no effect. Finding out what
// became of a write, cleaning up, and restoring sessions and watches go on
// whatever it says.
type RetryPolicy func(failures int) (wait time.Duration, again bool)

// backoff is the default policy, and paces all work in the background.
var backoff = ExponentialBackoff(10*time.Millisecond, time.Second)

// ExponentialBackoff always tries again. The wait starts at first and doubles up
// to longest, and is cut by up to half at random so that clients spread out.
func ExponentialBackoff(first, longest time.Duration) RetryPolicy {
	return func(failures int) (time.Duration, bool) {
		wait := longest
		if doublings := max(failures-1, 0); first <= longest>>doublings {
			wait = first << doublings
		}
		return wait - rand.N(max(wait/2, 1)), true
	}
}

// RetryForever always tries again, after the same wait.
func RetryForever(wait time.Duration) RetryPolicy {
	return func(int) (time.Duration, bool) { return wait, true }
}

// RetryNTimes tries again at most n times, after the same wait.
func RetryNTimes(n int, wait time.Duration) RetryPolicy { return RetryForever(wait).AtMost(n) }

// AtMost returns a policy like p that tries again at most n times.
func (p RetryPolicy) AtMost(n int) RetryPolicy {
	return func(failures int) (time.Duration, bool) {
		wait, again := p(failures)
		return wait, again && failures <= n
	}
}

// run repeats attempt for as long as its error is retryable and p allows.
func (p RetryPolicy) run(ctx context.Context, attempt func(failures int) error) error {
	var last error
	for failures := 0; ctx.Err() == nil; {
		err := attempt(failures)
		failed, ok := errors.AsType[retryable](err)
		if !ok {
			return err
		}
		if ctx.Err() != nil && last != nil {
			break // the earlier failure says more than an attempt cut short
		}
		last = failed.error
		failures++
		wait, again := p(failures)
		if !again && ctx.Err() == nil {
			return unavailable(last)
		}
		ctxs.Sleep(ctx, wait)
	}
	if last == nil || errors.Is(last, ctx.Err()) {
		return ctxs.Ended(ctx)
	}
	return fmt.Errorf("%w (last failure: %s)", ctxs.Ended(ctx), last.Error())
}

// unavailable keeps only the text of cause, which must not pass for the
// caller's own deadline.
func unavailable(cause error) error {
	if errors.Is(cause, ErrUnavailable) && !errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	return fmt.Errorf("%w: %s", ErrUnavailable, cause.Error())
}
