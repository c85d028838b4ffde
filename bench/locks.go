package main

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"
)

const permits = 4

var errExclusion = errors.New("the lock let in too many holders")

// A room is what a lock protects. It counts who is inside.
type room struct {
	limit  int64
	inside atomic.Int64
}

func (r *room) visit(ctx context.Context, lock acquire, stay func()) error {
	unlock, err := lock(ctx)
	if err != nil {
		return err
	}
	if r.inside.Add(1) > r.limit {
		err = errExclusion
	}
	stay()
	r.inside.Add(-1)
	return errors.Join(err, unlock(ctx))
}

// contend sends all workers through one room. While they warm up they stay
// longer than a round trip, so that a faulty lock is sure to show.
func contend[A any](ctx context.Context, t *trial, limit int64, lockOf func(A) acquire) (sample, error) {
	clients, err := connect[A](ctx, t, t.clients)
	if err != nil {
		return sample{}, err
	}
	var locks []acquire
	for _, c := range clients {
		locks = append(locks, lockOf(c))
	}
	r := room{limit: limit}
	return t.loop(ctx, func(ctx context.Context, at turn) error {
		return r.visit(ctx, locks[at.client], func() {
			if runtime.Gosched(); at.warming() {
				time.Sleep(time.Duration(limit) * 2 * time.Millisecond)
			}
		})
	})
}

// probe gives a lock a rival, as some workloads have none to check exclusion with.
func probe(ctx context.Context, t *trial) error {
	rivals, err := connect[locking](ctx, t, 2)
	if err != nil {
		return err
	}
	r := room{limit: 1}
	return each(ctx, 2, 2, func(ctx context.Context, i int) error {
		return r.visit(ctx, rivals[i].mutex(t.path+"/probe"), func() { time.Sleep(20 * time.Millisecond) })
	})
}

func oneLock(ctx context.Context, t *trial) (sample, error) {
	return contend(ctx, t, 1, func(c locking) acquire { return c.mutex(t.path + "/lock") })
}

func oneSemaphore(ctx context.Context, t *trial) (sample, error) {
	return contend(ctx, t, permits, func(c limiting) acquire { return c.semaphore(t.path+"/semaphore", permits) })
}

func lockEach(ctx context.Context, t *trial) (sample, error) {
	locks := make([]acquire, t.clients*t.goroutines)
	return unopposed(ctx, t, func(c locking, worker int) acquire {
		if locks[worker] == nil {
			locks[worker] = c.mutex(child(t.path, worker))
		}
		return locks[worker]
	})
}

func freshLocks(ctx context.Context, t *trial) (sample, error) {
	var used atomic.Int64
	return unopposed(ctx, t, func(c locking, _ int) acquire { return c.mutex(child(t.path, int(used.Add(1)))) })
}

func unopposed(ctx context.Context, t *trial, next func(c locking, worker int) acquire) (sample, error) {
	if err := probe(ctx, t); err != nil {
		return sample{}, err
	}
	clients, err := connect[locking](ctx, t, t.clients)
	if err != nil {
		return sample{}, err
	}
	return t.loop(ctx, func(ctx context.Context, at turn) error {
		unlock, err := next(clients[at.client], at.worker)(ctx)
		if err != nil {
			return err
		}
		return unlock(ctx)
	})
}
