// Package once runs a job once for each key, such as a cron tick, however many
// replicas are asked to and however late they come.
//
// A mutex is not enough for that: a quick job has released it before a slow
// replica arrives. So each key leaves a record, which is kept until the key is
// past the horizon. From then on the key is refused.
package once

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/internal/ctxs"
	"github.com/quorate-go/quorate/recipes/internal/fault"
	"github.com/quorate-go/quorate/recipes/lock"
)

// ErrTooOld says that a key was due before the horizon, so that there is no
// telling whether it has run. It is not run.
var ErrTooOld = errors.New("past the horizon")

// A Policy says what becomes of a key whose job fails or crashes.
type Policy int

const (
	// AtLeastOnce records a key when its job has succeeded. Other replicas wait
	// meanwhile, and one of them repeats a job that fails or crashes.
	AtLeastOnce Policy = iota + 1
	// AtMostOnce records a key before its job starts, so nobody repeats it.
	AtMostOnce
)

// A Runner runs the keys of one job. It is safe for concurrent use.
type Runner struct {
	client *coord.Client
	path   string
	policy Policy
	settings
}

// An Option configures a [Runner].
type Option func(*settings)

type settings struct{ horizon time.Duration }

// WithHorizon remembers and accepts a key for d after it was due, instead of 24 hours.
func WithHorizon(d time.Duration) Option {
	return func(s *settings) { s.horizon = d }
}

// New returns the runner at path, which should hold nothing else.
func New(c *coord.Client, path string, policy Policy, options ...Option) *Runner {
	r := &Runner{client: c, path: path, policy: policy, settings: settings{horizon: 24 * time.Hour}}
	for _, option := range options {
		option(&r.settings)
	}
	return r
}

// Do calls job unless key has been run, and reports whether it did. The key is
// any text of 1 to 200 bytes. It became due at the given time, such as that of
// its tick, which must be the same on every replica.
//
// The context of job ends when ctx does or the session is lost. Do returns the
// error of job as it is.
func (r *Runner) Do(ctx context.Context, key string, due time.Time, job func(ctx context.Context) error) (ran bool, err error) {
	name, err := r.check(key, due)
	if err != nil {
		return false, r.fail(err)
	}
	if done, err := r.recorded(ctx, name); done || err != nil {
		return false, r.fail(err)
	}
	hold, err := lock.NewMutex(r.client, r.under(runningDir, name)).Acquire(ctx)
	if err != nil {
		return false, r.fail(err)
	}
	defer hold.Release(ctx) //nolint:errcheck // it goes on in the background

	if done, err := r.recorded(ctx, name); done || err != nil {
		return false, r.fail(err)
	}
	// The mark moves before records go, so read after the record it cannot miss a pruning.
	mark, err := r.readMark(ctx)
	if err != nil {
		return false, r.fail(err)
	}
	if due.Before(mark.due) {
		return false, r.fail(tooOld(due, mark.due))
	}
	if ran, err = r.run(ctx, hold, name, due, job); ran {
		_ = hold.Release(ctx) // nobody need wait for the pruning
		r.prune(ctx, mark, due)
	}
	return ran, err
}

func (r *Runner) check(key string, due time.Time) (name string, err error) {
	switch oldest := time.Now().Add(-r.horizon); {
	case r.policy != AtLeastOnce && r.policy != AtMostOnce:
		return "", fmt.Errorf("%w: the policy must be AtLeastOnce or AtMostOnce", coord.ErrConfig)
	case r.horizon <= 0:
		return "", fmt.Errorf("%w: the horizon is %v, and must be positive", coord.ErrConfig, r.horizon)
	case due.UTC().Year() > 9999:
		return "", fmt.Errorf("%w: the key is due in the year %d", coord.ErrConfig, due.Year())
	case due.Before(oldest):
		return "", tooOld(due, oldest)
	}
	return nameOf(key)
}

func (r *Runner) run(ctx context.Context, hold *lock.Hold, name string, due time.Time, job func(context.Context) error) (bool, error) {
	defer hold.Session().Linger()()
	record := coord.CreateOp(r.under(doneDir, name), encode(due))
	if r.policy == AtMostOnce {
		// The guard stops a replica that has been paused since before a pruning.
		if _, err := r.client.Commit(ctx, hold.Guard(), record); err != nil {
			return false, r.fail(err)
		}
		// The record keeps the others out, so they need not wait for the job, nor it for the release.
		r.client.Go(func(open context.Context) { _ = hold.Release(open) })
		return true, r.call(ctx, hold.Session().Context(), job)
	}
	if err := hold.Err(); err != nil {
		return false, r.fail(err)
	}
	if err := r.call(ctx, hold.Context(), job); err != nil {
		return true, err
	}
	// The job is done, so it is worth recording even if ctx or the hold has ended.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hold.Session().TTL())
	defer cancel()
	if _, err := r.client.Commit(ctx, record); err != nil && !errors.Is(err, coord.ErrExists) {
		return true, fault.Name("record", r.under(doneDir, name), err)
	}
	return true, nil
}

// call runs job until ctx or held ends.
func (r *Runner) call(ctx, held context.Context, job func(context.Context) error) error {
	ctx, cancel := ctxs.Either(ctx, held)
	defer cancel()
	ctx, end := r.client.Observe(ctx, "once.job", r.path)
	err := job(ctx)
	end(err)
	return err
}

func (r *Runner) fail(err error) error { return fault.Name("run once", r.path, err) }

func tooOld(due, oldest time.Time) error {
	return fmt.Errorf("%w: the key was due at %s, and the oldest accepted is %s",
		ErrTooOld, due.UTC().Format(time.RFC3339), oldest.UTC().Format(time.RFC3339))
}
